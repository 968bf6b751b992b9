package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/recipes/audit"
)

type auditFlags struct {
	producerFlags
	trackingFlags
	options audit.Options
	calls   audit.Calls
	// planning holds the flags that go into the plan, and so need the repository.
	planning *pflag.FlagSet
}

// add keeps related flags together in the help, since there are many.
func (f *auditFlags) add(flags *pflag.FlagSet) {
	f.planning = pflag.NewFlagSet("planning", pflag.ContinueOnError)
	plan, o := f.planning, &f.options
	flags.SortFlags, plan.SortFlags = false, false
	flags.StringVar(&o.Out, "out", "", "write result.json, report.md and result.sarif to `DIR`")
	f.addTrial(flags)
	f.addContinue(flags)
	flags.IntVarP(&f.jobs, "jobs", "j", 0, "make at most `N` model calls at once (default 4), and parse as many files (default: one for each core)")

	addSnapshotFlags(plan, o)
	plan.BoolVar(&o.TrustEnvironment, "trust-environment", false, "take it that no attacker sets environment variables")
	flags.AddFlagSet(plan)

	addCallFlags(flags, &f.calls)
	plan.StringVar(&o.Reviewer, "reviewer", "", "put each verdict to a second model, a `NAME` declared in --config")
	plan.IntVar(&o.Samples, "samples", 0, "ask `N` times for each finding, and take the majority (default 3, or 1 on a paid model)")
	plan.IntVar(&o.ToolSteps, "tool-steps", 0, "let the model read or search the snapshot up to `N` times in a sample")
	plan.IntVar(&o.ContextBytes, "context-bytes", 0, "show the model at most `N` bytes of code (default 16000)")
	plan.Int64Var(&o.AnswerTokens, "answer-tokens", 0, "cut an answer off after `N` tokens (default 2048, or 16384 for a hosted or reasoning model; more on a retry)")
	plan.StringVar(&o.Temperature, "temperature", "", "sample at the temperature `T` (default 0.3 for a local model that takes one)")
	addToolFlags(plan, &o.Tools)
	f.addTracking(plan, flags)
}

// addSnapshotFlags adds the flags of every command that analyses a repository.
func addSnapshotFlags(flags *pflag.FlagSet, o *audit.Options) {
	flags.StringArrayVar(&o.Exclude, "exclude", nil, "leave out the paths that match `GLOB`; one with no slash matches at any depth")
	flags.BoolVar(&o.WorkingTree, "working-tree", false, "read a checkout as it is on disk, not its HEAD commit")
	flags.StringArrayVar(&o.Rules, "rules", nil, "add the sources, sinks and sanitisers in a TOML `FILE`")
}

// addCallFlags adds the flags of every command that may call an audit's models.
func addCallFlags(flags *pflag.FlagSet, calls *audit.Calls) {
	addModelFlags(flags, &calls.Models)
	addBudgetFlags(flags, &calls.Budget)
	flags.BoolVar(&calls.NoReuse, "no-reuse", false, "ask again for answers that other trials in the ledger hold")
}

func (a *app) auditCommand() *cobra.Command {
	var f auditFlags
	cmd := &cobra.Command{
		Use:   "audit REPO --out DIR",
		Short: "Audit a Python repository, and record it for offline replay",
		Long: `Audit a folder of Python, or the HEAD commit of a checkout. With no model named,
the audit runs on code alone and contacts nothing. A model tries to refute each
finding, and code checks its quotes.

REPO may be left out with --continue-from, or with the --trial of an audit that has begun.
Findings do not change the exit code: a partial audit exits 2, and --fail-on-new exits 3.`,
		Example: `  custody audit . --out audit
  custody audit . --out audit --model-url http://127.0.0.1:8080/v1
  custody audit --continue-from t1 --out audit --model-url http://127.0.0.1:8080/v1`,
		Args: takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := f.check(cmd, args); err != nil {
				return usageError(cmd, err)
			}
			trial, err := a.produce(&f.producerFlags, func(ctx context.Context, opts recipes.Options) (*replay.Result, error) {
				return a.runAudit(ctx, &f, args, opts)
			})
			if err != nil {
				return err
			}
			return a.finishAudit(&f, trial)
		},
	}
	f.add(cmd.Flags())
	cmd.AddCommand(a.acceptCommand(), a.publishCommand(), a.surfaceCommand(), a.impactCommand(), a.deployedCommand())
	// Every flag here that an unset variable left empty would switch off a model, a scanner or a check.
	cmd.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		var given []string
		cmd.Flags().Visit(func(flag *pflag.Flag) {
			if flag.Value.Type() == "string" && flag.Name != "cache" {
				given = append(given, flag.Name)
			}
		})
		return refuseEmpty(cmd.Flags(), given...)
	}
	return cmd
}

func (f *auditFlags) check(cmd *cobra.Command, args []string) (err error) {
	if err := checkBudgets(cmd.Flags()); err != nil {
		return err
	}
	switch {
	case cmd.Flags().Changed("samples") && f.options.Samples < 1:
		return errors.New("--samples must be from 1 to 99")
	case len(args) == 1:
		for _, name := range []string{"samples", "context-bytes", "answer-tokens", "temperature", "model-weights"} {
			if cmd.Flags().Changed(name) && !f.calls.Models.Named() {
				return fmt.Errorf("--%s needs a model; name one with --model or --model-url", name)
			}
		}
		return nil
	case f.trial == "" && f.continueFrom == "":
		return errors.New("name the folder to audit")
	}
	f.planning.VisitAll(func(flag *pflag.Flag) {
		if flag.Changed {
			err = fmt.Errorf("--%s makes another plan, so it needs REPO", flag.Name)
		}
	})
	return err
}

func (a *app) runAudit(ctx context.Context, f *auditFlags, args []string, opts recipes.Options) (*replay.Result, error) {
	if f.options.Out != "" {
		if err := checkMarked(f.options.Out, slices.Sorted(maps.Keys(outputMarks))...); err != nil {
			return nil, err
		}
	}
	if err := a.prepareTracking(ctx, f, args, &opts.Options); err != nil {
		return nil, err
	}
	f.calls.Models.Cache = opts.Cache
	if len(args) == 1 {
		if models := f.calls.Models; models.Config != "" && !models.Named() {
			a.warn("--config only declares models, so this audit runs on code alone; choose one with --model NAME")
		}
		return audit.Run(ctx, args[0], f.options, f.calls, opts.Options)
	}
	if opts.ContinueFrom != nil {
		return audit.Rerun(ctx, opts.ContinueFrom, f.calls, opts.Options)
	}
	begun, err := a.verified(f.trial)
	if err != nil {
		return nil, err
	}
	f.calls.Recorded = begun.Trial.Receipt != nil // a sealed audit is only verified, which needs no model
	return audit.Rerun(ctx, begun.Result, f.calls, opts.Options)
}

func (a *app) finishAudit(f *auditFlags, trial *replay.Result) error {
	if f.options.Out != "" {
		if err := a.writeOutputs(f.options.Out, trial); err != nil {
			return fmt.Errorf("%w; the audit is recorded, and `custody replay %s --out DIR` writes its files", err, trial.Trial.Header.Trial)
		}
	}
	result, err := audit.ResultOf(trial)
	if err != nil {
		return err
	}
	for _, warning := range result.Warnings() {
		a.warn(warning)
	}
	if a.json {
		return f.gate(result, a.printResult(trial))
	}
	a.printAudit(trial, result, f.options.Out != "")
	if result.Baseline != nil {
		a.printComparison(result)
	}
	return f.gate(result, statusCode(trial))
}
