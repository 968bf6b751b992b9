package oracle

// ExactOutput names the judge Expect.Judge in plans.
const ExactOutput = "exact-output/v1"

// Expect is what a case must do. A nil stream may hold anything.
type Expect struct {
	Exit   int64  `json:"exit,omitzero"`
	Stdout *Bytes `json:"stdout,omitzero"`
	Stderr *Bytes `json:"stderr,omitzero"`
}

// Judge compares an observation with the expectation, byte for byte.
func (e *Expect) Judge(o *Observation) Verdict {
	if v, broken := breakage(o); broken {
		return v
	}
	switch {
	case o.End == EndSignal:
		return Verdict{Status: TestError, Reason: "signal"}
	case *o.ExitCode != e.Exit:
		return Verdict{Status: TestError, Reason: "exit_code"}
	case e.Stdout != nil && *e.Stdout != o.Stdout:
		return Verdict{Status: AssertionFailed, Reason: "stdout"}
	case e.Stderr != nil && *e.Stderr != o.Stderr:
		return Verdict{Status: AssertionFailed, Reason: "stderr"}
	}
	return Verdict{Status: Passed}
}
