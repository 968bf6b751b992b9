package recipes

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/userfile"
)

// Revision is how a reproduction departs from the plan that it repeats.
type Revision struct {
	// Cases, unless nil, are the only ones to run.
	Cases []string
	// Replaced names the inputs whose sources need not be the files that the plan pinned.
	Replaced []string
	// Trimmed gives, by input, the only part of it that units see. The cache must hold those files.
	Trimmed map[string]record.Manifest
	// Unstaged is for a draft that will not run, and so needs none of its inputs.
	Unstaged bool
}

// Cases lists, in the plan's order, the names among which a Revision may choose.
func Cases(from *replay.Result) ([]string, error) {
	list := KindOf(from.Plan).cases
	if list == nil {
		return nil, fmt.Errorf("trial %s is an %s, which has no cases to choose among", from.Trial.Header.Trial, from.Plan.Kind)
	}
	return list(from)
}

// Revise is Redraft with a revision. It returns what the operator should be warned of.
func Revise(from *replay.Result, opts Options, r Revision) (_ *capture.Draft, warnings []string, err error) {
	opts, err = opts.withDefaults()
	if err != nil {
		return nil, nil, err
	}
	pinned, unstaged := maps.Clone(opts.Sources), slices.AppendSeq(slices.Clone(r.Replaced), maps.Keys(r.Trimmed))
	if r.Unstaged {
		unstaged = slices.Collect(maps.Keys(from.Plan.Inputs))
	}
	maps.DeleteFunc(pinned, func(name, _ string) bool {
		return slices.Contains(unstaged, name) && from.Plan.Inputs[name].Manifest != ""
	})
	if err := Restage(from, opts.Cache, pinned); err != nil {
		return nil, nil, err
	}
	draft, err := capture.Redraft(from, opts.Cache, pinned, unstaged...)
	if err != nil {
		return nil, nil, err
	}
	p := &planner.Planner{Draft: draft, Cache: opts.Cache, Ledger: opts.Ledger.Dir(), Transport: opts.Transport, Sources: opts.Sources}
	p.File = userfile.TOML{Name: "--allow-changed", Generated: true}
	if err := checkSources(draft, KindOf(from.Plan), opts.Cache, pinned); err != nil {
		return nil, nil, errors.Join(err, draft.Close())
	}
	if err := r.apply(p, KindOf(from.Plan)); err != nil {
		return nil, nil, errors.Join(err, draft.Close())
	}
	return draft, p.Warnings, nil
}

// checkSources refuses a copy that differs, also where the cache has the plan's files: the operator would believe that theirs ran.
func checkSources(draft *capture.Draft, kind Kind, cache string, sources map[string]string) error {
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if name == kind.restaged || sources[name] == "" {
			continue
		}
		manifest, err := draft.Manifest(name)
		if err != nil {
			return err
		}
		if err := capture.CheckSource(manifest, cache, sources[name]); err != nil {
			return &capture.InputError{Name: name, Err: err}
		}
	}
	return nil
}

func (r Revision) apply(p *planner.Planner, kind Kind) error {
	for _, name := range slices.Sorted(maps.Keys(r.Trimmed)) {
		if slices.Contains(r.Replaced, name) {
			continue
		}
		if err := p.Draft.AddStaged(name, r.Trimmed[name], p.Draft.Plan.Inputs[name]); err != nil {
			return err
		}
	}
	if r.Cases == nil && len(r.Replaced) == 0 {
		return nil
	}
	revision := &planner.Revision{Planner: p, Replaced: slices.Compact(slices.Sorted(slices.Values(r.Replaced))), Written: writtenInputs(p.Draft)}
	if r.Cases != nil {
		revision.Cases = map[string]bool{}
		for _, name := range r.Cases {
			revision.Cases[name] = true
		}
	}
	if err := revision.Begin(); err != nil {
		return err
	}
	return kind.revise(revision)
}

// writtenInputs reads the [inputs] of the recipe that the trial keeps. Without one, nothing is known of them.
func writtenInputs(draft *capture.Draft) map[string]planner.Input {
	var recipe struct {
		Inputs map[string]planner.Input `toml:"inputs"`
	}
	_ = userfile.TOML{Text: draft.Beside[beside.RecipeFile]}.Peek(&recipe)
	return recipe.Inputs
}
