package juliet

import (
	"testing"

	"github.com/custody/custody/oracle/record"
)

func TestReportsAreReadAndAimed(t *testing.T) {
	kinds := map[string][]string{"double_free": {"CWE415"}, "memory_leak": {"CWE401"}, "write_after": {"CWE415"}}
	sarif := Detection{Report: record.Stdout, Kinds: kinds}
	run := func(members string) string { return `{"runs": [{` + members + `}]}` }
	const leak, twice = "==1==ERROR: LeakSanitizer: detected memory leaks\n", "==1==ERROR: AddressSanitizer: attempting double-free on 0x1\n"
	for name, c := range map[string]struct {
		detection      Detection
		stdout, stderr string
		exit           int64
		reason         string
		broken         bool
		aim            aim
	}{
		"another weakness":        {detection: Detection{Kinds: kinds}, stderr: leak, exit: 1, reason: "memory_leak", aim: aim{0, 1}},
		"on target after another": {detection: Detection{Kinds: kinds}, stderr: leak + twice, exit: 1, reason: "memory_leak", aim: aim{1, 1}},
		"no table":                {stderr: leak, reason: "memory_leak", aim: aim{1, 0}},
		"an exit that counts":     {detection: Detection{Kinds: kinds, Exit: true}, exit: 1, reason: "exit_code", aim: aim{1, 0}},
		"an exit that does not":   {detection: Detection{Kinds: kinds}, exit: 1, reason: "exit_code", broken: true},
		"named groups": {
			detection: Detection{Pattern: `(\d) (?P<kind>write)(?: (?P<kind>after))?`, KindGroup: "kind", Kinds: kinds},
			stderr:    "1 write", stdout: "2 write after", reason: "write", aim: aim{1, 1},
		},
		"SARIF, clean":        {detection: sarif, stdout: "\ufeff" + run(`"results": [{"ruleId": "double-free", "kind": "pass"}]`)},
		"SARIF, by id":        {detection: sarif, stdout: run(`"results": [{"ruleId": "style"}, {"rule": {"id": "Double-Free"}}]`), reason: "style", aim: aim{1, 1}},
		"SARIF, by index":     {detection: sarif, stdout: run(`"tool": {"driver": {"rules": [{"id": "double-free"}]}}, "results": [{"ruleIndex": 0}, {"ruleIndex": 1}]`), reason: "double_free", aim: aim{1, 1}},
		"SARIF, cut short":    {detection: sarif, stdout: `{"runs": [`, reason: "unreadable_report", broken: true},
		"SARIF, no runs":      {detection: sarif, stdout: `{}`, reason: "unreadable_report", broken: true},
		"SARIF, no results":   {detection: sarif, stdout: run(``), reason: "unreadable_report", broken: true},
		"SARIF, of a failure": {detection: sarif, stdout: run(`"invocations": [{"executionSuccessful": false}], "results": []`), reason: "unreadable_report", broken: true},
		"SARIF, not written":  {detection: Detection{Report: "*.sarif"}, reason: "unreadable_report", broken: true},
	} {
		detector, err := c.detection.Detector()
		if err != nil {
			t.Fatal(err)
		}
		o := &record.Observation{End: record.EndExit, ExitCode: &c.exit, Stdout: record.Bytes(c.stdout), Stderr: record.Bytes(c.stderr)}
		if v, got := detector.judge(o, "CWE415"); v.Reason != c.reason || v.Broken != c.broken || got != c.aim {
			t.Errorf("%s: got %+v and %+v", name, v, got)
		}
	}
}
