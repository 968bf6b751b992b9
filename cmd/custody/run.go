package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes"
)

// recipeFlags are the flags of plan and run.
type recipeFlags struct {
	producerFlags
	image string
	fetch bool
}

func (f *recipeFlags) add(flags *pflag.FlagSet) {
	f.addTrial(flags)
	f.addSources(flags)
	flags.StringVar(&f.image, "image", "", "run on `REF` instead of the recipe's image, which makes another plan: an imported name, name@sha256:..., or host")
	flags.BoolVar(&f.fetch, "fetch", false, "download pinned sources that the cache lacks")
}

func (f *recipeFlags) run(ctx context.Context, ref string, opts recipes.Options) (*capture.Result, error) {
	recipe, err := recipes.Load(ref)
	if err != nil {
		return nil, err
	}
	opts.Image, opts.Fetch = f.image, f.fetch
	return recipe.Run(ctx, opts)
}

func (a *app) planCommand() *cobra.Command {
	var f recipeFlags
	cmd := &cobra.Command{
		Use:     "plan RECIPE",
		Short:   "Record a recipe's plan as an open trial, and run nothing",
		Example: "  custody plan recipe.toml --trial t1\n  custody run --trial t1",
		Args:    takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			result, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (*capture.Result, error) {
				opts.PlanOnly = true
				return f.run(ctx, args[0], opts)
			})
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(summarize(result))
			}
			a.printIdentity(result)
			a.printf("\nNothing was run. To run this plan: custody run --trial %s\n", result.Trial.Header.Trial)
			return nil
		},
	}
	f.add(cmd.Flags())
	return cmd
}

func (a *app) runCommand() *cobra.Command {
	var f recipeFlags
	cmd := &cobra.Command{
		Use:   "run RECIPE",
		Short: "Run a recipe as a trial, or resume one",
		Long: `Run a recipe file, or a built-in recipe by name, and seal the trial.

An open trial resumes. A finished one is verified, and nothing executes. The
recipe may be left out with --continue-from, or with the --trial of one that has begun.`,
		Example: `  custody run checked-add
  custody run juliet-uint32-add-v1 --trial t1 --image gcc --source juliet=$JULIET_DIR
  custody run --continue-from t1 --trial t2`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 && f.trial == "" && f.continueFrom == "" {
				return usageError(cmd, errors.New("name a recipe; `custody recipes` lists the built-in ones"))
			}
			result, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (*capture.Result, error) {
				if len(args) == 1 {
					return f.run(ctx, args[0], opts)
				}
				opts.Image = f.image
				if opts.ContinueFrom != nil {
					return recipes.Rerun(ctx, opts.ContinueFrom, opts)
				}
				begun, err := a.verified(f.trial)
				if err != nil {
					return nil, err
				}
				return recipes.Rerun(ctx, begun.Result, opts)
			})
			if err != nil {
				return err
			}
			return a.printResult(result)
		},
	}
	f.add(cmd.Flags())
	f.addExecution(cmd.Flags())
	f.addContinue(cmd.Flags())
	f.addModels(cmd.Flags())
	return cmd
}
