package audit

import (
	"encoding/xml"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

const (
	// ReportMark stands for the JUnit report's path in a test command.
	ReportMark = "{junit}"
	reportFile = ".custody-junit.xml"
	// inCopy runs a command in a writable copy of the tree $0, without any report that the tree brought along.
	inCopy = `cp -R "$0"/. . && chmod -R u+w . && rm -rf ` + reportFile + ` && exec "$@"`
)

// testPatch runs both sets of tests on both trees. The regression tests run
// before the patch too, which shows if it has made any of them skip or vanish.
func (a *audit) testPatch(patch Patch, result PatchResult) (PatchResult, error) {
	work := &replay.Work{Runtime: PatchRuntime, Inputs: []string{Unpatched, patch.Input}}
	env := map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}
	if _, given := a.world.Plan().Inputs[TestPackages]; given {
		work.Inputs, env["PYTHONPATH"] = append(work.Inputs, TestPackages), "/inputs/"+TestPackages
	}
	step := func(name, tree string, tests []string) record.Step {
		argv := []string{"sh", "-c", inCopy, "/inputs/" + tree}
		for _, word := range a.spec.Patches.Command {
			argv = append(argv, strings.ReplaceAll(word, ReportMark, reportFile))
		}
		return record.Step{Kind: record.KindCase, Name: name, Argv: append(argv, tests...), Env: env, Outputs: []string{reportFile}}
	}
	work.Steps = []record.Step{
		step("security-before", Unpatched, patch.SecurityTests), step("regression-before", Unpatched, patch.RegressionTests),
		step("security-after", patch.Input, patch.SecurityTests), step("regression-after", patch.Input, patch.RegressionTests),
	}
	result.Unit = "patch/" + patch.Name
	seen, lost, err := a.observeAll(result.Unit, work)
	if err != nil {
		return result, err
	}
	var runs [4]testRun
	for i, o := range seen {
		runs[i] = readTestRun(o, lost)
	}
	return result.ends(weighTests(runs[0], runs[1], runs[2], runs[3])), nil
}

// weighTests never takes a broken run for a failing test, or a skipped test for a passing one.
func weighTests(securityBefore, regressionBefore, securityAfter, regressionAfter testRun) (outcome, condition, reason string) {
	if fault := securityBefore.unsound(); fault != "" {
		return inconclusive, "fails_before", "the security test did not run properly before the patch: " + fault
	}
	if !slices.ContainsFunc(securityBefore.cases, testCase.failed) {
		return rejected, "fails_before", "the security test does not fail before the patch, so it does not show the fault"
	}
	if regressionBefore.broken != "" {
		return inconclusive, "regression", "the regression tests did not run before the patch: " + regressionBefore.broken
	}
	for _, pair := range []struct {
		condition, what string
		before, after   testRun
	}{
		{"passes_after", "the security test", securityBefore, securityAfter},
		{"regression", "the regression tests", regressionBefore, regressionAfter},
	} {
		if pair.after.broken != "" {
			return inconclusive, pair.condition, pair.what + " did not run after the patch: " + pair.after.broken
		}
		if fault := pair.after.shortOf(pair.before); fault != "" {
			return rejected, pair.condition, pair.what + " did not pass after the patch: " + fault
		}
	}
	return verified, "", "the tests are untouched, the security test fails before it and passes after it, and the regression tests pass"
}

// testRun is one run of a test command.
type testRun struct {
	// broken says why there is no report.
	broken string
	exit   int64
	cases  []testCase
}

type testSuite struct {
	Suites []testSuite `xml:"testsuite"`
	Cases  []testCase  `xml:"testcase"`
}

type testCase struct {
	Class   string     `xml:"classname,attr"`
	Name    string     `xml:"name,attr"`
	Failure *testFault `xml:"failure"`
	Error   *testFault `xml:"error"`
	Skipped *testFault `xml:"skipped"`
}

type testFault struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
}

func (c testCase) id() string   { return strings.TrimPrefix(c.Class+"."+c.Name, ".") }
func (c testCase) failed() bool { return c.Failure != nil || c.Error != nil }

// assertion matches how pytest and unittest word a check that did not hold.
var assertion = regexp.MustCompile(`^(assert |[\w.]*Assertion\w*|Failed: DID NOT)`)

func readTestRun(o *record.Observation, lost string) testRun {
	if _, message := breakage(o, lost); message != "" {
		return testRun{broken: message}
	}
	var root testSuite
	report, _ := o.Head(record.FilePrefix+reportFile, ledger.MaxBlobBytes) // one that cannot be read is no report
	if xml.Unmarshal([]byte(report), &root) != nil {
		return testRun{broken: fmt.Sprintf("it exited with %d and left no JUnit report%s", *o.ExitCode, lastWords(o))}
	}
	run := testRun{exit: *o.ExitCode}
	for suites := []testSuite{root}; len(suites) > 0; suites = append(suites[1:], suites[0].Suites...) {
		run.cases = append(run.cases, suites[0].Cases...)
	}
	return run
}

// unsound says why a run shows nothing about the code: only a failed assertion does.
func (r testRun) unsound() string {
	if r.broken != "" {
		return r.broken
	}
	ran := false
	for _, c := range r.cases {
		switch {
		case c.Error != nil:
			return c.id() + " had an error: " + c.Error.Message
		case c.Failure != nil && !assertion.MatchString(c.Failure.Message) && !assertion.MatchString(c.Failure.Type):
			return c.id() + " failed by no assertion: " + c.Failure.Message
		}
		ran = ran || c.Skipped == nil
	}
	switch {
	case !ran:
		return "no test ran"
	case slices.ContainsFunc(r.cases, testCase.failed) != (r.exit != 0):
		return fmt.Sprintf("its exit code %d does not fit its report", r.exit)
	}
	return ""
}

// shortOf says how a run falls short of passing, and of passing every test that ran earlier.
func (r testRun) shortOf(earlier testRun) string {
	passed := map[string]bool{}
	for _, c := range r.cases {
		if c.failed() {
			return c.id() + " failed"
		}
		if c.Skipped == nil {
			passed[c.id()] = true
		}
	}
	for _, c := range earlier.cases {
		// An error may be a whole module's, under a name that no test has.
		if c.Skipped == nil && c.Error == nil && !passed[c.id()] {
			return c.id() + " no longer runs"
		}
	}
	switch {
	case len(passed) == 0:
		return "no test ran"
	case r.exit != 0:
		return fmt.Sprintf("it exited with %d", r.exit)
	}
	return ""
}
