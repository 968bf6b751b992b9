package juliet

import (
	"github.com/custody/custody/oracle/internal/recordtest"
	"testing"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

func TestCheckedAdd(t *testing.T) {
	for _, c := range []struct {
		input string
		o     *record.Observation
		want  check.Verdict
	}{
		{"4294967294", recordtest.Exited(0, "4294967295\n", ""), check.Verdict{Status: check.Passed}},
		{"4294967295", recordtest.Exited(0, "no\n", ""), check.Verdict{Status: check.Passed}},
		{"4294967295", recordtest.Exited(0, "0\n", ""), check.Verdict{Status: check.AssertionFailed, Reason: "stdout"}},
		{"0", recordtest.Exited(0, "1\r\n", ""), check.Verdict{Status: check.AssertionFailed, Reason: "stdout"}},
		{"0", recordtest.Exited(0, "1\n", "x"), check.Verdict{Status: check.AssertionFailed, Reason: "stderr"}},
		{"0", recordtest.Exited(42, "1\n", ""), check.Verdict{Status: check.TestError, Reason: "exit_code"}},
		{"0", &record.Observation{End: record.EndSignal}, check.Verdict{Status: check.TestError, Reason: "signal"}},
		{"0", &record.Observation{End: record.EndMemoryLimit}, check.Verdict{Status: check.TestError, Reason: record.EndMemoryLimit, Broken: true}},
		{"0", &record.Observation{End: record.EndTimeout}, check.Verdict{Status: check.Timeout, Reason: record.EndTimeout, Broken: true}},
		{"0", &record.Observation{End: record.EndSkipped}, check.Verdict{Status: check.BuildFailed, Reason: "not_started", Broken: true}},
		{"0", nil, check.Verdict{Status: check.Interrupted, Reason: "not_observed", Broken: true}},
	} {
		expect, err := CheckedAdd(c.input, "no")
		if got := check.Exact(&expect, c.o); err != nil || got != c.want {
			t.Errorf("%s, %+v: got %v, %v; want %v", c.input, c.o, got, err, c.want)
		}
	}
	for _, input := range []string{"-1", "4294967296", "abc", "", "+1", "01", " 1"} {
		if _, err := CheckedAdd(input, "no"); err == nil {
			t.Errorf("accepted %q", input)
		}
	}
}
