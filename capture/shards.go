package capture

import (
	"context"
	"errors"
	"slices"

	"github.com/custody/custody/ledger"
)

// delegate adopts what it can, has shards perform the rest, and takes in their records.
func (s *session) delegate(ctx context.Context, producer *ledger.Producer, workflow Workflow) (*Result, error) {
	monitor := s.Monitor
	s.Monitor = silence{} // these passes perform nothing, so their progress would mislead
	defer func() { s.Monitor = monitor }()
	result, err := s.pass(ctx, &producer.Recorder, workflow, false)
	if err != nil || !hasUnbegunUnits(result) {
		return result, err
	}
	if err := producer.AdmitShards(); err != nil {
		return nil, err
	}
	before := len(producer.Trial.Units())
	if err := errors.Join(s.Shards(ctx, s.Trial), producer.ImportShards()); err != nil {
		return nil, err
	}
	s.executed.Add(int64(len(producer.Trial.Units()) - before))
	if result, err = s.pass(ctx, &producer.Recorder, workflow, false); err == nil && hasUnbegunUnits(result) {
		err = errStopped
	}
	return result, err
}

func hasUnbegunUnits(result *Result) bool {
	return slices.ContainsFunc(result.Summary.Unobserved, func(gap Gap) bool { return gap.Reason == notBegun })
}

// RunShard performs whichever units of opts.Trial no other shard has begun, while
// a Run with Options.Shards holds that trial. The draft is a Redraft of it.
// It returns how many units it performed.
func RunShard(ctx context.Context, draft *Draft, workflow Workflow, opts Options) (executed int, err error) {
	opts = opts.withDefaults(&draft.Plan)
	shard, err := opts.Ledger.Join(opts.Trial)
	if err != nil {
		return 0, err
	}
	scope, err := scopeOf(opts.Ledger, opts.Trial)
	if err != nil {
		return 0, err
	}
	s := newSession(&draft.Plan, draft.cache, scope, opts)
	s.shard = shard
	w, err := s.world(ctx, &shard.Recorder, true)
	if err == nil {
		if err = workflow(w); errors.Is(err, errStopped) {
			err = nil
		}
	}
	return int(s.executed.Load()), errors.Join(err, s.containers.close())
}
