// Package oracle verifies trials. With package ledger, which it reads them
// through, it is all that a reviewer has to trust.
//
// Whatever decides a receipt lives beneath it, and is pure: no clock, randomness,
// floating point or dependence on map order. A workflow has a version in its name
// and never changes once released; a new rule is a new version beside the old one.
package oracle

import (
	"fmt"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

// Verify recomputes the trial's verdicts and metrics from its raw records and,
// unless it is open, requires them to give its receipt. The reader may be empty.
func Verify(trial *ledger.Trial, reader replay.Reader) (*replay.Result, error) {
	return replay.Verify(trial, Workflow, reader)
}

// Workflow plays the workflow that the world's plan names.
func Workflow(w *replay.World) error {
	kind := KindOf(w.Plan())
	if kind.Workflow == nil {
		return fmt.Errorf("plan.json: unknown workflow %q; a newer custody may know it", w.Plan().Workflow)
	}
	plan := w.Plan()
	if kind.PlanVersion != plan.Version() && (kind.PlanVersion != 0 || !strings.HasSuffix(plan.Workflow, plan.Version().Of(""))) {
		return fmt.Errorf("plan.json: its schema is not of the version of its workflow, %s", plan.Workflow)
	}
	return kind.Workflow(w)
}
