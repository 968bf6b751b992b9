package recipes

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/attempts"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/recipes/internal/planner"
)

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
	place = filepath.FromSlash(from)
	if !filepath.IsAbs(place) {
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
	stage = Stage{Recipe: draft.Plan.Recipe, Trial: store.NewID(), Runs: true}
	sum := ledger.Sum(plan)
	for _, attempt := range attempts.In(c.journal) {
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
