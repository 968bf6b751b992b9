package juliet

import (
	"slices"
	"strconv"

	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
)

// The harness's programs on which tools are tried.
const (
	harmlessFile = "harmless.c"
	flawedFile   = "flawed.c"
)

// flaws is the length of flawedFile's table.
const flaws = 7

// harnessFiles are those that each of the tool's units needs.
func (t *tool) harnessFiles() []string {
	if t.analyses() {
		return []string{harmlessFile}
	}
	return []string{"main.c"}
}

// selfTest asks the program for its version, and tries any tool but a control on the flawed steps.
func (t *tool) selfTest(program string, builds, flawed []record.Step) *judge.SelfTest {
	test := &judge.SelfTest{Version: record.Step{Kind: record.KindFact, Name: "tool-version", Argv: []string{program, "--version"}, Env: t.Env}}
	if !t.Control {
		test.Builds, test.Flawed = builds, flawed
	}
	return test
}

// selfTestByRunning builds the flawed program as a dispatcher is built, and runs each of its flaws.
func (t *tool) selfTestByRunning(planned *judge.Tool, language string) *judge.SelfTest {
	step := func(kind, name, need string, argv []string) record.Step {
		return record.Step{Kind: kind, Name: name, Argv: argv, Env: t.Env, Needs: []string{need}}
	}
	ready := planned.Prepare[len(planned.Prepare)-1].Name
	builds := []record.Step{
		step(record.KindBuild, "flawed.o", ready, t.compiler("c", "-w", "-c", "-o", "flawed.o", harnessDir+flawedFile)),
		step(record.KindBuild, "flawed", "flawed.o", planned.Link[language].On("-o", "flawed", "flawed.o")),
	}
	var runs []record.Step
	for i := range flaws {
		run := step(record.KindFact, "flaw-"+strconv.Itoa(i), "flawed", slices.Concat(t.Wrapper, []string{"/scratch/flawed", strconv.Itoa(i)}))
		run.FixedAddresses = planned.FixedAddresses
		runs = append(runs, run)
	}
	return t.selfTest(slices.Concat(t.Wrapper, []string{t.CC})[0], builds, runs)
}
