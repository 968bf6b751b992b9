package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/evidence/reuse"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
	"github.com/custody/custody/transports/phrase"
)

// reuseFlags make a trial follow an earlier one.
type reuseFlags struct {
	reuse, retry string
	again        recipes.Again
}

func (f *reuseFlags) addReuse(flags *pflag.FlagSet) {
	flags.StringVar(&f.reuse, "reuse", "", "take over the unchanged units of `TRIAL`, and run only the rest")
	flags.StringVar(&f.retry, "retry", "", "run again the rows of `TRIAL` that have --status; the earlier attempts stay on record")
	flags.StringSliceVar(&f.again.Statuses, "status", nil, "with --retry, the `STATUS` to run again: timeout, test_error, assertion_failed or build_failed")
	flags.DurationVar(&f.again.CPUTime, "cpu-time", 0, "with --retry, the processor `TIME` that each run may take")
}

// checkReuse takes the value of --timeout, which a one-off command shares, if it is for a retry.
func (f *reuseFlags) checkReuse(cmd *cobra.Command, args []string, timeout *string) (err error) {
	flags := cmd.Flags()
	switch {
	case f.retry == "" && (flags.Changed("status") || flags.Changed("cpu-time")):
		return usageError(cmd, errors.New("--status and --cpu-time go with --retry"))
	case f.reuse != "" && (len(args) == 0 || flags.Changed("continue-from")):
		return usageError(cmd, errors.New("--reuse needs a recipe, and no --continue-from"))
	case f.retry == "":
		return nil
	case len(args) > 0 || flags.Changed("continue-from"):
		return usageError(cmd, errors.New("--retry takes its plan from the trial, so it needs no recipe; for a changed recipe there is --reuse"))
	}
	if *timeout != "" {
		f.again.Timeout, err = time.ParseDuration(*timeout)
	}
	if err != nil || *timeout != "" && f.again.Timeout <= 0 || flags.Changed("cpu-time") && f.again.CPUTime <= 0 {
		return usageError(cmd, errors.New(`--timeout and --cpu-time take a positive time with a unit, such as "90s"`))
	}
	*timeout = ""
	return nil
}

// earlier verifies the trial that the flags name, if any.
func (f *reuseFlags) earlier(a *app) (*replay.Result, error) {
	if f.retry == "" {
		return a.namedBy("--reuse", f.reuse)
	}
	old, err := a.verified(f.retry)
	if err != nil {
		return nil, fmt.Errorf("--retry: %w", err)
	}
	cache, err := a.cache()
	if err != nil {
		return nil, err
	}
	return old.Result, old.Restore(cache)
}

// printReuse says what a trial takes over, and why it runs the rest.
func (a *app) printReuse(account *reuse.Account, ran bool) {
	const most = 20
	if account == nil {
		return
	}
	a.printf("Reused %s of trial %s.", phrase.Counted(account.Reused, "unit"), account.From)
	switch {
	case len(account.Causes) == 0:
		a.printf(" Nothing else is needed.\n\n")
		return
	case ran:
		a.printf(" The others:\n")
	default:
		a.printf(" These would run:\n")
	}
	var rows [][]string
	for _, cause := range account.Causes[:min(len(account.Causes), most)] {
		rows = append(rows, []string{"  " + cause.Role, phrase.Counted(cause.Units, "unit"), phrase.Counted(cause.Runs, "run"), cause.Reason})
	}
	if len(account.Causes) > most {
		rows = append(rows, []string{fmt.Sprintf("  and %d more causes, which --json lists", len(account.Causes)-most)})
	}
	a.table(append(rows, nil))
}

// reusedSummary is what --json prints of a trial that was just planned or run.
type reusedSummary struct {
	Summary summary        `json:",embed"`
	Reuse   *reuse.Account `json:"reuse,omitzero"`
}
