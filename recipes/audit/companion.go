package audit

import (
	"context"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
)

// runCompanion records a trial of one of the audit's companions.
func runCompanion(ctx context.Context, draft *capture.Draft, kind, workflow string, spec any, run capture.Options) (*replay.Result, error) {
	draft.Plan.Recipe, draft.Plan.Kind, draft.Plan.Workflow = kind, kind, workflow
	if err := draft.SetSpec(spec); err != nil {
		return nil, err
	}
	return capture.Run(ctx, draft, oracle.Workflow, run)
}
