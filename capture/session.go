package capture

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/custody/custody/capture/internal/launch"
	"github.com/custody/custody/capture/plandiff"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// errStopped ends a workflow that may begin no more units.
var errStopped = errors.New("stopped")

// MaxTurns bounds the containers that are open while one step of a timed plan runs.
const MaxTurns = 16

// session decides, for each effect that is not on record, whether it is
// adopted, performed or left. Verification only reads those decisions.
type session struct {
	Options
	history History
	// producer holds the trial, whose plan.json is plan. A shard has neither.
	producer   *store.Producer
	plan       []byte
	containers *containers
	recorder   *store.Recorder
	// shard is set when other processes may own units too.
	shard *store.Shard
	// inherited holds the contexts of the trial that the plan follows.
	inherited []ledger.Context
	slots     chan struct{}
	version   string

	executed, unbegun atomic.Int64
	mu                sync.Mutex
	contexts          map[string]ledger.Context
}

// withDefaults fills in what the operator left to custody.
func (o Options) withDefaults(plan *record.Plan) Options {
	o.Transport = cmp.Or(o.Transport, "sandbox")
	if o.Jobs <= 0 && plan.CallsModels && o.Transport == "process" {
		o.Jobs = 1 // units share the machine's network there, and with it the model's one address
	} else if o.Jobs <= 0 {
		o.Jobs = runtime.GOMAXPROCS(0)
	}
	for _, r := range plan.Runtimes {
		o.Jobs = min(o.Jobs, launch.Room(r))
	}
	if plan.Serial {
		o.Jobs = max(min(plan.Turns, MaxTurns), 1)
	}
	if o.Monitor == nil {
		o.Monitor = silence{}
	}
	return o
}

func newSession(draft *Draft, workflow replay.Workflow, scope string, opts Options) *session {
	var turn *launch.Turn
	if draft.Plan.Serial && draft.Plan.Turns > 1 {
		turn = launch.NewTurn()
	}
	s := &session{
		Options: opts, history: History{opts.Ledger, workflow},
		slots: make(chan struct{}, opts.Jobs), version: Version(), contexts: map[string]ledger.Context{},
		containers: &containers{
			plan: &draft.Plan, cache: draft.cache, checkLibraries: draft.checkLibraries, transport: opts.Transport, scope: scope, opened: map[string]*openRuntime{},
			mask: opts.Mask, live: opts.Live, touched: opts.Touched, stop: opts.Stop, turn: turn,
		},
	}
	s.containers.models = modelSource{plan: &draft.Plan, workflow: workflow, settings: opts.Models, meter: opts.Meter, replay: opts.ModelReplay, followed: s.followed}
	return s
}

// source serves a workflow's pass over the recorder's trial. With perform unset,
// an effect that can be neither served nor adopted is left, and counted as not begun.
func (s *session) source(ctx context.Context, recorder *store.Recorder, perform bool) replay.Source {
	s.recorder, s.containers.trial = recorder, recorder.Trial
	for _, unit := range recorder.Trial.Units() {
		if unit.Owner.Origin == nil {
			s.contexts[unit.Owner.Context.Name] = unit.Owner.Context
		} else if s.shard != nil && s.containers.plan.Earlier != nil {
			s.inherited = append(s.inherited, unit.Owner.Context)
		}
	}
	source := replay.Source{Jobs: s.Jobs}
	if perform {
		source.Progress = s.Monitor.Progress
	}
	source.Obtain = func(e replay.Effect, request []byte) (*ledger.Unit, error) {
		if unit := recorder.Unit(e.Unit); unit != nil {
			return unit, nil
		}
		unit, err := s.begin(ctx, e, request, perform)
		if errors.Is(err, store.ErrTaken) && s.shard != nil {
			return nil, nil
		}
		return unit, err
	}
	return source
}

func (s *session) begin(ctx context.Context, e replay.Effect, request []byte, perform bool) (*ledger.Unit, error) {
	s.slots <- struct{}{}
	defer func() { <-s.slots }()
	// Starting a container and storing a packet would disturb a timed step, so they too wait their turn.
	s.containers.turn.Share()
	defer s.containers.turn.Leave()
	select {
	case <-s.Stop:
		return nil, errStopped
	case <-ctx.Done():
		return nil, errStopped
	default:
	}
	if s.shard != nil && s.shard.Dismissed() {
		return nil, errStopped
	}
	if from, unit := s.offered(e, ledger.Sum(request)); unit != nil {
		return s.recorder.Adopt(from, unit, s.version)
	}
	if e.Past {
		return nil, nil
	}
	if !perform {
		s.unbegun.Add(1)
		return nil, nil
	}
	if s.Admit != nil && !s.Admit(ctx) {
		return nil, errStopped
	}
	performer, found, err := s.prepare(ctx, e)
	if err != nil {
		return nil, err
	}
	owner := ledger.Owner{Unit: e.Unit, Effect: e.Kind, Custody: s.version, Context: found}
	return s.recorder.Record(owner, request, func(packet *store.PacketWriter) error {
		s.executed.Add(1)
		if err := performer(ctx, e, packet); err != nil {
			if ctx.Err() != nil || errors.Is(err, errStopped) {
				return errStopped
			}
			packet.Fail(WithoutHome(err.Error()))
		}
		if s.shard != nil {
			return awaitCancellation(ctx.Done())
		}
		return nil
	})
}

// prepare finds the effect's performer, and requires its context to be that of the trial's other units.
func (s *session) prepare(ctx context.Context, e replay.Effect) (Performer, ledger.Context, error) {
	performer, found := s.Performers[e.Kind], ledger.Context{Name: e.Kind}
	if work, isWork := e.Request.(*replay.Work); isWork {
		opened, err := s.containers.open(ctx, work.Runtime)
		if err != nil {
			return nil, found, err
		}
		performer, found = s.containers.perform, opened.context
		if err := s.checkInherited(found); err != nil {
			return nil, found, err
		}
	}
	if performer == nil {
		return nil, found, fmt.Errorf("unit %q needs the effect %s, which this command does not perform", e.Unit, e.Kind)
	}
	return performer, found, s.agree(found)
}

func (s *session) agree(found ledger.Context) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	first, seen := s.contexts[found.Name]
	if !seen {
		if first = found; s.shard != nil {
			if first, err = s.shard.Agree(found); err != nil {
				return err
			}
		}
		s.contexts[found.Name] = first
	}
	if reflect.DeepEqual(first, found) {
		return nil
	}
	return fmt.Errorf("trial %s began in another runtime context (%s); restore that, or go on in a new trial with --continue-from %[1]s",
		s.Trial, plandiff.SummarizeContexts(first, found))
}
