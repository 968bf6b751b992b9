package audit

import (
	"context"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
)

// runDraft records a trial of one of the audit's companions, and returns its result.
func runDraft[Result any](ctx context.Context, draft *capture.Draft, spec any, run capture.Options) (*replay.Result, *Result, error) {
	draft.Plan.Recipe = draft.Plan.Kind
	if err := draft.SetSpec(spec); err != nil {
		return nil, nil, err
	}
	trial, err := capture.Run(ctx, draft, oracle.Workflow, run)
	if err != nil {
		return nil, nil, err
	}
	return trial, trial.Value.(*Result), nil
}
