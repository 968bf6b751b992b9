package capture

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/model"
)

// modelSource is where programs' model calls go: to the operator's endpoint, or to an earlier trial's record.
type modelSource struct {
	settings model.Settings
	replay   *replay.Result

	recorder *model.Recorder
}

// open finds out whether a plan's model calls can be answered, before any unit is owned.
func (m *modelSource) open(ctx context.Context, plan *record.Plan) (err error) {
	switch named := m.settings.Named(); {
	case !plan.CallsModels || m.recorder != nil:
	case named && m.replay != nil:
		err = errors.New("model calls go either to a model or to a trial's record: name one of them")
	case named:
		m.recorder, err = m.settings.Recorder(ctx)
	case m.replay == nil:
		err = fmt.Errorf("recipe %s has a role with model = true: pass --model-url URL, or --model-replay TRIAL to use recorded answers", plan.Recipe)
	case !m.replay.Plan.CallsModels || m.replay.Trial.Receipt == nil:
		err = fmt.Errorf("trial %s is not a sealed trial with model calls, so it has no answers to replay", m.replay.Trial.Header.Trial)
	}
	return err
}

type caseKey struct{ role, name string }

// unitCalls serves the model calls of one unit's steps.
type unitCalls struct {
	source *modelSource
	steps  []record.Step
	// recorded holds, for each case, the calls of its executions that are still to come.
	recorded map[caseKey][]*record.ModelCalls
	// failure is about the first call that was not served. The other cases still run.
	failure error

	mu      sync.Mutex
	session *model.Session // of the running step
}

func (m *modelSource) begin(unit string, steps []record.Step) (*unitCalls, error) {
	u := &unitCalls{source: m, steps: steps, recorded: map[caseKey][]*record.ModelCalls{}}
	for _, step := range steps {
		if step.Relay {
			u.recorded[caseKey{step.Role, step.Name}] = nil
		}
	}
	switch {
	case len(u.recorded) == 0 || m.recorder != nil:
		return u, nil
	case m.replay == nil:
		return nil, errors.New("a step calls a model, and the plan does not say so")
	}
	// A changed recipe gives its units other names, and then its cases may be in any unit.
	units := m.replay.Trial.Units()
	if same := m.replay.Trial.Unit(unit); same != nil {
		units = []*ledger.Unit{same}
	} else if alike := slices.DeleteFunc(slices.Clone(units), func(u *ledger.Unit) bool { return replay.BaseName(u.Owner.Unit) != replay.BaseName(unit) }); len(alike) == 1 {
		units = alike // the same cases, with other tools or inputs
	}
	for _, old := range units {
		if old.Packet != nil && replay.IsRun(old.Owner.Effect) {
			if err := old.Records(u.load); err != nil {
				return nil, err
			}
		}
	}
	return u, nil
}

func (u *unitCalls) load(line []byte) error {
	var o record.Observation
	if err := o.ParseJSON(line); err != nil {
		return err
	}
	if earlier, wanted := u.recorded[caseKey{o.Role, o.Name}]; wanted && o.Model != nil {
		u.recorded[caseKey{o.Role, o.Name}] = append(earlier, o.Model)
	}
	return nil
}

// origin is the record that answers the step, which is empty if the earlier trial never ran it.
func (u *unitCalls) origin(step int) *record.ModelCalls {
	if queue := u.recorded[caseKey{u.steps[step].Role, u.steps[step].Name}]; len(queue) > 0 {
		return queue[0]
	}
	return &record.ModelCalls{Weights: "unpinned"}
}

func (u *unitCalls) serve(ctx context.Context, step int, conn net.Conn) {
	u.mu.Lock()
	switch {
	case u.session != nil:
	case u.source.recorder != nil:
		u.session = u.source.recorder.Session()
	default:
		u.session = model.Replay(replayable(u.origin(step).Calls))
	}
	session := u.session
	u.mu.Unlock()
	session.Serve(ctx, conn)
}

// attach puts the step's calls into its observation. They come from this side of the relay, never from the observer.
func (u *unitCalls) attach(step int, o *record.Observation) {
	if o.Model = nil; step >= len(u.steps) || !u.steps[step].Relay || !record.Executed(o) {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if recorder := u.source.recorder; recorder != nil {
		o.Model = &record.ModelCalls{Weights: recorder.Choice().Weights, Remote: recorder.Choice().Remote}
	} else {
		origin, key := u.origin(step), caseKey{o.Role, o.Name}
		o.Model = &record.ModelCalls{Weights: origin.Weights, Remote: origin.Remote, ReplayedFrom: string(u.source.replay.Trial.ReceiptDigest)}
		u.recorded[key] = u.recorded[key][min(1, len(u.recorded[key])):]
	}
	if u.session != nil {
		calls, dropped := u.session.Calls()
		o.Model.Calls, o.Model.Dropped, u.session = storable(calls), dropped, nil
	}
	if call := o.Model.Unserved(); call != nil && u.failure == nil {
		u.failure = fmt.Errorf("a model call of case %q got no answer: %s", o.Name, call.Detail)
	}
}

func storable(calls []model.Call) []record.ModelCall {
	stored := make([]record.ModelCall, len(calls))
	for i, c := range calls {
		stored[i] = record.ModelCall{
			Method: c.Method, Path: c.Path, Digest: c.Digest, Request: record.Bytes(c.Request), Status: int64(c.Status),
			Header: c.Header, Body: record.Bytes(c.Body), Problem: c.Problem, Detail: c.Detail, Masked: c.Masked,
		}
	}
	return stored
}

func replayable(stored []record.ModelCall) []model.Call {
	calls := make([]model.Call, len(stored))
	for i, c := range stored {
		calls[i] = model.Call{Method: c.Method, Path: c.Path, Digest: c.Digest, Request: []byte(c.Request), Reply: model.Reply{
			Status: int(c.Status), Header: c.Header, Body: []byte(c.Body), Problem: c.Problem, Detail: c.Detail, Masked: c.Masked,
		}}
	}
	return calls
}
