package recipes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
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
	c.under = append(c.under, r)
	defer func() { c.under = c.under[:len(c.under)-1] }()
	p := &planner.Planner{
		Draft: capture.NewDraft(opts.Cache), File: r.file, Dir: r.dir, Builtin: r.builtin, Upstream: c.supply,
		Cache: opts.Cache, Ledger: opts.Ledger.Dir(), Image: opts.Image, Transport: opts.Transport, Fetch: opts.Fetch,
		Sources: lineage.Sources(c.opts.Sources, owner), Earlier: opts.Earlier,
	}
	p.Draft.Tentative = tentative
	err := kinds[r.Kind].plan(ctx, p)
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
	if all.Monitor != nil {
		opts.Monitor = unannounced{all.Monitor}
	}
	return opts
}

// unannounced keeps an upstream trial from being taken for the one that the operator asked for.
type unannounced struct{ capture.Monitor }

func (unannounced) Started(string, bool) {}

// supply is the planner.Upstream of the recipe that is being planned.
func (c *chain) supply(ctx context.Context, from, selected string, add func(*lineage.Selection) error) (*lineage.Selection, error) {
	place, isRecipe, err := c.locate(from)
	if err == nil && isRecipe {
		place, err = c.trialOf(ctx, place)
	}
	if err != nil {
		return nil, err
	}
	selection, err := c.supplier.Supply(place, selected, add)
	if isRecipe && errors.Is(err, lineage.ErrFailedRun) {
		err = fmt.Errorf("%w; mend the recipe, or retry that trial with `custody run --retry` and name the new one in from", err)
	}
	return selection, err
}

// locate finds what a from names. As on the command line, a trial's ID goes before a file of that name.
func (c *chain) locate(from string) (place string, isRecipe bool, _ error) {
	if ledger.CheckName("trial ID", from) == nil {
		if dir, err := c.opts.Ledger.Find(from); dir != "" || err != nil {
			return dir, false, err
		}
	}
	if place = filepath.FromSlash(from); !filepath.IsAbs(place) {
		place = filepath.Join(c.under[len(c.under)-1].dir, place)
	}
	info, err := os.Stat(place)
	if errors.Is(err, fs.ErrNotExist) {
		return "", false, fmt.Errorf("there is no recipe, trial or bundle at %s, and no trial with that ID in %s; a recipe's paths start at its own folder", place, c.opts.Ledger.Dir())
	} else if err != nil {
		return "", false, err
	}
	if _, err := os.Stat(filepath.Join(place, "trial.json")); info.IsDir() && err != nil && !ledger.IsBundle(place) {
		return "", false, fmt.Errorf("%s is a folder, and no trial; name the recipe file in it, or give the folder as the input's path", place)
	}
	return place, !info.IsDir() && !slices.Contains([]string{".custody", ".tar"}, strings.ToLower(filepath.Ext(place))), nil
}

// trialOf returns the folder of the earliest complete trial of a recipe's plan.
func (c *chain) trialOf(ctx context.Context, file string) (string, error) {
	key := identity(file)
	if at := slices.IndexFunc(c.under, func(r *Recipe) bool { return identity(r.file.Name) == key }); at >= 0 {
		var names []string
		for _, r := range c.under[at:] {
			names = append(names, r.file.Name)
		}
		return "", fmt.Errorf("the recipes form a cycle, so none can run first: %s needs %s", strings.Join(names, " needs "), file)
	}
	dir, seen := c.trials[key]
	if !seen {
		var err error
		if dir, err = c.planUpstream(ctx, file); err != nil && !errors.Is(err, planner.ErrUpstreamPending) {
			return "", err
		}
		c.trials[key] = dir
	}
	if dir == "" {
		return "", planner.ErrUpstreamPending
	}
	return dir, nil
}

// identity is the same for all the paths that give one recipe. Its folder counts, since its paths start there.
func identity(file string) string {
	dir, _ := filepath.Abs(filepath.Dir(file)) // the file has been found, so these cannot fail
	dir, _ = filepath.EvalSymlinks(dir)
	return filepath.Join(dir, filepath.Base(file))
}

// planUpstream returns the trial to take, or queues the recipe and returns "".
func (c *chain) planUpstream(ctx context.Context, file string) (string, error) {
	r, err := Load(file)
	if err != nil {
		return "", err
	}
	// Mostly the ledger has a trial, and then nothing needs the recipe's inputs in the cache.
	draft, _, err := c.draft(ctx, r, true)
	if err != nil {
		return "", err
	}
	stage, dir, err := c.choose(draft)
	if err = errors.Join(err, draft.Close()); err != nil {
		return "", err
	}
	if dir != "" {
		c.announce(stage)
		return dir, nil
	}
	draft, warnings, err := c.draft(ctx, r, false)
	if err == nil {
		c.ready = append(c.ready, readyStage{file, draft, warnings})
	}
	return "", err
}

// choose takes the earliest complete trial of the plan, so that running a stage again cannot pick a
// luckier one. With none, dir is "" and the stage is to run: as the earliest open trial, or a new one.
func (c *chain) choose(draft *capture.Draft) (stage Stage, dir string, _ error) {
	plan, err := draft.Encode()
	if err == nil && c.journal == nil {
		c.journal, err = c.opts.Ledger.Journal()
	}
	if err != nil {
		return stage, "", err
	}
	stage = Stage{Recipe: draft.Plan.Recipe, Trial: ledger.NewID(), Runs: true}
	sum := ledger.Sum(plan)
	for _, attempt := range c.journal.Attempts() {
		if attempt.Plan != sum {
			continue
		}
		stage.Others++
		if attempt.Replaced || dir != "" {
			continue
		}
		found, err := c.opts.Ledger.Find(attempt.Trial)
		switch {
		case err != nil:
			return stage, "", err
		case found == "":
		case attempt.Status == ledger.StatusComplete:
			stage.Trial, stage.Runs, stage.Resumed, dir = attempt.Trial, false, false, found
		case attempt.Status == ledger.StatusOpen && !stage.Resumed:
			stage.Trial, stage.Resumed = attempt.Trial, true
		}
	}
	if dir != "" || stage.Resumed {
		stage.Others--
	}
	return stage, dir, nil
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
