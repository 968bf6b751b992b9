package capture

import (
	"context"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/model"
)

// Options are the operator's choices for a run. None of them is part of the plan.
type Options struct {
	Ledger *ledger.Ledger
	// Trial is the ID to begin or resume; empty for a new one.
	Trial string
	// Transport is "sandbox" (the default), "docker", "podman", "apptainer" or "process".
	Transport string
	// Jobs bounds the units under way; the default is one for each core.
	Jobs int

	// Performers perform the effects other than running containers, by kind.
	Performers map[string]Performer
	// Mask may take out of an observation's streams and files what must not be stored, and then sets its Masked.
	Mask func(unit string, o *record.Observation)
	// ContinueFrom is an earlier trial of the same plan, whose packets are adopted.
	ContinueFrom *replay.Result
	// Reuse offers the packets of other verified trials, in order of preference.
	// Containers' packets are never reused across plans.
	Reuse []Reuse
	// Secrets names the variables of this process that a plan from another ledger may be given.
	Secrets []string
	// Models names the endpoints for programs' model calls, and Meter, if set, bounds those. ModelReplay
	// answers them from a verified trial's record first: with no Models, that needs no network and no key.
	Models      model.Settings
	Meter       *model.Meter
	ModelReplay *replay.Result

	// Stop, once closed, lets running units finish and leaves the trial open.
	// Cancelling the context kills them, and they stay interrupted.
	Stop <-chan struct{}
	// Admit, if set, is asked before a unit is owned and performed, and may wait. False acts as Stop does.
	Admit func(context.Context) bool
	// Live, if set, is given what cases print as they print it, from each unit's own goroutine. It must not keep the bytes.
	Live func(stream string, content []byte)
	// Touched, if set, has the units traced, which disturbs their times. It hears, from each unit's own goroutine, of every path that one reached.
	Touched func(path string)
	// Monitor hears how the run goes; it may be nil.
	Monitor Monitor
}

// Performer performs an effect and adds its records to the packet. It may
// decline, and an error that it returns is recorded as a failure of the
// infrastructure. It is called concurrently, and must store no secret.
type Performer func(ctx context.Context, e replay.Effect, packet *store.PacketWriter) error

// Monitor hears how a run goes. Its methods are never called concurrently.
type Monitor interface {
	// Started is called once the plan is durable, before any unit runs.
	Started(trial string, resumed bool)
	// Progress counts the items of the workflow's present stage, from zero.
	Progress(done, total int)
	Warn(message string)
}

// Unannounced keeps a trial that is only a means from being taken for the one that the operator asked for.
type Unannounced struct{ Monitor }

// Started says nothing.
func (Unannounced) Started(string, bool) {}

type silence struct{}

func (silence) Started(string, bool) {}
func (silence) Progress(int, int)    {}
func (silence) Warn(string)          {}
