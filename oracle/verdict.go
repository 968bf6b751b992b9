package oracle

import "fmt"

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

// breakage judges what no expectation can change: a case that was not observed
// (o is nil), never started, or was stopped at a limit. It reports false for a
// process that ended by itself.
func breakage(o *Observation) (Verdict, bool) {
	if o == nil {
		return Verdict{Interrupted, "not_observed", true}, true
	}
	if reason := o.Model.breakage(); reason != "" {
		return Verdict{TestError, reason, true}, true
	}
	switch o.End {
	case EndExit, EndSignal:
		return Verdict{}, false
	case EndSkipped:
		return Verdict{BuildFailed, "not_started", true}, true
	case EndTimeout:
		return Verdict{Timeout, o.End, true}, true
	default:
		return Verdict{TestError, o.End, true}, true
	}
}

// Executed reports whether the subject's process ran at all.
func Executed(o *Observation) bool {
	return o != nil && o.End != EndSkipped && o.End != EndStartFailed
}

// Classify classes a case by its two verdicts. Breakage is never a detection:
// a suspect that only hit a limit is unobserved, not expected.
func Classify(suspect, reference Verdict) string {
	for _, v := range []Verdict{suspect, reference} {
		if v.Status == BuildFailed || v.Status == Interrupted || v.Reason == EndStartFailed {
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

// Consistent refuses an observation whose fields contradict each other.
func (o *Observation) Consistent() error {
	ok := true
	switch o.End {
	case EndExit:
		ok = o.ExitCode != nil && o.Signal == nil
	case EndSignal:
		ok = o.ExitCode == nil && o.Signal != nil
	case EndTimeout, EndOutputLimit, EndMemoryLimit, EndProcessLimit, EndScratchLimit, EndStartFailed:
	case EndSkipped:
		ok = o.ExitCode == nil && o.Signal == nil && o.Started == nil && o.ElapsedNS == nil && o.Stdout == "" && o.Stderr == ""
	default:
		return fmt.Errorf("unknown end %.80q", o.End)
	}
	if Executed(o) {
		ok = ok && o.Started != nil && o.ElapsedNS != nil && *o.ElapsedNS >= 0
	}
	if !ok {
		return fmt.Errorf("its exit code, signal or times do not fit the end %q", o.End)
	}
	return o.Model.consistent()
}
