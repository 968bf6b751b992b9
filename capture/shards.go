package capture

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// countShardsEvery spares a shared file system.
const countShardsEvery = 5 * time.Second

// Shards has other processes perform a trial's units (see RunShard), and returns
// when they have ended. No more than most of them can find work.
type Shards func(ctx context.Context, trial string, plan *record.Plan, most int) error

// Delegate is the Mode in which shards perform the units. Those that they never began leave the trial open.
func Delegate(shards Shards) Mode {
	return func(ctx context.Context, draft *Draft, workflow replay.Workflow, opts Options) (*replay.Result, error) {
		return hold(draft, workflow, opts, func(s *session) (*replay.Result, error) {
			return s.advance(ctx, draft, true, func() (*replay.Result, error) { return s.delegate(ctx, shards) })
		})
	}
}

// Admit is the Mode that leaves the trial open to shards that someone else
// starts. The trial's next Run shuts them out and takes in their records.
func Admit(ctx context.Context, draft *Draft, workflow replay.Workflow, opts Options) (*replay.Result, error) {
	return hold(draft, workflow, opts, func(s *session) (*replay.Result, error) {
		return s.advance(ctx, draft, false, func() (*replay.Result, error) {
			if _, _, err := s.survey(ctx); err != nil {
				return nil, err
			}
			return nil, cmp.Or(s.producer.AdmitShards(), errStopped)
		})
	})
}

// delegate adopts what it can, has shards perform the rest, and takes in their records.
func (s *session) delegate(ctx context.Context, shards Shards) (*replay.Result, error) {
	result, unbegun, err := s.survey(ctx)
	if err != nil || unbegun == 0 {
		return result, err
	}
	if err := s.producer.AdmitShards(); err != nil {
		return nil, err
	}
	before, most := len(s.producer.Trial.Units()), unbegun
	if result.Plan.Serial {
		most = 1
	}
	var watcher sync.WaitGroup
	ended := make(chan struct{})
	watcher.Go(func() { s.watchShards(unbegun, ended) })
	err = shards(ctx, s.Trial, result.Plan, most)
	close(ended)
	watcher.Wait()
	if err := errors.Join(err, s.producer.ImportShards()); err != nil {
		return nil, err
	}
	s.executed.Add(int64(len(s.producer.Trial.Units()) - before))
	if result, unbegun, err = s.survey(ctx); err == nil && unbegun > 0 {
		err = errStopped
	}
	return result, err
}

// survey is a pass that performs nothing, and counts the units that it leaves.
func (s *session) survey(ctx context.Context) (_ *replay.Result, unbegun int, _ error) {
	s.unbegun.Store(0)
	result, err := s.pass(ctx, false)
	return result, int(s.unbegun.Load()), err
}

// watchShards reports the shards' progress, and passes on a request to stop.
func (s *session) watchShards(total int, ended <-chan struct{}) {
	s.Monitor.Progress(0, total)
	stop, tick := s.Stop, time.Tick(countShardsEvery)
	for reported := 0; ; {
		select {
		case <-ended:
			return
		case <-stop:
			stop = nil
			if s.producer.DismissShards() != nil {
				s.Monitor.Warn("could not ask the shards to stop")
			}
		case <-tick:
			if done := s.producer.ShardPackets(); done > reported {
				reported = done
				s.Monitor.Progress(done, total)
			}
		}
	}
}

// RunShard performs whichever units of opts.Trial no other shard has begun, while
// that trial admits shards. The draft is a Redraft of it. Cancel the context
// as soon as the scheduler signals. It returns how many units it began.
func RunShard(ctx context.Context, draft *Draft, workflow replay.Workflow, opts Options) (executed int, err error) {
	opts = opts.withDefaults(&draft.Plan)
	shard, err := store.Join(opts.Ledger, opts.Trial)
	if err != nil {
		return 0, err
	}
	if draft.Plan.Serial {
		if err := shard.ClaimAll(); errors.Is(err, store.ErrTaken) {
			opts.Monitor.Warn("this plan runs one unit at a time, and another shard has taken it")
			return 0, nil
		} else if err != nil {
			return 0, err
		}
	}
	scope, err := scopeOf(opts.Ledger, opts.Trial)
	if err != nil {
		return 0, err
	}
	s := newSession(draft, workflow, scope, opts)
	s.shard = shard
	w, err := replay.NewWorld(shard.Trial, s.source(ctx, &shard.Recorder, true))
	if err == nil {
		if err = workflow(w); errors.Is(err, errStopped) {
			err = nil
		}
	}
	return int(s.executed.Load()), errors.Join(err, s.containers.close())
}
