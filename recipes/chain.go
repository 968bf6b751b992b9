package recipes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/recipes/internal/planner"
)

// Stage tells of an upstream recipe's trial, as it is about to run or is taken from the ledger.
type Stage struct {
	Recipe, Trial string
	// Runs is false for a trial that was complete already. Resumed is true for one that was open.
	Runs, Resumed bool
	// Others counts the ledger's other trials of the same plan.
	Others int
}

// chain plans a recipe together with those that its inputs name.
//
// Planning runs nothing: it goes through all the recipes, and queues those that could run
// next. So whatever can be found wrong beforehand is, wherever in the chain it lies.
type chain struct {
	opts     Options
	supplier *lineage.Supplier
	journal  *ledger.Journal
	// under holds the recipes that are being planned, the last stage first.
	under []*Recipe
	// trials holds, by a recipe's file, the folder of its complete trial; or "" while it is pending.
	trials map[string]string
	ready  []readyStage
	// usedSources holds the names of opts.Sources that some recipe could take.
	usedSources []string
}

type readyStage struct {
	file     string
	draft    *capture.Draft
	warnings []string
}

func newChain(opts Options) *chain {
	return &chain{opts: opts, supplier: lineage.NewSupplier(oracle.Workflow, opts.Ledger, opts.Cache), trials: map[string]string{}}
}

// plan runs the upstream recipes that need it, and returns the last stage's draft.
func (c *chain) plan(ctx context.Context, last *Recipe) (_ *capture.Draft, warnings []string, _ error) {
	defer c.forgetPending()
	for {
		draft, warnings, err := c.draft(ctx, last, false)
		if err != nil && !errors.Is(err, planner.ErrUpstreamPending) {
			return nil, nil, err
		}
		if unused := c.checkSources(last); unused != nil {
			if draft != nil {
				draft.Close()
			}
			return nil, nil, unused
		}
		if err == nil {
			return draft, warnings, nil
		}
		if c.opts.UpstreamMode == nil {
			return nil, nil, fmt.Errorf("%s rests on %s, of whose plan the ledger has no complete trial, and planning runs nothing; first: custody run %[2]s", last.file.Name, c.ready[0].file)
		}
		for _, stage := range c.ready {
			if err := c.run(ctx, stage); err != nil {
				return nil, nil, fmt.Errorf("%s, on which %s rests: %w", stage.file, last.file.Name, err)
			}
		}
		c.forgetPending()
	}
}

func (c *chain) forgetPending() {
	for _, stage := range c.ready {
		stage.draft.Close()
	}
	maps.DeleteFunc(c.trials, func(_, dir string) bool { return dir == "" })
	c.ready, c.journal = nil, nil
}

func (c *chain) checkSources(last *Recipe) error {
	for _, name := range slices.Sorted(maps.Keys(c.opts.Sources)) {
		if !slices.Contains(c.usedSources, name) {
			possible := slices.Compact(slices.Sorted(slices.Values(c.usedSources)))
			return fmt.Errorf("--source %s: recipe %s has no such input; it has [%s]", name, last.Name, strings.Join(possible, ", "))
		}
	}
	return nil
}

// draft plans one recipe.
func (c *chain) draft(ctx context.Context, r *Recipe, tentative bool) (_ *capture.Draft, warnings []string, _ error) {
	opts, owner := c.opts, ""
	if len(c.under) > 0 {
		opts, owner = c.upstreamOptions(), r.Name
	}
	p := &planner.Planner{
		Draft: capture.NewDraft(opts.Cache), File: r.file, Dir: r.dir, Builtin: r.builtin, Upstream: c.supply,
		Cache: opts.Cache, Ledger: opts.Ledger.Dir(), Image: opts.Image, Transport: opts.Transport, Fetch: opts.Fetch,
		Sources: lineage.Sources(c.opts.Sources, owner), Earlier: opts.Earlier,
	}
	p.Draft.Tentative = tentative
	c.under = append(c.under, r)
	err := kinds[r.Kind].plan(ctx, p)
	c.under = c.under[:len(c.under)-1]
	if r.oneOff != nil {
		if command, changed := r.oneOff.withPrograms(p.Meant); changed {
			p.Draft.Close()
			if r, err = command.Recipe(); err != nil {
				return nil, nil, err
			}
			return c.draft(ctx, r, tentative)
		}
	}
	if err == nil {
		err = p.Draft.PinLibraries()
	}
	if err == nil && !tentative {
		err = r.keep(p)
	}
	for _, name := range p.PossibleSources() {
		c.usedSources = append(c.usedSources, path.Join(owner, name))
	}
	if err != nil {
		p.Draft.Close()
		return nil, nil, err
	}
	return p.Draft, p.Warnings, nil
}

// upstreamOptions keeps the choices that say where and how things run. The others are about the last stage's trial.
func (c *chain) upstreamOptions() Options {
	all := c.opts
	opts := Options{Cache: all.Cache, Image: all.Image, Fetch: all.Fetch}
	opts.Ledger, opts.Transport, opts.Jobs, opts.Models, opts.Stop = all.Ledger, all.Transport, all.Jobs, all.Models, all.Stop
	opts.Meter = all.Meter
	if all.Monitor != nil {
		opts.Monitor = capture.Unannounced{Monitor: all.Monitor}
	}
	return opts
}

func (c *chain) announce(stage Stage) {
	if c.opts.OnStage != nil {
		c.opts.OnStage(stage)
	}
}

func (c *chain) run(ctx context.Context, stage readyStage) error {
	// Two recipe files may give one plan, and the other may just have run.
	c.journal = nil
	chosen, dir, err := c.choose(stage.draft)
	if dir != "" || err != nil {
		return err
	}
	c.announce(chosen)
	opts := c.upstreamOptions()
	opts.Trial = chosen.Trial
	opts.warn(stage.warnings)
	result, err := c.opts.UpstreamMode(ctx, stage.draft, oracle.Workflow, opts.Options)
	if err != nil {
		return err
	}
	if status := result.Trial.Status(); status != ledger.StatusComplete {
		return &lineage.IncompleteError{Trial: chosen.Trial, Status: status}
	}
	c.trials[identity(stage.file)] = result.Dir
	return nil
}
