package audit

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/oracle/record"
)

// The reports have the shape that Semgrep 1.180 and OSV-Scanner 2.2 write.
const (
	semgrepOutput = `{"version":"1.180.0","results":[
{"check_id":"a","path":"app.py","start":{"line":2,"col":1,"offset":9},"end":{"line":4,"col":1,"offset":30},
 "extra":{"message":"first\n","metadata":{"cwe":["CWE-95: Eval"]},"severity":"ERROR","lines":"requires login"}},
{"check_id":"b","path":"./app.py","start":{"line":1,"col":1},"end":{"line":1,"col":5},"extra":{"message":"second","metadata":{},"severity":"INFO"}},
{"check_id":"c","path":"keys.txt","start":{"line":1,"col":1},"end":{"line":1,"col":5},"extra":{"metadata":{"cwe":"CWE-798"},"severity":"WARNING"}}],
"errors":[{"code":3,"level":"warn","type":["PartialParsing",[]],"message":"Syntax error","path":"b.py"}],"paths":{"scanned":["app.py","b.py"]}}`

	osvOutput = `{"results":[{"source":{"path":"/inputs/osv-packages/poetry.lock","type":"lockfile"},"packages":[
{"package":{"name":"control","version":"1","ecosystem":"PyPI"},"vulnerabilities":[{"id":"C-1"}],"groups":[{"ids":["C-1"],"max_severity":""}]},
{"package":{"name":"safe","version":"2","ecosystem":"PyPI"}},
{"package":{"name":"old","version":"1.0","ecosystem":"PyPI"},"vulnerabilities":[
 {"id":"PYSEC-1"},{"id":"GHSA-1","summary":"Reads files","database_specific":{"cwe_ids":["CWE-22"],"severity":"LOW"}},{"id":"LONE-1"}],
 "groups":[{"ids":["PYSEC-1","GHSA-1"],"aliases":["CVE-1"],"max_severity":"9.8"}]}]}]}`
)

func same(t *testing.T, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestASemgrepReportBecomesLeadsAndProblems(t *testing.T) {
	submission := ParseSemgrep(semgrepOutput).submission()
	var leads []string
	for _, lead := range submission.Leads {
		c := lead.Candidate
		leads = append(leads, fmt.Sprintf("%s %s:%d-%d %s %d %q %q", c.Rule, c.File, c.Line, c.EndLine, c.Severity, c.CWE, c.Message, lead.Subject))
	}
	same(t, []string{
		`semgrep:a app.py:2-3 high 95 "first" ""`, `semgrep:b app.py:1-1 low 0 "second" ""`,
		`semgrep:c keys.txt:1-1 medium 798 "` + SecretMessage + `" "secret"`,
	}, leads)
	same(t, []Problem{{Source: Semgrep, Stage: "scanner_error", File: "b.py", Message: "PartialParsing: Syntax error"}}, submission.Problems)

	for _, output := range []string{"", "{}", "null", "No findings", `{"results":[]}`, semgrepOutput[:200], semgrepOutput + "x"} {
		if ParseSemgrep(output) != nil {
			t.Errorf("%.40q passed for a report", output)
		}
	}
}

func TestOSVMustAnswerForEveryReleaseAndFindTheControl(t *testing.T) {
	var report osvReport
	if err := json.Unmarshal([]byte(osvOutput), &report); err != nil {
		t.Fatal(err)
	}
	d := &Dependencies{Requirements: []Requirement{{Package: "old", Version: "1.0"}, {Package: "safe", Version: "2"}, {Package: "bare"}}}
	advisories, problems := report.advisories(release{"control", "1"}, d)
	same(t, []Advisory{
		{ID: "GHSA-1", Package: "old", Version: "1.0", Severity: "critical", CWE: 22, Summary: "Reads files"},
		{ID: "LONE-1", Package: "old", Version: "1.0"},
	}, advisories)
	same(t, 0, len(problems))

	d.Requirements = append(d.Requirements, Requirement{Package: "dropped", Version: "3"})
	_, problems = report.advisories(release{"safe", "2"}, d)
	var stages []string
	for _, problem := range problems {
		stages = append(stages, problem.Stage)
	}
	same(t, []string{"no_database", "unscanned_package"}, stages)
}

func TestOnlyAPinFromATrustedIndexConfirms(t *testing.T) {
	const mirror, other = "https://mirror.example/simple", "https://other.example"
	for _, c := range []struct {
		r    Requirement
		d    Dependencies
		want Status
		says string
	}{
		{Requirement{Pinned: true}, Dependencies{}, Confirmed, "is pinned"},
		{Requirement{Pinned: true}, Dependencies{Indexes: []string{mirror}}, Confirmed, "is pinned"},
		{Requirement{Pinned: true, Locked: true, Index: mirror}, Dependencies{Indexes: []string{other}, Doubts: []string{"x"}}, Confirmed, "is pinned"},
		{Requirement{}, Dependencies{}, NeedsReview, "not pinned"},
		{Requirement{Pinned: true, Locked: true, Origin: "git"}, Dependencies{}, NeedsReview, "comes from git"},
		{Requirement{Pinned: true}, Dependencies{Doubts: []string{"--no-index"}}, NeedsReview, "--no-index"},
		{Requirement{Pinned: true}, Dependencies{Indexes: []string{mirror, other}}, NeedsReview, "pass --osv-trusted-index '" + other + "'"},
		{Requirement{Pinned: true, Locked: true, Index: mirror + "';x"}, Dependencies{}, NeedsReview, "simple%27;x'"},
	} {
		if status, reason := c.d.decide(c.r, []string{mirror}); status != c.want || !strings.Contains(reason, c.says) {
			t.Errorf("%+v: %s, %q; want %s, %q", c.r, status, reason, c.want, c.says)
		}
	}
}

func TestEveryBreakageOfAScannerFailsItsScan(t *testing.T) {
	for want, o := range map[string]*record.Observation{
		"not_observed": nil, "crashed": {End: record.EndSignal, Signal: new(int64(11))}, "timeout": {End: record.EndTimeout},
		"output_limit": {End: record.EndOutputLimit, Stdout: semgrepOutput}, "memory_limit": {End: record.EndMemoryLimit},
		"process_limit": {End: record.EndProcessLimit}, "start_failed": {End: record.EndStartFailed, Note: "not found"},
	} {
		a := new(audit)
		err := a.underContract(Scan{Name: Semgrep, Unit: "its unit"}, func(scan *Scan) error {
			if stage, message := breakage(o, "interrupted"); stage != "" {
				a.fail(scan, stage, message)
			}
			return nil
		})
		if err != nil || len(a.Errors) != 1 {
			t.Fatalf("%s: %v, %v", want, err, a.Errors)
		}
		same(t, []string{Failed, want, "its unit"}, []string{a.Coverage.Scanners[0].Outcome, a.Errors[0].Stage, a.Errors[0].Unit})
	}
}

// ran is a run of tests, each given as its name and the element inside it.
func ran(exit int64, tests ...string) testRun {
	var cases strings.Builder
	for _, test := range tests {
		name, inside, _ := strings.Cut(test, " ")
		fmt.Fprintf(&cases, `<testcase classname="t" name=%q>%s</testcase>`, name, inside)
	}
	return reported(exit, `<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite>`+cases.String()+`</testsuite></testsuites>`)
}

func reported(exit int64, report string) testRun {
	return readTestRun(&record.Observation{End: record.EndExit, ExitCode: &exit, Files: []record.OutputFile{{Path: reportFile, Data: record.Bytes(report)}}}, "")
}

func TestAPatchMustMeetEveryCondition(t *testing.T) {
	const fails = `<failure message="assert 1 == 2"/>`
	timedOut := readTestRun(&record.Observation{End: record.EndTimeout}, "")
	const securityBefore, regressionBefore, securityAfter, regressionAfter = 0, 1, 2, 3
	for _, c := range []struct {
		name string
		at   int
		run  testRun
		want string
	}{
		{"good", securityAfter, ran(0, "s"), "verified "},
		{"a refusal that was expected", securityBefore, ran(1, `s <failure message="Failed: DID NOT RAISE"/>`), "verified "},
		{"a regression test that the patch mends", regressionBefore, ran(1, "a", "b "+fails), "verified "},
		{"no fault shown", securityBefore, ran(0, "s"), "rejected fails_before"},
		{"a missing import", securityBefore, ran(1, `s <failure message="ImportError: x"/>`), "inconclusive fails_before"},
		{"a collection error", securityBefore, ran(2, `s <error message="collection failure"/>`), "inconclusive fails_before"},
		{"no test", securityBefore, ran(4), "inconclusive fails_before"},
		{"only skipped", securityBefore, ran(0, "s <skipped/>"), "inconclusive fails_before"},
		{"no runner", securityBefore, reported(1, ""), "inconclusive fails_before"},
		{"a timeout", securityBefore, timedOut, "inconclusive fails_before"},
		{"still fails", securityAfter, ran(1, "s "+fails), "rejected passes_after"},
		{"now skipped", securityAfter, ran(0, "s <skipped/>", "other"), "rejected passes_after"},
		{"exits early", securityAfter, reported(0, ""), "inconclusive passes_after"},
		{"breaks a test", regressionAfter, ran(1, "a", "b "+fails), "rejected regression"},
		{"drops a test", regressionAfter, ran(0, "a"), "rejected regression"},
		{"a bad exit", regressionAfter, ran(3, "a", "b"), "rejected regression"},
		{"hangs", regressionAfter, timedOut, "inconclusive regression"},
	} {
		runs := [4]testRun{ran(1, "s "+fails), ran(0, "a", "b"), ran(0, "s"), ran(0, "a", "b")}
		runs[c.at] = c.run
		if outcome, condition, reason := weighTests(runs[0], runs[1], runs[2], runs[3]); outcome+" "+condition != c.want {
			t.Errorf("%s: %s %s (%s), want %s", c.name, outcome, condition, reason, c.want)
		}
	}
}

func TestWhatCountsAsATest(t *testing.T) {
	patterns := []string{"checks/sec.py::test_x", "fixtures/", "*.golden"}
	tests := []string{
		"tests/data/a.json", "app/test_a.py", "app/a_test.py", "conftest.py", "pytest.py", "_pytest/main.py", "pyproject.toml",
		"x.dist-info/entry_points.txt", "checks/sec.py", "fixtures/a/b", "a.golden",
	}
	for _, file := range append([]string{"app.py", "contest.py", "latest/a.py", "checks/other.py"}, tests...) {
		same(t, fmt.Sprint(file, slices.Contains(tests, file)), fmt.Sprint(file, isTest(file, patterns)))
	}
}

func FuzzToolReports(f *testing.F) {
	f.Add(semgrepOutput)
	f.Add(osvOutput)
	f.Add(`<testsuite><testcase name="a"><failure message="assert"/></testcase></testsuite>`)
	f.Fuzz(func(t *testing.T, output string) {
		if report := ParseSemgrep(output); report != nil {
			same(t, len(report.Results), len(report.submission().Leads))
		}
		var report osvReport
		if json.Unmarshal([]byte(output), &report) == nil {
			report.advisories(release{}, &Dependencies{})
		}
		run := reported(1, output)
		if outcome, _, _ := weighTests(run, run, run, run); outcome == verified {
			t.Error("a patch that changes no result was verified")
		}
	})
}
