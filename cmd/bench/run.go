package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

const (
	trivialCases   = 2000
	trivialProgram = "/usr/bin/true"
	// benchexecCases is fewer, since BenchExec would need minutes for them all.
	benchexecCases = 200
)

// trivialRun returns a side that records so many processes as a new trial, one at a time.
func (b *bench) trivialRun(cases int) func() error {
	return b.recordedRun(fmt.Sprint("trivial-", cases), cases, trivialProgram, "")
}

func (b *bench) recordedRun(name string, cases int, program, rest string) func() error {
	err := b.writeRecipe(name, cases, program, rest)
	return func() error {
		if err == nil {
			_, err = b.passAll(cases, "run", name+".toml", "--jobs", "1")
		}
		return err
	}
}

func bareLoop() error {
	for range trivialCases {
		if err := exec.Command(trivialProgram).Run(); err != nil {
			return err
		}
	}
	return nil
}

func (b *bench) trivial() ([]row, error) {
	times, err := takeTurns(b.rounds, b.trivialRun(trivialCases), bareLoop)
	if err != nil {
		return nil, err
	}
	return []row{atMost(2, "2,000 trivial cases, sandboxed, synced and sealed, one job", times[0], "A bare Go loop", times[1])}, nil
}

var benchexecRuns = regexp.MustCompile(`Statistics:\s+(\d+) Files`)

// benchexecRun returns a side that has BenchExec run its dummy tool so many times, each in a container.
func (b *bench) benchexecRun(cases int) func() error {
	name := fmt.Sprintf("benchexec-%d.xml", cases)
	var tasks strings.Builder
	for n := range cases {
		fmt.Fprintf(&tasks, "<withoutfile>case-%d</withoutfile>", n)
	}
	err := b.write(name, `<benchmark tool="dummy" timelimit="60s" memlimit="1GB"><rundefinition/><tasks>`+tasks.String()+`</tasks></benchmark>`)
	calls := 0
	return func() error {
		if err != nil {
			return err
		}
		calls++
		out, _, err := b.execute(b.benchexec, name, "--container", "--read-only-dir", "/", "--hidden-dir", "/home", "--read-only-dir", b.dir, "--no-compress-results",
			"--outputpath", fmt.Sprintf("benchexec-%d-%d/", cases, calls))
		if ran := benchexecRuns.FindSubmatch(out); err == nil && (ran == nil || string(ran[1]) != strconv.Itoa(cases) || strings.Contains(string(out), "ERROR")) {
			return fmt.Errorf("BenchExec did not run its %d cases: %.2000s", cases, out)
		}
		return err
	}
}

func (b *bench) isolation() ([]row, error) {
	version, _, err := b.execute(b.benchexec, "--version")
	if err != nil {
		return nil, fmt.Errorf("%w; install BenchExec in a virtual environment, and name its program with --benchexec", err)
	}
	// The very process that BenchExec's dummy tool starts.
	ours := b.recordedRun("isolated", trivialCases, "shuf", "args = ['--echo', '--', 'Property file: None']\n[runtime]\nisolation = 'case'")
	times, err := takeTurns(min(b.rounds, 3), ours, b.benchexecRun(benchexecCases), b.benchexecRun(1))
	if err != nil {
		return nil, err
	}
	each := (times[1] - times[2]) / (benchexecCases - 1)
	beside := fmt.Sprintf("%s in container mode, from %d cases", strings.Replace(strings.TrimSpace(string(version)), "benchexec", "BenchExec", 1), benchexecCases)
	return []row{faster(10, "The same with `isolation = \"case\"`", times[0], beside, times[2]+each*time.Duration(trivialCases-1))}, nil
}

func (b *bench) julietSample() ([]row, error) {
	if b.juliet == "" {
		return nil, errors.New("name your copy of the Juliet suite with JULIET_DIR or --juliet")
	}
	suite, errSuite := filepath.Abs(b.juliet)
	recipe, err := recipes.Load("juliet-asan-rezzan-v1")
	if err := errors.Join(errSuite, err); err != nil {
		return nil, err
	}
	var results []outcome
	side := func(build string) func() error {
		return func() error {
			text := strings.NewReplacer("# sample = 500", "sample = 500", `build = "tuned"`, `build = "`+build+`"`).Replace(recipe.Text())
			if !strings.Contains(text, "\nsample = 500") || !strings.Contains(text, "\nbuild = \""+build) {
				return errors.New("the built-in recipe no longer has the lines that choose its sample and its build")
			}
			if err := b.write(build+".toml", text); err != nil {
				return err
			}
			// A cache of its own, so that neither side finds the suite staged.
			result, err := b.call("run", build+".toml", "--source", "juliet="+suite, "--cache", "cache-"+build)
			results = append(results, result)
			return err
		}
	}
	times, err := takeTurns(1, side("tuned"), side("separate"))
	if err != nil {
		return nil, err
	}
	if err := b.sameVerdicts(results[0], results[1]); err != nil {
		return nil, err
	}
	return []row{faster(4, "500 Juliet cases of the ReZZan selection, built and run", times[0], "Each role compiled and linked alone", times[1])}, nil
}

// sameVerdicts keeps a fast build from counting where it changes the results.
func (b *bench) sameVerdicts(x, y outcome) error {
	var digests []ledger.Digest
	for _, trial := range []outcome{x, y} {
		source, err := evidence.Open(filepath.Join(b.dir, trial.Path), "")
		if err != nil {
			return err
		}
		verified, err := source.Verify()
		if err != nil {
			return err
		}
		digests = append(digests, verified.Summary.Verdicts.Digest)
	}
	if digests[0] != digests[1] {
		return fmt.Errorf("the two builds give different verdicts: %v beside %v", x.Metrics, y.Metrics)
	}
	return nil
}
