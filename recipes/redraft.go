package recipes

import (
	"errors"
	"fmt"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
)

// takeUp redrafts a trial's plan, and completes the options. It refuses a plan that no recipe
// made: only its own commands perform its effects, and mask what its tools print.
func (o *Options) takeUp(from *replay.Result) (_ *capture.Draft, err error) {
	switch id, kind := from.Trial.Header.Trial, KindOf(from.Plan); {
	case kind.Resume != "":
		return nil, fmt.Errorf("trial %s is an %s; go on with %s", id, from.Plan.Kind, fmt.Sprintf(kind.Resume, id))
	case kind.plan == nil:
		return nil, fmt.Errorf("trial %s is an %s, and has no recipe; repeat the command that began it", id, from.Plan.Kind)
	case o.Image != "":
		return nil, errors.New("--image makes another plan, so it needs the recipe")
	}
	if *o, err = o.withDefaults(); err != nil {
		return nil, err
	}
	return o.redraft(from)
}

// Restage stages a plan's inputs from sources as its recipe took them, such as Juliet's ZIP.
func Restage(from *replay.Result, cache string, sources map[string]string) error {
	if restage := KindOf(from.Plan).restage; restage != nil {
		return restage(from, cache, sources)
	}
	return nil
}

// Redraft is capture.Redraft after Restage.
func Redraft(from *replay.Result, cache string, sources map[string]string) (*capture.Draft, error) {
	if err := Restage(from, cache, sources); err != nil {
		return nil, err
	}
	return capture.Redraft(from, cache, sources)
}

// redraft is Redraft that first gives the cache back the inputs that came from trials in the ledger.
func (o Options) redraft(from *replay.Result) (*capture.Draft, error) {
	supplier := lineage.NewSupplier(oracle.Workflow, o.Ledger, o.Cache)
	stage := func(s *lineage.Selection) error { return capture.Stage(s.Manifest, o.Cache, nil) }
	for name, ref := range from.Trial.Header.Upstream {
		place, err := lineage.Locate(o.Ledger, ref)
		if place != "" && err == nil {
			_, err = supplier.Supply(place, from.Plan.Inputs[name].From.Select, stage)
		}
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", name, err)
		}
	}
	return Redraft(from, o.Cache, o.Sources)
}
