package recipes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/planner"
)

// Options are the operator's choices. The zero value runs a new trial in
// ./.custody, in the sandbox, and downloads nothing.
type Options struct {
	capture.Options
	// Cache holds images and staged inputs; see DefaultCache.
	Cache string
	// Image replaces the recipe's image, which makes another plan.
	Image string
	// Sources gives, by input name, host paths to use in place of the recipe's. Pins still bind.
	Sources map[string]string
	// Fetch allows pinned sources to be downloaded.
	Fetch bool
	// Earlier is a sealed trial to reuse. Only the work that differs from its units is run.
	Earlier *replay.Result
	// Mode says how far the trial is taken, and by whom; the default is capture.Run.
	Mode capture.Mode
}

// DefaultCache is $CUSTODY_CACHE, or custody's folder in the user's cache.
func DefaultCache() (string, error) {
	if dir := os.Getenv("CUSTODY_CACHE"); dir != "" {
		return dir, nil
	}
	dir, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("no cache folder (%w); name one with --cache or CUSTODY_CACHE", err)
	}
	return filepath.Join(dir, "custody"), nil
}

func (o Options) withDefaults() (_ Options, err error) {
	if o.Ledger == nil {
		o.Ledger = ledger.At(".custody")
	}
	if o.Mode == nil {
		o.Mode = capture.Run
	}
	if o.Cache == "" {
		if o.Cache, err = DefaultCache(); err != nil {
			return o, err
		}
	}
	if o.Trial != "" {
		if err := ledger.CheckName("trial ID", o.Trial); err != nil {
			return o, err
		}
	}
	o.Cache, err = filepath.Abs(o.Cache)
	return o, err
}

// Run plans the recipe, and begins or resumes a trial of that plan. Failed
// assertions are results, not errors; so is a trial that ends incomplete.
func (r *Recipe) Run(ctx context.Context, opts Options) (*replay.Result, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	draft := capture.NewDraft(opts.Cache)
	defer draft.Close()
	p := &planner.Planner{
		Draft: draft, File: r.file, Dir: r.dir, Builtin: r.builtin,
		Cache: opts.Cache, Ledger: opts.Ledger.Dir(), Image: opts.Image, Transport: opts.Transport, Sources: opts.Sources, Fetch: opts.Fetch, Earlier: opts.Earlier,
	}
	if err := kinds[r.Kind].plan(ctx, p); err != nil {
		return nil, err
	}
	if opts.Earlier != nil {
		if err := reuse(draft, opts.Earlier); err != nil {
			return nil, err
		}
	}
	if unused, possible := p.UnusedSource(); unused != "" {
		return nil, fmt.Errorf("--source %s: recipe %s has no such input; it has [%s]", unused, r.Name, strings.Join(possible, ", "))
	}
	if !draft.Plan.CallsModels && (opts.Models.Named() || opts.ModelReplay != nil) {
		p.Warnings = append(p.Warnings, "no role has model = true, so nothing is given the model that you named")
	}
	if opts.Monitor != nil {
		for _, warning := range p.Warnings {
			opts.Monitor.Warn(warning)
		}
	}
	return opts.Mode(ctx, draft, oracle.Workflow, opts.Options)
}

// Rerun begins or resumes a trial of a verified trial's plan, without its recipe.
// For an audit there is audit.Rerun.
func Rerun(ctx context.Context, from *replay.Result, opts Options) (*replay.Result, error) {
	if err := requireRecipe(from); err != nil {
		return nil, err
	}
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	if opts.Image != "" {
		return nil, errors.New("--image makes another plan, so it needs the recipe")
	}
	draft, err := Redraft(from, opts.Cache, opts.Sources)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	return opts.Mode(ctx, draft, oracle.Workflow, opts.Options)
}
