package recipes

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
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
	// An upstream recipe's input is named RECIPE/INPUT.
	Sources map[string]string
	// Fetch allows pinned sources to be downloaded.
	Fetch bool
	// Earlier is a sealed trial to reuse. Only the work that differs from its units is run.
	Earlier *replay.Result
	// Mode says how far the trial is taken, and by whom; the default is capture.Run.
	Mode capture.Mode
	// UpstreamMode runs the recipes that inputs come from. It is capture.Run if Mode is unset too; otherwise, unset, none may run.
	UpstreamMode capture.Mode
	// OnStage, if set, hears of each of those recipes.
	OnStage func(Stage)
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
	if o.Mode == nil && o.UpstreamMode == nil {
		o.UpstreamMode = capture.Run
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

func (o Options) warn(warnings []string) {
	if o.Monitor != nil {
		for _, warning := range warnings {
			o.Monitor.Warn(warning)
		}
	}
}

// Run plans the recipe, and begins or resumes a trial of that plan. The recipes that its inputs
// come from run first, unless the ledger has complete trials of their plans. Failed
// assertions are results, not errors; so is a trial that ends incomplete.
func (r *Recipe) Run(ctx context.Context, opts Options) (*replay.Result, error) {
	opts, err := opts.withDefaults()
	if err != nil {
		return nil, err
	}
	draft, warnings, err := newChain(opts).plan(ctx, r)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	if opts.Earlier != nil {
		if err := reuse(draft, opts.Earlier); err != nil {
			return nil, err
		}
	}
	if !draft.Plan.CallsModels && draft.Upstream == nil && (opts.Models.Serves() || opts.ModelReplay != nil) {
		warnings = append(warnings, "no role has model = true, so nothing is given the model that you named")
	}
	opts.warn(warnings)
	return opts.Mode(ctx, draft, oracle.Workflow, opts.Options)
}

// Rerun begins or resumes a trial of a verified trial's plan, without its recipe.
// For an audit there is audit.Rerun.
func Rerun(ctx context.Context, from *replay.Result, opts Options) (*replay.Result, error) {
	draft, err := opts.takeUp(from)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	return opts.Mode(ctx, draft, oracle.Workflow, opts.Options)
}

// RunShard performs units of an open trial that admits shards, until none is
// left to begin. It returns how many it began.
func RunShard(ctx context.Context, open *replay.Result, opts Options) (int, error) {
	opts.Trial = open.Trial.Header.Trial
	draft, err := opts.takeUp(open)
	if err != nil {
		return 0, err
	}
	defer draft.Close()
	return capture.RunShard(ctx, draft, oracle.Workflow, opts.Options)
}
