package capture

import (
	"github.com/custody/custody/capture/plandiff"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

// differenceFrom names, for a refusal, the files and keys in which the draft departs from a trial's plan.
func (d *Draft) differenceFrom(trial *ledger.Trial) string {
	then, err := replay.PlanOf(trial)
	if err != nil {
		return err.Error()
	}
	summary, err := plandiff.Summarize(plandiff.Side{Plan: then, Blob: trial.Blob}, plandiff.Side{Plan: &d.Plan, Blob: d.Blob})
	if err != nil {
		return err.Error()
	}
	return summary
}
