package capture

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/model"
)

// modelSource is where programs' model calls go: to the records of earlier trials, and then to the operator's endpoints.
type modelSource struct {
	plan     *record.Plan
	workflow replay.Workflow
	settings model.Settings
	meter    *model.Meter
	replay   *replay.Result
	followed func() ([]*replay.Result, error)

	opened bool
	// recorder is nil in a replay.
	recorder *model.Recorder
	earlier  []*calls.Trial
	volatile map[string]*calls.Matcher
}

// open finds out whether the plan's model calls can be answered, before any unit is owned.
func (m *modelSource) open(ctx context.Context) (err error) {
	live := m.settings.Serves()
	switch {
	case m.opened:
		return nil
	case !live && m.replay == nil:
		return fmt.Errorf("recipe %s has a role with model = true: pass --model-url URL, or --model-replay TRIAL to use recorded answers", m.plan.Recipe)
	case m.replay == nil:
	case !m.replay.Plan.CallsModels || m.replay.Trial.Receipt == nil:
		return fmt.Errorf("trial %s is not a sealed trial with model calls, so it has no answers to replay", m.replay.Trial.Header.Trial)
	case live && m.plan.Version() == record.V1:
		return errors.New("a plan in the first format takes its answers either from a model or from a trial's record: name one of them")
	}
	if m.volatile, err = calls.Volatile(m.plan); err != nil {
		return err
	}
	if err := m.findEarlier(live); err != nil {
		return err
	}
	if live {
		err = m.openRecorder(ctx)
	}
	m.opened = err == nil
	return err
}

func (m *modelSource) findEarlier(live bool) (err error) {
	var trials []*replay.Result
	if live {
		if trials, err = m.followed(); err != nil {
			return err
		}
	}
	if m.replay != nil {
		trials = append(trials, m.replay)
	}
	m.earlier = nil
	for _, old := range trials {
		earlier, err := calls.OpenTrial(old, m.workflow)
		if err != nil {
			return fmt.Errorf("trial %s: %w", old.Trial.Header.Trial, err)
		}
		if old == m.replay {
			earlier.ReplayedFrom = string(old.Trial.ReceiptDigest)
		}
		m.earlier = append(m.earlier, earlier)
	}
	if !live && m.plan.Version() == m.replay.Plan.Version() {
		m.volatile = m.earlier[0].Volatile // the recording's plan decides
	}
	return nil
}

// openRecorder refuses other models than those which answered the earlier trials, since no unit's request names them.
func (m *modelSource) openRecorder(ctx context.Context) (err error) {
	if m.recorder, err = m.settings.Recorder(ctx); err != nil {
		return err
	}
	m.recorder.Meter = m.meter
	history := model.History{}
	for _, earlier := range m.earlier {
		if err := earlier.AddTo(history); err != nil {
			return err
		}
	}
	return m.recorder.Follow(ctx, history)
}

// answersFor finds the logs that may answer each of some runs.
func (m *modelSource) answersFor(runs []ledger.Digest) (map[ledger.Digest][]calls.Earlier, error) {
	found := map[ledger.Digest][]calls.Earlier{}
	firstFormat := m.plan.Version() == record.V1
	if firstFormat && m.recorder != nil {
		return found, nil // its records could not say which answers were adopted
	}
	for _, earlier := range m.earlier {
		if err := earlier.Find(runs, m.recorder == nil, found); err != nil {
			return nil, err
		}
	}
	for _, logs := range found {
		if firstFormat && slices.ContainsFunc(logs, func(log calls.Earlier) bool { return log.Volatile != nil }) {
			return nil, errors.New("a plan in the first format cannot replay a role that has volatile")
		}
	}
	return found, nil
}
