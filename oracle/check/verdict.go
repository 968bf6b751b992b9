package check

import (
	"cmp"

	"github.com/custody/custody/oracle/record"
)

// The statuses of a case.
const (
	Passed          = "passed"
	AssertionFailed = "assertion_failed" // ended normally with the wrong output
	TestError       = "test_error"       // an unexpected exit, a signal or a limit
	Timeout         = "timeout"
	BuildFailed     = "build_failed"
	Interrupted     = "interrupted"
)

// The classes of a case that has two roles, the suspect and the reference.
const (
	BothPass   = "both_pass"
	Expected   = "expected"   // only the suspect fails
	Unexpected = "unexpected" // only the reference fails
	BothFail   = "both_fail"
	Unobserved = "unobserved"
)

// PairClasses names the judge Classify in plans.
const PairClasses = "pair-classes/v1"

// Verdict is what a judge made of one observation.
type Verdict struct {
	Status string
	Reason string
	// Broken says that the harness, not the subject's own conduct, decided the verdict.
	Broken bool
}

// Breakage judges what no expectation can change: a case that was not observed
// (o is nil), never started, or was stopped at a limit. It reports false for a
// process that ended by itself.
func Breakage(o *record.Observation) (Verdict, bool) {
	if o == nil {
		return Verdict{Interrupted, "not_observed", true}, true
	}
	if reason := cmp.Or(o.Unserved, o.Model.Breakage()); reason != "" {
		return Verdict{TestError, reason, true}, true
	}
	switch o.End {
	case record.EndExit, record.EndSignal:
		return Verdict{}, false
	case record.EndSkipped:
		return Verdict{BuildFailed, "not_started", true}, true
	case record.EndTimeout, record.EndCPUTime:
		return Verdict{Timeout, o.End, true}, true
	default:
		return Verdict{TestError, o.End, true}, true
	}
}

// Classify classes a case by its two verdicts. Breakage is never a detection:
// a suspect that only hit a limit is unobserved, not expected.
func Classify(suspect, reference Verdict) string {
	for _, v := range []Verdict{suspect, reference} {
		if v.Status == BuildFailed || v.Status == Interrupted || v.Reason == record.EndStartFailed {
			return Unobserved
		}
	}
	switch suspectPassed, referencePassed := suspect.Status == Passed, reference.Status == Passed; {
	case suspectPassed && referencePassed:
		return BothPass
	case suspectPassed:
		return Unexpected
	case !referencePassed:
		return BothFail
	case suspect.Broken:
		return Unobserved
	default:
		return Expected
	}
}
