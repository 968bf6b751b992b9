package main

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/reuse"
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

func (a *app) planCommand() *cobra.Command {
	var f recipeFlags
	var shards bool
	var timeout string
	cmd := &cobra.Command{
		Use:   "plan RECIPE",
		Short: "Record a recipe's plan as an open trial, and run nothing",
		Long: `Check a recipe, hash its inputs and record the plan as an open trial. Nothing runs.
To pre-register the plan, sign the trial before you run it.`,
		Example: "  custody plan recipe.toml --trial t1\n  custody run --trial t1\n  custody plan recipe.toml --reuse t1",
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.checkReuse(cmd, args, &timeout); err != nil {
				return err
			}
			if timeout != "" {
				return usageError(cmd, errors.New("--timeout goes with --retry; a recipe states its own"))
			}
			recipe, err := f.load(cmd, args)
			if err != nil {
				return err
			}
			result, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
				opts.Mode = capture.Plan
				if shards {
					opts.Mode = capture.Admit
				}
				return f.run(ctx, a, recipe, opts)
			})
			if err != nil {
				return err
			}
			account, err := reuse.Explain(result)
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(reusedSummary{summarize(result), account})
			}
			a.printReuse(account, result.Trial.Receipt != nil)
			a.printIdentity(result)
			if id := result.Trial.Header.Trial; result.Trial.Receipt != nil {
				a.printf("\nThis trial has run already. To plan another, choose another --trial.\n")
			} else if shards {
				a.printf("\nNothing was run. Start `custody shard %s` in each task, and after the last: custody run --trial %[1]s\n", id)
			} else {
				a.printf("\nNothing was run. To run this plan: custody run --trial %s\n", id)
			}
			return nil
		},
	}
	f.add(cmd.Flags())
	cmd.Flags().StringVar(&timeout, "timeout", "", "with --retry, the `TIME` that each run may take")
	cmd.Flags().BoolVar(&shards, "shards", false, "leave the trial open to \"custody shard\", for any scheduler to start")
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	var f recipeFlags
	var cluster clusterFlags
	oneOff := recipes.OneOff{Dir: "."}
	cmd := &cobra.Command{
		Use:   "run [flags] RECIPE | -- COMMAND...",
		Short: "Run a recipe or a command as a trial, or resume one",
		Long: `Run a recipe file, or a built-in recipe by name, and seal the trial.

An open trial resumes. A finished one is verified, and nothing executes. The
recipe may be left out with --continue-from, or with the --trial of one that has begun.

After --, a command needs no recipe. It runs once, in a copy of this folder, with
the programs in /usr and without your network, environment or standard input.
What it prints is shown as it comes, and the files that it writes are kept for "custody replay".`,
		Example: `  custody run checked-add
  custody run juliet-uint32-add-v1 --trial t1 --image gcc --source juliet=$JULIET_DIR
  custody run recipe.toml --reuse t1 --trial t2
  custody run --retry t2 --status timeout --timeout 10m
  custody run --continue-from t1 --trial t2
  custody run recipe.toml --on slurm --tasks 50 --slurm-arg=--partition=short
  custody run --output result.csv -- python3 analyse.py`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if err := errors.Join(cluster.check(cmd.Flags()), checkBudgets(cmd.Flags())); err != nil {
				return err
			}
			if err := f.checkReuse(cmd, args, &oneOff.Timeout); err != nil {
				return err
			}
			var recipe *recipes.Recipe
			switch dash := cmd.ArgsLenAtDash(); {
			case dash > 0 || dash == len(args):
				err = usageError(cmd, errors.New("give either a recipe, or -- and a command"))
			case dash == 0:
				oneOff.Argv, oneOff.Secrets = args, f.secrets
				recipe, err = a.oneOffRecipe(oneOff, f.image)
			case slices.ContainsFunc(oneOffFlags, func(name string) bool { return cmd.Flags().Changed(name) && (name != "timeout" || f.retry == "") }):
				err = usageError(cmd, errors.New("--"+strings.Join(oneOffFlags, ", --")+" go with -- COMMAND; a recipe states its own"))
			case len(args) == 1 && f.secrets != nil:
				err = usageError(cmd, errors.New("a recipe names its own secrets, in [runtime]; leave --secret out"))
			case len(args) > 1:
				err = usageError(cmd, errors.New("give one recipe, or put -- before a command"))
			default:
				recipe, err = f.load(cmd, args)
			}
			if err != nil {
				return err
			}
			live, watched := a.newLiveOutput(), oneOff.Argv != nil && !a.json
			result, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
				if watched {
					opts.Live, opts.Monitor = live.show, withoutProgress{opts.Monitor}
					defer live.end()
				}
				if cluster.on == "slurm" {
					opts.Mode = capture.Delegate(a.onSlurm(&cluster, cmd.Flags(), opts))
					opts.UpstreamMode = opts.Mode
				}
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
		},
	}
	flags := cmd.Flags()
	f.add(flags)
	f.addExecution(flags)
	f.addModels(flags)
	addBudgetFlags(flags, &f.budget)
	cluster.add(flags)
	flags.StringArrayVar(&oneOff.Outputs, "output", nil, "fail unless the command writes this `FILE`, folder or glob")
	flags.StringArrayVar(&oneOff.Exclude, "exclude", nil, "leave the files that match `GLOB` out of the command's folder; one with no slash matches at any depth")
	flags.StringArrayVar(&oneOff.AllowSecrets, "allow-secret", nil, "give the command this `FILE` of secrets, such as .env, which is otherwise left out")
	flags.StringVar(&oneOff.Timeout, "timeout", "", "the `TIME` that the command may take (default 24h) or, with --retry, each run")
	flags.StringArrayVar(&oneOff.Mounts, "mount", nil, "pin the installation at `PATH`, such as a conda environment, and show it there with its bin first on the PATH")
	flags.IntVar(&oneOff.GPUs, "gpus", 0, "give the command `N` GPUs")
	flags.StringVar(&oneOff.Memory, "memory", "", "the `SIZE` of memory that the command may use (default 8GiB)")
	flags.StringVar(&oneOff.Scratch, "scratch", "", "the `SIZE` of the folder's copy and all that the command writes (default 4GiB)")
	return cmd
}
