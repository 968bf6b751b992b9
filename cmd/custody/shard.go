package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/custody/custody/recipes"
)

func (a *app) shardCommand() *cobra.Command {
	var f producerFlags
	cmd := &cobra.Command{
		Use:   "shard TRIAL",
		Short: "Perform units of a trial as one task of a cluster job",
		Long: `Perform whichever units of a trial no other shard has begun. Start as many as
you like, on machines that share the ledger. "run --on slurm" does so for you.

A signal ends the shard at once, and its running units stay interrupted.`,
		Example: `  custody plan recipe.toml --trial t1 --shards
  custody shard t1          # in each task of the job
  custody run --trial t1    # after the last: takes in the records and seals`,
		Args: takes(1, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			// A scheduler signals the subjects too, so nothing that is running may be kept.
			ctx, release := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
			defer release()
			opts, err := f.options(a)
			if err != nil {
				return err
			}
			open, err := a.verified(args[0])
			if err != nil {
				return err
			}
			m := &monitor{app: a}
			defer m.close()
			opts.Monitor = m
			executed, err := recipes.RunShard(ctx, open.Result, opts)
			if err != nil {
				return err
			}
			if ctx.Err() != nil {
				a.warn("the shard was signalled; the units that it was running are interrupted")
				return exitIncomplete
			}
			id := open.Trial.Header.Trial
			return a.printEither(map[string]any{"trial": id, "executed_units": executed}, "This shard performed %d units of trial %s.\n", executed, id)
		},
	}
	f.addTransport(cmd.Flags())
	f.addExecution(cmd.Flags())
	f.addSources(cmd.Flags())
	f.addModels(cmd.Flags())
	return cmd
}
