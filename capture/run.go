package capture

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/replay"
)

// Mode begins or resumes a trial of the draft's plan, and takes it some way: Run,
// Plan, Admit or Delegate. A trial that is already sealed is verified, and nothing
// executes. An error before the first unit leaves no new trial behind.
type Mode func(context.Context, *Draft, replay.Workflow, Options) (*replay.Result, error)

// Run performs the units here, and seals the trial unless it was stopped.
func Run(ctx context.Context, draft *Draft, workflow replay.Workflow, opts Options) (*replay.Result, error) {
	return hold(draft, workflow, opts, func(s *session) (*replay.Result, error) {
		if s.producer.Trial == nil {
			if err := s.checkMachine(ctx); err != nil {
				return nil, err
			}
		}
		return s.advance(ctx, draft, true, func() (*replay.Result, error) { return s.pass(ctx, true) })
	})
}

// checkMachine finds out before a trial begins whether this machine can run it.
func (s *session) checkMachine(ctx context.Context) error {
	if s.ContinueFrom != nil && s.containers.plan.CallsModels {
		// Only then does a killed trial hold its last calls, and say which models answered them.
		if err := s.stopContinued(ctx); err != nil {
			return err
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.containers.plan.Runtimes)) {
		opened, err := s.containers.open(ctx, name)
		if err != nil {
			return err
		}
		if err := s.checkInherited(opened.context); err != nil {
			return err
		}
	}
	return nil
}

// Plan leaves the trial open, with nothing run. It takes over the units of the trial that the plan follows.
func Plan(ctx context.Context, draft *Draft, workflow replay.Workflow, opts Options) (*replay.Result, error) {
	return hold(draft, workflow, opts, func(s *session) (*replay.Result, error) {
		if s.producer.Trial == nil {
			if err := s.beginTrial(ctx, draft); err != nil {
				return nil, err
			}
		}
		if draft.Plan.Earlier != nil && s.producer.Trial.Receipt == nil {
			if _, _, err := s.survey(ctx); err != nil {
				return nil, err
			}
		}
		return replay.Verify(s.producer.Trial, s.history.Workflow, replay.Reader{})
	})
}

// hold locks the trial, checks that it is one of the draft's plan, and calls work.
func hold(draft *Draft, workflow replay.Workflow, opts Options, work func(*session) (*replay.Result, error)) (_ *replay.Result, err error) {
	if draft.Tentative {
		return nil, errors.New("a tentative draft cannot run")
	}
	opts = opts.withDefaults(&draft.Plan)
	if opts.Trial == "" {
		opts.Trial = store.NewID()
	}
	plan, err := draft.Encode()
	if err != nil {
		return nil, err
	}
	if old := opts.ContinueFrom; old != nil && old.Trial.Header.Plan != ledger.Sum(plan) {
		return nil, fmt.Errorf("trial %s has another plan (%s); to go on with that one, leave out the recipe",
			old.Trial.Header.Trial, draft.differenceFrom(old.Trial))
	}
	if err := draft.checkSecrets(plan, opts); err != nil {
		return nil, err
	}
	producer, err := store.Acquire(opts.Ledger, opts.Trial)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, producer.Close()) }()
	defer markRunning(opts.Ledger, opts.Trial)()
	scope, err := scopeOf(opts.Ledger, opts.Trial)
	if err != nil {
		return nil, err
	}
	s := newSession(draft, workflow, scope, opts)
	defer func() { err = errors.Join(err, s.containers.close()) }()

	s.producer, s.plan = producer, plan
	if err := s.checkResumable(draft); err != nil {
		return nil, err
	}
	if producer.Trial == nil || producer.Trial.Receipt == nil {
		if err := s.findEarlier(draft); err != nil {
			return nil, err
		}
	}
	result, err := work(s)
	if producer.DroppedTornLine {
		s.Monitor.Warn("the journal ended in a torn line, left by a crash; it was dropped")
	}
	if err != nil {
		return nil, err
	}
	result.Dir, result.Executed = producer.Dir(), int(s.executed.Load())
	return result, nil
}

// advance begins or resumes the trial, and seals the result of work unless that was stopped.
func (s *session) advance(ctx context.Context, draft *Draft, announce bool, work func() (*replay.Result, error)) (_ *replay.Result, err error) {
	resumed := s.producer.Trial != nil
	switch {
	case !resumed:
		err = s.beginTrial(ctx, draft)
	case s.producer.Trial.Receipt == nil:
		err = s.resumeTrial(ctx)
	default:
		announce = false
		work = func() (*replay.Result, error) {
			return replay.Verify(s.producer.Trial, s.history.Workflow, replay.Reader{})
		}
	}
	if err != nil {
		return nil, err
	}
	if announce {
		s.Monitor.Started(s.Trial, resumed)
	}
	result, err := s.seal(work)
	if err != nil {
		return nil, fmt.Errorf("trial %s: %w", s.Trial, err)
	}
	return result, nil
}

func (s *session) seal(work func() (*replay.Result, error)) (*replay.Result, error) {
	if err := s.preregister(); err != nil {
		return nil, err
	}
	if s.producer.Trial.Receipt == nil {
		s.Reuse = append(s.continued(), s.Reuse...)
	}
	result, err := work()
	if errors.Is(err, errStopped) {
		return s.history.Verify(s.producer.Dir())
	}
	if err != nil {
		return nil, err
	}
	return result, s.producer.Seal(result.Summary.Status(), result.Summary, InputsDigest(result.Plan))
}

// pass plays the workflow once over the trial.
func (s *session) pass(ctx context.Context, perform bool) (*replay.Result, error) {
	w, err := replay.NewWorld(s.producer.Trial, s.source(ctx, &s.producer.Recorder, perform))
	if err != nil {
		return nil, err
	}
	return w.Conclude(s.history.Workflow)
}
