package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

// recipeFlags are the flags of plan and run.
type recipeFlags struct {
	producerFlags
	reuseFlags
	image string
	fetch bool
}

func (f *recipeFlags) add(flags *pflag.FlagSet) {
	f.addTrial(flags)
	f.addSources(flags)
	f.addContinue(flags)
	f.addSecrets(flags)
	f.addReuse(flags)
	flags.StringVar(&f.image, "image", "", "run on `REF` instead of the recipe's image, which makes another plan: an imported name, name@sha256:..., a SIF file, or host")
	flags.BoolVar(&f.fetch, "fetch", false, "download pinned sources that the cache lacks")
}

// load returns the recipe that args name, or nil where the flags name a trial whose plan serves.
func (f *recipeFlags) load(cmd *cobra.Command, args []string) (*recipes.Recipe, error) {
	if err := takes(0, 1)(cmd, args); err != nil {
		return nil, err
	}
	if len(args) == 1 {
		return recipes.Load(args[0])
	}
	if f.trial == "" && f.continueFrom == "" && f.retry == "" {
		return nil, usageError(cmd, errors.New("name a recipe; `custody recipes` lists the built-in ones"))
	}
	return nil, nil
}

func (f *recipeFlags) run(ctx context.Context, a *app, recipe *recipes.Recipe, opts recipes.Options) (*replay.Result, error) {
	opts.Image, opts.Fetch = f.image, f.fetch
	earlier, err := f.earlier(a)
	if err != nil {
		return nil, err
	}
	if f.retry != "" {
		return recipes.Retry(ctx, earlier, f.again, opts)
	}
	if recipe != nil {
		opts.Earlier = earlier
		return recipe.Run(ctx, opts)
	}
	if opts.ContinueFrom != nil {
		return recipes.Rerun(ctx, opts.ContinueFrom, opts)
	}
	begun, err := a.verified(f.trial)
	if err != nil {
		return nil, err
	}
	return recipes.Rerun(ctx, begun.Result, opts)
}

// runFlags adds those that only run takes.
type runFlags struct {
	recipeFlags
	cluster clusterFlags
	oneOff  recipes.OneOff
}

func (a *app) runCommand() *cobra.Command {
	f := runFlags{oneOff: recipes.OneOff{Dir: "."}}
	cmd := &cobra.Command{
		Use:   "run [flags] RECIPE | -- COMMAND...",
		Short: "Run a recipe or a command as a trial, or resume one",
		Long: `Run a recipe file, or a built-in recipe by name, and seal the trial.

An open trial resumes. A finished one is verified, and nothing executes. The
recipe may be left out with --continue-from, or with the --trial of one that has begun.

After --, a command needs no recipe. It runs once, in a copy of this folder, with
your shell's programs and without your network, environment or standard input.
What it prints is shown as it comes, and the files that it writes are kept for "custody replay".`,
		Example: `  custody run checked-add
  custody run juliet-uint32-add-v1 --trial t1 --image gcc --source juliet=$JULIET_DIR
  custody run recipe.toml --reuse t1 --trial t2
  custody run --retry t2 --status timeout --timeout 10m
  custody run --continue-from t1 --trial t2
  custody run recipe.toml --on slurm --tasks 50 --slurm-arg=--partition=short
  custody run --output result.csv -- python3 analyse.py`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.run(cmd, args, &f) },
	}
	flags := cmd.Flags()
	f.add(flags)
	f.addExecution(flags)
	f.addModels(flags)
	addBudgetFlags(flags, &f.budget)
	f.cluster.add(flags)
	addOneOffFlags(flags, &f.oneOff)
	return cmd
}

func (a *app) run(cmd *cobra.Command, args []string, f *runFlags) error {
	if err := errors.Join(f.cluster.check(cmd.Flags()), checkBudgets(cmd.Flags())); err != nil {
		return err
	}
	if err := f.checkReuse(cmd, args, &f.oneOff.Timeout); err != nil {
		return err
	}
	recipe, err := a.recipeToRun(cmd, args, f)
	if err != nil {
		return err
	}
	live := a.newLiveOutput()
	watched := f.oneOff.Argv != nil && !a.json
	result, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
		if watched {
			opts.Live, opts.Monitor = live.show, withoutProgress{opts.Monitor}
			defer live.end()
		}
		mode := capture.Mode(capture.Run)
		if f.cluster.on == "slurm" {
			mode = capture.Delegate(a.onSlurm(&f.cluster, cmd.Flags(), opts))
		}
		opts.Mode, opts.UpstreamMode = a.afterArrays(mode), a.afterArrays(mode)
		return f.run(ctx, a, recipe, opts)
	})
	if err == nil && watched {
		err = a.printOutcome(result, live)
	}
	if err != nil {
		return err
	}
	if statusCode(result) == nil {
		a.warnOfMetrics(result.Summary.Metrics)
	}
	return a.printResult(result)
}

// recipeToRun is load, but makes a recipe of a command that follows --.
func (a *app) recipeToRun(cmd *cobra.Command, args []string, f *runFlags) (*recipes.Recipe, error) {
	needsCommand := func(flag string) bool {
		forRetry := flag == "timeout" && f.retry != ""
		return cmd.Flags().Changed(flag) && !forRetry
	}
	switch dash := cmd.ArgsLenAtDash(); {
	case dash > 0 || dash == len(args):
		return nil, usageError(cmd, errors.New("give either a recipe, or -- and a command"))
	case dash == 0:
		f.oneOff.Argv, f.oneOff.Secrets = args, f.secrets
		return a.oneOffRecipe(f.oneOff)
	case slices.ContainsFunc(oneOffFlags, needsCommand):
		return nil, usageError(cmd, errors.New("--"+strings.Join(oneOffFlags, ", --")+" go with -- COMMAND; a recipe states its own"))
	case len(args) == 1 && f.secrets != nil:
		return nil, usageError(cmd, errors.New("a recipe names its own secrets, in [runtime]; leave --secret out"))
	case len(args) > 1:
		return nil, usageError(cmd, errors.New("give one recipe, or put -- before a command"))
	}
	return f.load(cmd, args)
}
