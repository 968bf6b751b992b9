package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	trivialCases   = 2000
	trivialProgram = "/usr/bin/true"
	// benchexecCases is fewer, since BenchExec would need minutes for them all.
	benchexecCases = 100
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
	return []row{atMost(1.3, "2,000 trivial cases, sandboxed, synced and sealed, one job", times[0], "A bare Go loop", times[1])}, nil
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
