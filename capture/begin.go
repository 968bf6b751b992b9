package capture

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/replay"
)

func (s *session) beginTrial(ctx context.Context, draft *Draft) error {
	beside, err := draft.filesBeside()
	if err != nil {
		return err
	}
	beginning := store.Beginning{
		Recipe: draft.Plan.Recipe, Plan: s.plan, Blobs: draft.Plan.Blobs, ReadBlob: draft.Blob, Inputs: InputsDigest(&draft.Plan),
		Upstream: draft.Upstream, Beside: beside,
	}
	if s.ContinueFrom != nil {
		if err := s.stopContinued(ctx); err != nil {
			return err
		}
		beginning.ContinuedFrom = new(s.ContinueFrom.Trial.Reference())
	}
	s.noteImages()
	return s.producer.Begin(beginning)
}

// checkResumable refuses an ID that was begun for something else.
func (s *session) checkResumable(draft *Draft) error {
	trial := s.producer.Trial
	if trial == nil {
		return nil
	}
	if trial.Header.Plan != ledger.Sum(s.plan) {
		if old, err := replay.PlanOf(trial); err == nil && old.Version() < draft.Plan.Version() {
			return fmt.Errorf("trial %s is in an earlier format than recipes now give; go on with it by `custody run --trial %[1]s`, with no recipe, or choose another --trial", s.Trial)
		}
		return fmt.Errorf("trial ID %s is already used for another plan (%s); choose another --trial",
			s.Trial, draft.differenceFrom(trial))
	}
	if old := trial.Header.ContinuedFrom; s.ContinueFrom != nil && (old == nil || old.Trial != s.ContinueFrom.Trial.Header.Trial) {
		return fmt.Errorf("trial %s has begun, and not as a continuation of %s; a continuation is a new trial, so choose another --trial", s.Trial, s.ContinueFrom.Trial.Header.Trial)
	}
	return nil
}

// resumeTrial goes on with an open trial, which goes on adopting from the one that it continues.
func (s *session) resumeTrial(ctx context.Context) (err error) {
	trial := s.producer.Trial
	if old := trial.Header.ContinuedFrom; old != nil && s.ContinueFrom == nil {
		if s.ContinueFrom, err = s.history.find(old); err != nil {
			return err
		}
		if s.ContinueFrom == nil {
			return fmt.Errorf("trial %s continues %s, which is not in this ledger; name it again with --continue-from", s.Trial, old.Trial)
		}
	}
	s.sweep(ctx, s.containers, trial)
	return s.producer.Resume(InputsDigest(s.containers.plan))
}

// stopContinued holds the trial that this one continues, if it is in this
// ledger, to remove what it left running and to see all that it has recorded.
func (s *session) stopContinued(ctx context.Context) (err error) {
	seen := s.ContinueFrom.Trial
	if dir, err := s.Ledger.Find(seen.Header.Trial); err != nil || dir == "" {
		return err
	}
	old, err := store.Acquire(s.Ledger, seen.Header.Trial)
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
		s.ContinueFrom, err = replay.Verify(old.Trial, s.history.Workflow, replay.Reader{})
	}
	return err
}

// sweep only warns: the records are safe, and the engine may be gone for good.
func (s *session) sweep(ctx context.Context, c *containers, trial *ledger.Trial) {
	if err := c.sweep(ctx, trial); err != nil {
		s.Monitor.Warn(fmt.Sprintf("could not remove what trial %s left running: %v", trial.Header.Trial, err))
	}
}

// preregister binds, as the first unit is about to run, the newest
// signature over the plan that the ledger keeps.
func (s *session) preregister() error {
	trial := s.producer.Trial
	if trial.Receipt != nil || len(trial.Units()) > 0 {
		return nil
	}
	signatures, err := store.Signatures(s.Ledger, trial.Header.Plan)
	if len(signatures) == 0 {
		return err
	}
	return s.producer.Preregister(signatures[0])
}
