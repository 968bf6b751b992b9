package audit

import (
	"context"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

// runDraft records a trial of one of the audit's companions, and reads its result.json.
func runDraft[Result any](ctx context.Context, draft *capture.Draft, spec any, workflow replay.Workflow, run capture.Options) (*replay.Result, *Result, error) {
	draft.Plan.Recipe = draft.Plan.Kind
	if err := draft.SetSpec(spec); err != nil {
		return nil, nil, err
	}
	trial, err := capture.Run(ctx, draft, workflow, run)
	if err != nil {
		return nil, nil, err
	}
	result := new(Result)
	return trial, result, json.Unmarshal(trial.Outputs[judge.ResultFile], result)
}
