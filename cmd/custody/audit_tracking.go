package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/pflag"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes/audit"
)

// trackingFlags are the flags of an audit that is one of a series.
type trackingFlags struct {
	baseline, baselineCommit string
	failOnNew                bool
	quietWindows             string
	yield                    bool
}

func (f *auditFlags) addTracking(plan, flags *pflag.FlagSet) {
	o := &f.options.Tracking
	plan.StringVar(&o.RepoID, "repo-id", "", "name the repository `ID`, for baselines of a plain folder or a shallow clone")
	plan.StringVar(&f.baseline, "baseline", "", "compare with an earlier audit, a `TARGET`: its ID, folder or bundle")
	plan.StringVar(&f.baselineCommit, "baseline-commit", "", "compare with the ledger's newest complete audit of the commit `SHA`")
	plan.BoolVar(&o.SARIFNewOnly, "sarif-new-only", false, "put only new findings in result.sarif")
	plan.StringVar(&o.Accepted, "accepted", "", "apply the accepted risks in a TOML `FILE` outside the repository")
	plan.StringVar(&o.AsOf, "as-of", "", "judge the expiry of accepted risks on `YYYY-MM-DD` (default: today, in UTC)")
	flags.AddFlagSet(plan)
	flags.BoolVar(&f.failOnNew, "fail-on-new", false, "exit 3 if any finding is new")
	flags.StringVar(&f.quietWindows, "quiet-windows", "", "wait while a window in the TOML `FILE` lasts")
	flags.BoolVar(&f.yield, "yield", false, "in a quiet window, exit 2 instead of waiting")
}

// prepareTracking opens the baseline, and then sits out any quiet window.
func (a *app) prepareTracking(ctx context.Context, f *auditFlags, args []string, run *capture.Options) (err error) {
	target := f.baseline
	switch {
	case target != "" && f.baselineCommit != "":
		return errors.New("pass --baseline or --baseline-commit, not both")
	case f.yield && f.quietWindows == "":
		return errors.New("--yield needs --quiet-windows")
	case f.baselineCommit != "":
		if target, err = audit.FindBaseline(ctx, args[0], f.options.RepoID, f.baselineCommit, *run); err != nil {
			return fmt.Errorf("--baseline-commit: %w", err)
		}
	case target == "" && f.failOnNew && len(args) == 1:
		return errNoBaseline
	}
	if target != "" {
		baseline, err := a.verifiedAudit(target)
		if err != nil {
			return fmt.Errorf("the baseline: %w", err)
		}
		f.options.Baseline = baseline.Result
	}
	if f.quietWindows == "" {
		return nil
	}
	return a.keepQuiet(ctx, f, run)
}

var errNoBaseline = errors.New("--fail-on-new needs an audit with --baseline or --baseline-commit")

func (a *app) keepQuiet(ctx context.Context, f *auditFlags, run *capture.Options) error {
	quiet, err := audit.ReadQuiet(f.quietWindows)
	if err != nil {
		return fmt.Errorf("--quiet-windows: %w", err)
	}
	action, until := "waiting", ""
	if f.yield {
		action = "yielding"
	}
	quiet.Yield, quiet.Stop = f.yield, run.Stop
	quiet.Tell = func(end time.Time) {
		until = end.Format(time.RFC3339)
		a.warn(action + ": a quiet window lasts until " + until)
	}
	run.Admit = quiet.Admit
	if quiet.Admit(ctx) {
		return nil
	}
	if a.json {
		if err := a.printJSON(map[string]string{"status": "yielded", "until": until}); err != nil {
			return err
		}
	}
	return exitIncomplete
}

// gate ends an audit that has printed its result, and would otherwise exit with ended.
func (f *auditFlags) gate(result *audit.Result, ended error) error {
	switch {
	case !f.failOnNew, ended != nil && !errors.Is(ended, exitIncomplete):
		return ended
	case result.Baseline == nil:
		return errNoBaseline
	case result.Baseline.New > 0:
		return exitGate
	}
	return ended
}
