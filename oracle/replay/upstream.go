package replay

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// checkUpstream requires trial.json to name a trial for just the inputs that come from one.
func checkUpstream(plan *record.Plan, header ledger.Header) error {
	named := 0
	for _, name := range slices.Sorted(maps.Keys(plan.Inputs)) {
		_, isNamed := header.Upstream[name]
		if isNamed != (plan.Inputs[name].From != record.From{}) {
			return fmt.Errorf("it and trial.json disagree on whether input %s comes from another trial", name)
		}
		if isNamed {
			named++
		}
	}
	if named != len(header.Upstream) {
		return errors.New("it lacks an input for which trial.json names an upstream trial")
	}
	return nil
}
