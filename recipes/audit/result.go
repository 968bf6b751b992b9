package audit

import (
	"fmt"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

// Result is the content of result.json.
type Result = judge.Result

// ResultOf returns the result of a verified audit. The caller must not change it.
func ResultOf(trial *replay.Result) (*Result, error) {
	result, isAudit := trial.Value.(*Result)
	if !isAudit {
		return nil, fmt.Errorf("trial %s is no audit; its kind is %q", trial.Trial.Header.Trial, trial.Plan.Kind)
	}
	return result, nil
}
