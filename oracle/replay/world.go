package replay

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Workflow turns a plan into effects, and their records into results. It is a
// judge: given the same records it must ask for the same effects and give the
// same results, so it has no clock and fans out only through Map.
type Workflow func(*World) error

// Effect is something that a workflow cannot do itself.
type Effect struct {
	// Unit is unique in the trial and derived from content, never from an ordinal.
	Unit string
	// Kind is the versioned name under which a Performer is registered: "model/v1".
	Kind string
	// Request is recorded as canonical JSON, and is all that a performer may act on.
	Request any
	// Past marks an effect of an earlier plan, which may be adopted and is never performed.
	Past bool
}

// Outcome is what became of an effect. With all its fields empty it was performed.
type Outcome struct {
	// Interrupted says that there is no record: the producer died, or the trial is still open.
	Interrupted bool
	// Declined is why the effect was not performed.
	Declined string
	// Failure is why its infrastructure broke; there may be records up to then.
	Failure string
	// Adopted names the trial that the packet was copied from.
	Adopted *ledger.Reference
	// ElapsedNS is nil if the effect was interrupted.
	ElapsedNS *int64

	unit *ledger.Unit
}

// notBegun is the problem of an effect that an open trial has yet to reach.
const notBegun = "not begun"

// Problem says why the effect's record is not whole, or is "".
func (o Outcome) Problem() string {
	switch {
	case o.Interrupted && o.unit == nil:
		return notBegun
	case o.Interrupted:
		return "interrupted"
	case o.Declined != "":
		return "declined: " + o.Declined
	case o.Failure != "":
		return "failed: " + o.Failure
	}
	return ""
}

// World is all that a workflow may touch.
type World struct {
	plan   *record.Plan
	trial  *ledger.Trial
	source Source
	rows   func(*Row) error
	brief  bool

	mu      sync.Mutex
	asked   map[string]bool
	mapping bool
	results results
	// bases holds each unit's Scope.Basis.
	bases map[string]map[string]string

	// emit, in the world of an earlier plan, takes its rows.
	emit func(*Row) error
	// attempts, if the reader wants them, counts the superseded rows of each role and case so far.
	attempts map[[2]string]int

	spareCases Spare[record.Case]

	manifestsMu sync.Mutex
	manifests   map[ledger.Digest]record.Manifest
	// parts maps each part that was checked to its whole.
	parts map[ledger.Digest]ledger.Digest
}

// Source is where a world's records come from: a trial as it stands, or a run that adds to it.
type Source struct {
	// Obtain returns the effect's unit, or nil if it has not begun.
	Obtain func(e Effect, request []byte) (*ledger.Unit, error)
	// Forgets says that Obtain keeps nothing of an effect, so that its request's memory can be used again.
	Forgets bool
	// Jobs bounds the items of a Map that are under way.
	Jobs int
	// Progress, if set, hears of the outermost Map's items.
	Progress func(done, total int)
}

// NewWorld prepares one pass of a workflow over the trial.
func NewWorld(trial *ledger.Trial, source Source) (*World, error) {
	plan, err := PlanOf(trial)
	if err != nil {
		return nil, err
	}
	return newWorld(plan, trial, source), nil
}

func newWorld(plan *record.Plan, trial *ledger.Trial, source Source) *World {
	return &World{
		plan: plan, trial: trial, source: source, asked: map[string]bool{}, results: newResults(), bases: map[string]map[string]string{},
		manifests: map[ledger.Digest]record.Manifest{}, parts: map[ledger.Digest]ledger.Digest{},
	}
}

// Plan is the trial's plan. A workflow must not change it.
func (w *World) Plan() *record.Plan { return w.plan }

// Spec decodes the kind's part of the plan.
func (w *World) Spec(spec any) error {
	if err := w.decode(w.plan.Spec, spec); err != nil {
		return fmt.Errorf("plan.json: spec: %w", err)
	}
	return nil
}

// Blob returns one of the plan's blobs.
func (w *World) Blob(d ledger.Digest) ([]byte, error) {
	if _, planned := slices.BinarySearch(w.plan.Blobs, d); !planned {
		return nil, fmt.Errorf("plan.json: %.80q is not among its blobs", d)
	}
	return w.trial.Blob(d)
}

// Decode reads one of the plan's blobs that ledger.Encode wrote.
func (w *World) Decode(d ledger.Digest, v any) error {
	data, err := w.Blob(d)
	if err != nil {
		return err
	}
	if err := w.decode(data, v); err != nil {
		return fmt.Errorf("blobs/sha256/%s: %w", d.Encoded(), err)
	}
	return nil
}

func (w *World) decode(data []byte, v any) error {
	if err := ledger.Decode(data, v); err != nil {
		return err
	}
	return w.plan.Version().Check(v)
}

// Do asks for an effect and passes each of its records to visit, which must not
// keep the line. An error must end the workflow. An interrupted effect makes
// the trial incomplete; what a declined or failed one means is the workflow's to say.
func (w *World) Do(e Effect, visit func(line []byte) error) (Outcome, error) {
	request, err := ledger.Encode(e.Request)
	if err != nil {
		return Outcome{}, fmt.Errorf("unit %q: %w", e.Unit, err)
	}
	return w.do(e, request, func(_ *ledger.Unit, line []byte) error { return visit(line) })
}

func (w *World) do(e Effect, request []byte, visit func(unit *ledger.Unit, line []byte) error) (Outcome, error) {
	if w.ask(e.Unit) {
		return Outcome{}, fmt.Errorf("plan.json: it leads to two units named %q", e.Unit)
	}
	unit, err := w.source.Obtain(e, request)
	if err != nil {
		return Outcome{}, err
	}
	if unit != nil && (unit.Owner.Effect != e.Kind || unit.Owner.Request != ledger.Sum(request)) {
		return Outcome{}, requestMismatch(unit, request)
	}
	if unit != nil {
		if err := w.plan.Version().Check([]any{&unit.Owner, unit.Packet}); err != nil {
			return Outcome{}, fmt.Errorf("%s: %w", unit.Path(), err)
		}
	}
	if unit == nil || unit.Packet == nil {
		outcome := Outcome{Interrupted: true, unit: unit}
		w.Unobserved(e.Unit, outcome.Problem())
		return outcome, nil
	}
	outcome := Outcome{Declined: unit.Packet.Declined, Failure: unit.Packet.Failure, ElapsedNS: &unit.Packet.ElapsedNS, unit: unit}
	if unit.Owner.Origin != nil {
		outcome.Adopted = &unit.Owner.Origin.From
	}
	err = unit.Records(func(line []byte) error { return visit(unit, line) })
	return outcome, err
}

// ask notes a unit's name, and reports whether it was asked for before.
func (w *World) ask(unit string) (again bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	again, w.asked[unit] = w.asked[unit], true
	return again
}

func requestMismatch(unit *ledger.Unit, asked []byte) error {
	message := fmt.Sprintf("%s: unit %q was recorded for another request than the plan and the other records give", unit.Path(), unit.Owner.Unit)
	if unit.Packet == nil {
		return errors.New(message)
	}
	recorded, err := unit.Request()
	if err != nil {
		return err
	}
	return fmt.Errorf("%s: %s", message, Difference(recorded, asked, "recorded", "asked"))
}
