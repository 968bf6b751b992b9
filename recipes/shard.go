package recipes

import (
	"context"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
)

// RunShard performs units of an open trial that admits shards, until none is
// left to begin. It returns how many it began.
func RunShard(ctx context.Context, open *replay.Result, opts Options) (int, error) {
	if err := requireRecipe(open); err != nil {
		return 0, err
	}
	opts.Trial = open.Trial.Header.Trial
	opts, err := opts.withDefaults()
	if err != nil {
		return 0, err
	}
	draft, err := Redraft(open, opts.Cache, opts.Sources)
	if err != nil {
		return 0, err
	}
	defer draft.Close()
	return capture.RunShard(ctx, draft, oracle.Workflow, opts.Options)
}
