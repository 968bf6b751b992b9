package check

import (
	"slices"

	"github.com/custody/custody/oracle/record"
)

// ExactOutput names the judge Exact in plans.
const ExactOutput = "exact-output/v1"

// Exact compares an observation with the expectation, byte for byte.
func Exact(e *record.Expect, o *record.Observation) Verdict {
	if v, broken := Breakage(o); broken {
		return v
	}
	switch {
	case o.End == record.EndSignal:
		return Verdict{Status: TestError, Reason: "signal"}
	case *o.ExitCode != e.Exit && !slices.Contains(e.OtherExits, *o.ExitCode):
		return Verdict{Status: TestError, Reason: "exit_code"}
	case e.Stdout != nil && !o.Is(record.Stdout, *e.Stdout):
		return Verdict{Status: AssertionFailed, Reason: "stdout"}
	case e.Stderr != nil && !o.Is(record.Stderr, *e.Stderr):
		return Verdict{Status: AssertionFailed, Reason: "stderr"}
	}
	return Verdict{Status: Passed}
}
