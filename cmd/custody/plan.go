package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/reuse"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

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
