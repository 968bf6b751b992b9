package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/slurm"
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
			if a.json {
				return a.printJSON(map[string]any{"trial": open.Trial.Header.Trial, "executed_units": executed})
			}
			a.printf("This shard performed %d units of trial %s.\n", executed, open.Trial.Header.Trial)
			return nil
		},
	}
	f.addTransport(cmd.Flags())
	f.addExecution(cmd.Flags())
	f.addSources(cmd.Flags())
	f.addModels(cmd.Flags())
	return cmd
}

// clusterFlags say where a run's units are performed.
type clusterFlags struct {
	on    string
	tasks int
	args  []string
}

func (c *clusterFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&c.on, "on", "local", "`WHERE` units run: local, or slurm as a job array over a shared ledger")
	flags.IntVar(&c.tasks, "tasks", 16, "submit at most `N` Slurm tasks, each running --jobs units at once (there, 1 by default)")
	flags.StringArrayVar(&c.args, "slurm-arg", nil, "pass `OPTION` to sbatch, as in --slurm-arg=--time=2:00:00")
}

func (c *clusterFlags) check(flags *pflag.FlagSet) error {
	switch {
	case c.on != "local" && c.on != "slurm":
		return fmt.Errorf("unknown --on %q: choose local or slurm; for other schedulers, see `custody shard --help`", c.on)
	case c.on == "local" && (flags.Changed("tasks") || flags.Changed("slurm-arg")):
		return errors.New("--tasks and --slurm-arg need --on slurm")
	case c.on == "local":
		return nil
	case c.tasks < 1:
		return errors.New("--tasks must be at least 1")
	}
	return slurm.Check(c.args)
}

// onSlurm returns the Shards of a run: an array of this very program's shard command.
func (a *app) onSlurm(c *clusterFlags, flags *pflag.FlagSet, opts recipes.Options) func(context.Context, string, int) error {
	return func(ctx context.Context, trial string, most int) error {
		program, errProgram := os.Executable()
		here, errHere := os.Getwd()
		ledgerDir, errLedger := filepath.Abs(a.ledgerDir)
		if err := errors.Join(errProgram, errHere, errLedger); err != nil {
			return err
		}
		jobs := min(cmp.Or(opts.Jobs, 1), most)
		command := []string{program, "shard", "--quiet", "--ledger=" + ledgerDir, "--cache=" + opts.Cache, "--jobs=" + strconv.Itoa(jobs)}
		array := slurm.Array{
			Name: "custody-" + trial, Command: append(append(command, a.shardFlags(flags)...), trial),
			Tasks: min(c.tasks, (most+jobs-1)/jobs), CPUs: jobs, Args: c.args, Dir: here, Logs: filepath.Join(ledgerDir, "logs", trial),
		}
		job, err := array.Submit()
		if err != nil {
			return fmt.Errorf("%w\nthe trial is open: repeat the command with --trial %s", err, trial)
		}
		a.say("submitted Slurm job %s, an array of %d; its logs are in %s", job.ID, array.Tasks, array.Logs)
		err = job.Wait(ctx, opts.Stop)
		complaints := job.Complaints()
		for _, line := range complaints[:min(len(complaints), 3)] {
			a.warn(line)
		}
		return err
	}
}

// shardFlags repeats those of a run's flags that a shard takes too. Inputs are in the cache by then.
func (a *app) shardFlags(run *pflag.FlagSet) (args []string) {
	own := a.shardCommand().Flags()
	run.Visit(func(flag *pflag.Flag) {
		if own.Lookup(flag.Name) == nil || flag.Name == "jobs" || flag.Name == "source" {
			return
		}
		values := []string{flag.Value.String()}
		if list, isList := flag.Value.(pflag.SliceValue); isList {
			values = list.GetSlice()
		}
		for _, value := range values {
			args = append(args, "--"+flag.Name+"="+value)
		}
	})
	return args
}
