package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/slurm"
)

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
	case slices.ContainsFunc(budgetFlags, flags.Changed):
		return errors.New("a budget for model calls is kept by one process, and a cluster's tasks are many; run it here, or give the key a budget")
	case c.tasks < 1:
		return errors.New("--tasks must be at least 1")
	}
	return slurm.Check(c.args)
}

func logsOf(ledgerDir, trial string) string { return filepath.Join(ledgerDir, "logs", trial) }

// afterArrays guards a mode against an array that outlived its custody. To take up its trial would cut off the units that it is running.
func (a *app) afterArrays(mode capture.Mode) capture.Mode {
	return func(ctx context.Context, draft *capture.Draft, workflow replay.Workflow, opts capture.Options) (*replay.Result, error) {
		trials := []string{opts.Trial}
		if opts.ContinueFrom != nil {
			trials = append(trials, opts.ContinueFrom.Trial.Header.Trial)
		}
		for _, trial := range trials {
			if job := slurm.Unfinished(logsOf(a.ledgerDir, trial)); job != nil {
				return nil, fmt.Errorf("the Slurm job %s is still at work on trial %s; repeat the command once it has ended, or end it with `scancel %[1]s`", job.ID, trial)
			}
		}
		return mode(ctx, draft, workflow, opts)
	}
}

// onSlurm returns the Shards of a run: an array of this very program's shard command.
func (a *app) onSlurm(c *clusterFlags, flags *pflag.FlagSet, opts recipes.Options) capture.Shards {
	return func(ctx context.Context, trial string, plan *record.Plan, most int) error {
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
			Tasks: min(c.tasks, (most+jobs-1)/jobs), CPUs: jobs, Args: c.args, Dir: here, Logs: logsOf(ledgerDir, trial),
		}
		for _, runtime := range plan.Runtimes {
			array.GPUs = max(array.GPUs, jobs*int(runtime.GPUs))
			if runtime.Limits.Exclusive {
				array.WholeCores, array.CPUs = true, max(array.CPUs, jobs*int(runtime.Limits.CPUs))
			}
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
