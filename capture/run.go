package capture

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

// Run begins or resumes a trial of the draft's plan, and seals it unless it was
// stopped. A trial that is already sealed is verified, and nothing executes.
// An error before the first unit leaves no new trial behind.
func Run(ctx context.Context, draft *Draft, workflow replay.Workflow, opts Options) (_ *replay.Result, err error) {
	opts = opts.withDefaults(&draft.Plan)
	if opts.Trial == "" {
		opts.Trial = ledger.NewID()
	}
	plan, err := draft.Encode()
	if err != nil {
		return nil, err
	}
	if old := opts.ContinueFrom; old != nil && old.Trial.Header.Plan != ledger.Sum(plan) {
		return nil, fmt.Errorf("trial %s has another plan (%s); to go on with that one, leave out the recipe",
			old.Trial.Header.Trial, replay.Difference(old.Trial.Plan, plan, "it has", "the recipe gives"))
	}
	producer, err := opts.Ledger.Acquire(opts.Trial)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, producer.Close()) }()
	scope, err := scopeOf(opts.Ledger, opts.Trial)
	if err != nil {
		return nil, err
	}
	s := newSession(&draft.Plan, draft.cache, scope, opts)
	defer func() { err = errors.Join(err, s.containers.close()) }()

	if producer.Trial == nil {
		err = s.beginTrial(ctx, producer, workflow, draft, plan)
	} else {
		err = s.resumeTrial(ctx, producer, workflow, plan)
	}
	if err != nil {
		return nil, err
	}
	result, err := s.finishTrial(ctx, producer, workflow)
	if producer.DroppedTornLine {
		s.Monitor.Warn("the journal ended in a torn line, left by a crash; it was dropped")
	}
	if err != nil {
		return nil, fmt.Errorf("trial %s: %w", opts.Trial, err)
	}
	result.Dir, result.Executed = producer.Dir(), int(s.executed.Load())
	return result, nil
}

func (s *session) beginTrial(ctx context.Context, producer *ledger.Producer, workflow replay.Workflow, draft *Draft, plan []byte) error {
	if !s.PlanOnly && s.Shards == nil {
		if err := s.containers.openAll(ctx); err != nil {
			return err
		}
	}
	beginning := ledger.Beginning{
		Recipe: draft.Plan.Recipe, Plan: plan, Blobs: draft.Plan.Blobs, ReadBlob: draft.blob, Inputs: draft.Plan.InputsDigest(),
	}
	if s.ContinueFrom != nil {
		if err := s.settlePredecessor(ctx, workflow); err != nil {
			return err
		}
		beginning.ContinuedFrom = new(s.ContinueFrom.Trial.Reference())
	}
	if err := producer.Begin(beginning); err != nil {
		return err
	}
	if !s.PlanOnly {
		s.Monitor.Started(s.Trial, false)
	}
	return nil
}

// settlePredecessor holds the trial that this one continues, if it is in this
// ledger, to remove what it left running and to see all that it has recorded.
func (s *session) settlePredecessor(ctx context.Context, workflow replay.Workflow) (err error) {
	seen := s.ContinueFrom.Trial
	if dir, err := s.Ledger.Find(seen.Header.Trial); err != nil || dir == "" {
		return err
	}
	old, err := s.Ledger.Acquire(seen.Header.Trial)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, old.Close()) }()
	scope, err := scopeOf(s.Ledger, seen.Header.Trial)
	if err != nil {
		return err
	}
	s.sweep(ctx, &containers{cache: s.containers.cache, scope: scope}, old.Trial)
	// Acquiring it takes in its shards' records, and none of those may be observed a second time.
	if reflect.DeepEqual(old.Trial.Header, seen.Header) && len(old.Trial.Files()) > len(seen.Files()) {
		s.ContinueFrom, err = replay.Verify(old.Trial, workflow, replay.Reader{})
	}
	return err
}

// sweep only warns: the records are safe, and the engine may be gone for good.
func (s *session) sweep(ctx context.Context, c *containers, trial *ledger.Trial) {
	if err := c.sweep(ctx, trial); err != nil {
		s.Monitor.Warn(fmt.Sprintf("could not remove what trial %s left running: %v", trial.Header.Trial, err))
	}
}

func (s *session) resumeTrial(ctx context.Context, producer *ledger.Producer, workflow replay.Workflow, plan []byte) error {
	trial := producer.Trial
	if trial.Header.Plan != ledger.Sum(plan) {
		return fmt.Errorf("trial ID %s is already used for another plan (%s); choose another --trial",
			s.Trial, replay.Difference(trial.Plan, plan, "it has", "this one has"))
	}
	if old := trial.Header.ContinuedFrom; s.ContinueFrom != nil && (old == nil || old.Trial != s.ContinueFrom.Trial.Header.Trial) {
		return fmt.Errorf("trial %s has begun, and not as a continuation of %s; a continuation is a new trial, so choose another --trial", s.Trial, s.ContinueFrom.Trial.Header.Trial)
	}
	if trial.Receipt != nil || s.PlanOnly && !s.AdmitShards {
		return nil
	}
	if err := s.findPredecessor(trial.Header.ContinuedFrom, workflow); err != nil {
		return err
	}
	s.sweep(ctx, s.containers, trial)
	if err := producer.Resume(s.containers.plan.InputsDigest()); err != nil {
		return err
	}
	if !s.PlanOnly {
		s.Monitor.Started(s.Trial, true)
	}
	return nil
}

// findPredecessor makes a resumed trial go on adopting from the one that it continues.
func (s *session) findPredecessor(old *ledger.Reference, workflow replay.Workflow) error {
	if s.ContinueFrom != nil || old == nil {
		return nil
	}
	trial, err := s.referenced(old)
	if err != nil {
		return err
	}
	if trial == nil {
		return fmt.Errorf("trial %s continues %s, which is not in this ledger; name it again with --continue-from", s.Trial, old.Trial)
	}
	if s.ContinueFrom, err = replay.Verify(trial, workflow, replay.Reader{}); err != nil {
		return fmt.Errorf("trial %s: %w", old.Trial, err)
	}
	return nil
}

// finishTrial takes the trial as far as it may go.
func (s *session) finishTrial(ctx context.Context, producer *ledger.Producer, workflow replay.Workflow) (result *replay.Result, err error) {
	if err := s.preregister(producer); err != nil {
		return nil, err
	}
	if s.ContinueFrom != nil && producer.Trial.Receipt == nil {
		s.Reuse = append(s.inheritance(workflow), s.Reuse...)
	}
	switch {
	case producer.Trial.Receipt != nil:
		result, err = replay.Verify(producer.Trial, workflow, replay.Reader{})
	case s.PlanOnly && s.AdmitShards:
		if _, _, err = s.admitShards(ctx, producer, workflow); err == nil {
			err = errStopped
		}
	case s.PlanOnly:
		err = errStopped
	case s.Shards != nil:
		result, err = s.delegate(ctx, producer, workflow)
	default:
		result, err = s.pass(ctx, &producer.Recorder, workflow, true)
	}
	if errors.Is(err, errStopped) {
		trial, err := ledger.Open(os.DirFS(producer.Dir()))
		if err != nil {
			return nil, err
		}
		return replay.Verify(trial, workflow, replay.Reader{})
	}
	if err != nil {
		return nil, err
	}
	return result, producer.Seal(result.Summary.Status(), result.Summary, result.Plan.InputsDigest())
}

// preregister binds the caller's signature over the plan or, as the first unit
// is about to run, the newest that the ledger keeps.
func (s *session) preregister(producer *ledger.Producer) error {
	if s.Preregistration != nil {
		return producer.Preregister(s.Preregistration)
	}
	trial := producer.Trial
	if s.PlanOnly && !s.AdmitShards || trial.Receipt != nil || len(trial.Units()) > 0 {
		return nil
	}
	signatures, err := s.Ledger.Signatures(trial.Header.Plan)
	if len(signatures) == 0 {
		return err
	}
	return producer.Preregister(signatures[0])
}

func (s *session) pass(ctx context.Context, recorder *ledger.Recorder, workflow replay.Workflow, perform bool) (*replay.Result, error) {
	w, err := replay.NewWorld(recorder.Trial, s.source(ctx, recorder, perform))
	if err != nil {
		return nil, err
	}
	return w.Conclude(workflow)
}
