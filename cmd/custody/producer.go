package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/model"
)

var transports = []string{"sandbox", "docker", "podman", "apptainer", "process"}

// producerFlags are the flags of every command that records a trial.
type producerFlags struct {
	secrets []string

	trial, transport, continueFrom string
	jobs                           int
	sources                        []string
	models                         model.Settings
	modelReplay                    string
	budget                         model.Budget
}

func (f *producerFlags) addTrial(flags *pflag.FlagSet) {
	flags.StringVar(&f.trial, "trial", "", "the `ID` of the trial to begin or resume (default: a new one)")
	f.addTransport(flags)
}

func (f *producerFlags) addTransport(flags *pflag.FlagSet) {
	flags.StringVar(&f.transport, "transport", "sandbox", "`T` runs the containers: "+strings.Join(transports, ", ")+" (which isolates nothing)")
}

func (f *producerFlags) addExecution(flags *pflag.FlagSet) {
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "run at most `N` units at once (default: one for each core)")
}

func (f *producerFlags) addContinue(flags *pflag.FlagSet) {
	flags.StringVar(&f.continueFrom, "continue-from", "", "adopt the packets of `TRIAL` and observe only what it lacks")
}

func (f *producerFlags) addSources(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.sources, "source", nil, "take an input from `NAME=PATH` on this machine; its pins still bind")
}

func (f *producerFlags) addSecrets(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.secrets, "secret", nil, "pass the variable `NAME` to a command, or to a plan from elsewhere that asks for it; its value is never stored")
}

// addModels adds the flags that answer the calls of a role with model = true.
func (f *producerFlags) addModels(flags *pflag.FlagSet) {
	addServerFlags(flags, &f.models)
	flags.StringVar(&f.modelReplay, "model-replay", "", "answer model calls from the record of `TRIAL`; only those that it lacks go to a model, if you name one")
}

// options checks the flags.
func (f *producerFlags) options(a *app) (opts recipes.Options, err error) {
	opts.Ledger, opts.Trial, opts.Transport, opts.Jobs = ledger.At(a.ledgerDir), f.trial, f.transport, f.jobs
	if !slices.Contains(transports, f.transport) {
		return opts, fmt.Errorf("unknown transport %q: choose %s", f.transport, strings.Join(transports, ", "))
	}
	if f.jobs < 0 || f.jobs > 4096 {
		return opts, errors.New("--jobs must be from 1 to 4096")
	}
	if f.trial != "" {
		if err := ledger.CheckName("trial ID", f.trial); err != nil {
			return opts, err
		}
	}
	opts.Secrets = f.secrets
	if opts.Sources, err = f.namedSources(); err != nil {
		return opts, err
	}
	if opts.ContinueFrom, err = a.namedBy("--continue-from", f.continueFrom); err != nil {
		return opts, err
	}
	if opts.ModelReplay, err = a.namedBy("--model-replay", f.modelReplay); err != nil {
		return opts, err
	}
	opts.Cache, err = a.cache()
	opts.Models, opts.Models.Cache = f.models, opts.Cache
	opts.Meter = model.NewMeter(f.budget)
	return opts, err
}

// namedBy verifies the trial that a flag names. It is nil if the flag was not given.
func (a *app) namedBy(flag, target string) (*replay.Result, error) {
	if target == "" {
		return nil, nil
	}
	old, err := a.verified(target)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return old.Result, nil
}

func (f *producerFlags) namedSources() (map[string]string, error) {
	sources := map[string]string{}
	for _, source := range f.sources {
		name, path, _ := strings.Cut(source, "=")
		if name == "" || path == "" || sources[name] != "" {
			return nil, fmt.Errorf("--source %q: write NAME=PATH, once for each name", source)
		}
		sources[name] = path
	}
	return sources, nil
}

// produce calls run with the flags' options, a monitor, and the handling of Ctrl-C.
func (a *app) produce(f *producerFlags, run func(context.Context, recipes.Options) (*replay.Result, error)) (*replay.Result, error) {
	opts, err := f.options(a)
	if err != nil {
		return nil, err
	}
	m := &monitor{app: a}
	defer m.close()
	ctx, stop, release := m.interruptible()
	defer release()
	opts.Monitor, opts.Stop, opts.OnStage = m, stop, m.stage
	result, err := run(ctx, opts)
	if errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) {
		err = fmt.Errorf("%w\nWhat was recorded is kept. Make room, then repeat the command; with the trial's ID in --trial it resumes", err)
	}
	return result, err
}
