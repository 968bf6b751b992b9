package capture

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

// countShardsEvery spares a shared file system.
const countShardsEvery = 5 * time.Second

// delegate adopts what it can, has shards perform the rest, and takes in their records.
func (s *session) delegate(ctx context.Context, producer *ledger.Producer, workflow replay.Workflow) (*replay.Result, error) {
	result, unbegun, err := s.admitShards(ctx, producer, workflow)
	if err != nil || unbegun == 0 {
		return result, err
	}
	before, most := len(producer.Trial.Units()), unbegun
	if result.Plan.Serial {
		most = 1
	}
	var watcher sync.WaitGroup
	ended := make(chan struct{})
	watcher.Go(func() { s.watchShards(producer, unbegun, ended) })
	err = s.Shards(ctx, s.Trial, most)
	close(ended)
	watcher.Wait()
	if err := errors.Join(err, producer.ImportShards()); err != nil {
		return nil, err
	}
	s.executed.Add(int64(len(producer.Trial.Units()) - before))
	if result, unbegun, err = s.survey(ctx, producer, workflow); err == nil && unbegun > 0 {
		err = errStopped
	}
	return result, err
}

// admitShards adopts what it can and, if units are left, lets shards join.
func (s *session) admitShards(ctx context.Context, producer *ledger.Producer, workflow replay.Workflow) (_ *replay.Result, unbegun int, _ error) {
	result, unbegun, err := s.survey(ctx, producer, workflow)
	if err == nil && (unbegun > 0 || s.AdmitShards) {
		err = producer.AdmitShards()
	}
	return result, unbegun, err
}

// survey is a pass that performs nothing, and counts the units that it leaves.
func (s *session) survey(ctx context.Context, producer *ledger.Producer, workflow replay.Workflow) (_ *replay.Result, unbegun int, _ error) {
	s.unbegun.Store(0)
	result, err := s.pass(ctx, &producer.Recorder, workflow, false)
	return result, int(s.unbegun.Load()), err
}

// watchShards reports the shards' progress, and passes on a request to stop.
func (s *session) watchShards(producer *ledger.Producer, total int, ended <-chan struct{}) {
	s.Monitor.Progress(0, total)
	stop, tick := s.Stop, time.Tick(countShardsEvery)
	for reported := 0; ; {
		select {
		case <-ended:
			return
		case <-stop:
			if stop = nil; producer.DismissShards() != nil {
				s.Monitor.Warn("could not ask the shards to stop")
			}
		case <-tick:
			if done := producer.ShardPackets(); done > reported {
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
	shard, err := opts.Ledger.Join(opts.Trial)
	if err != nil {
		return 0, err
	}
	if draft.Plan.Serial {
		if err := shard.ClaimAll(); errors.Is(err, ledger.ErrTaken) {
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
	s := newSession(&draft.Plan, draft.cache, scope, opts)
	s.shard = shard
	w, err := replay.NewWorld(shard.Trial, s.source(ctx, &shard.Recorder, true))
	if err == nil {
		if err = workflow(w); errors.Is(err, errStopped) {
			err = nil
		}
	}
	return int(s.executed.Load()), errors.Join(err, s.containers.close())
}
