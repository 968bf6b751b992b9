package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/custody/custody/evidence/diff"
)

func addDiffFlags(flags *pflag.FlagSet, opts *diff.Options) {
	flags.IntVar(&opts.Limit, "limit", 10, "list at most `N` changes of each kind; all are counted")
	flags.BoolVar(&opts.VerdictsOnly, "verdicts-only", false, "count only verdicts as outcomes, not outputs and metrics")
}

func checkDiffFlags(cmd *cobra.Command, opts diff.Options) error {
	if opts.Limit < 0 {
		return usageError(cmd, errors.New("--limit cannot be negative"))
	}
	return nil
}

func (a *app) diffCommand() *cobra.Command {
	var opts diff.Options
	var gate bool
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Show how two trials differ in plan, runtime, verdicts and metrics",
		Long: `Verify two trials and compare them. Rows are paired by role and case.

Outcomes are verdicts, exits, standard output, output files and metrics. Shown
apart from them are standard error, custody's own timings, the cost of model calls,
metrics with measured = true, and the addresses in a sanitizer's report.`,
		Example: "  custody diff t1 t2\n  custody diff published.custody t2 --exit-code",
		Args:    takes(2, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := checkDiffFlags(cmd, opts); err != nil {
				return err
			}
			first, errFirst := a.verifiedToRead(args[0])
			second, errSecond := a.verifiedToRead(args[1])
			if err := errors.Join(errFirst, errSecond); err != nil {
				return err
			}
			d, err := diff.Compare(first, second, opts)
			switch {
			case err != nil:
			case a.json:
				err = a.printJSON(d)
			default:
				a.printDiff(d)
			}
			if err == nil && gate && !d.Same {
				return exitGate
			}
			return cmp.Or(err, statusCode(first.Result), statusCode(second.Result))
		},
	}
	addDiffFlags(cmd.Flags(), &opts)
	cmd.Flags().BoolVar(&gate, "exit-code", false, "exit 3 if the outcomes differ")
	return cmd
}

func (a *app) printDiff(d *diff.Diff) {
	a.table([][]string{
		{"A", d.A.Trial + " of " + d.A.Recipe, d.A.Status, strings.Join(d.A.Labels, ", ")},
		{"B", d.B.Trial + " of " + d.B.Recipe, d.B.Status, strings.Join(d.B.Labels, ", ")},
		nil,
	})
	a.printTimeChanges(d.Times)
	a.printChanges("Plan", d.Plan)
	// Where something unseen may explain a difference, "the same" would mislead.
	if d.Runtime.Count == 0 && d.Unpinned != "" && (!d.Same || d.Unpinned == diff.UnrecordedLibraries) {
		a.printf("Runtime: no change in what is on record\n")
	} else {
		a.printChanges("Runtime", d.Runtime)
	}
	if slices.ContainsFunc(d.Runtime.First, func(c diff.Change) bool { return strings.Contains(c.Name, ".tools.") && c.A != "" && c.B != "" }) {
		a.printf("  The two hosts have different tools, and each trial has its own host's fingerprints.\n")
	}
	rows := &d.Rows
	a.printf("Verdicts: %d the same\n", rows.Identical+rows.Output.Count+rows.Stderr.Count+rows.Noise.Count)
	a.printRowChanges("with another verdict", rows.Verdict)
	a.printRowChanges("only in A", rows.OnlyA)
	a.printRowChanges("only in B", rows.OnlyB)
	a.printRowChanges("with the same verdict and other output", rows.Output)
	if d.Sample == nil {
		a.printChanges("Metrics", d.Metrics)
	} else {
		a.printf("Spot check: %d of %d rows were compared, and no metrics\n", d.Sample.Rows, d.Sample.Of)
	}

	a.printf("\nApart from the outcomes:\n")
	round := func(ns int64) time.Duration { return time.Duration(ns).Round(100 * time.Microsecond) }
	a.printf("  time in cases: %s in A, %s in B\n", round(d.A.ElapsedNS), round(d.B.ElapsedNS))
	for _, change := range d.Costs.First {
		a.printf("  %s: %s in A, %s in B\n", change.Name, spellCost(change.Name, change.A), spellCost(change.Name, change.B))
	}
	a.printRest(d.Costs.Count - len(d.Costs.First))
	a.printRowChanges("with other standard error", rows.Stderr)
	a.printRowChanges("whose output differs only in what is masked", rows.Noise)
	for _, masked := range d.Masked {
		a.printf("  masked: %s\n", masked)
	}
	for _, words := range d.Uncompared {
		a.printf("  not compared: %s\n", words)
	}
	if d.Unpinned != "" {
		a.printf("  not compared: %s\n", d.Unpinned)
	}
	if d.Same && d.Sample != nil {
		a.printf("\nThe outcomes are the same, in the rows that were compared.\n")
		return
	}
	if d.Same {
		a.printf("\nThe outcomes are the same.\n")
		return
	}
	a.printf("\nThe outcomes differ.\n")
	a.suggestMeasured(d)
}

// suggestMeasured speaks only where every verdict agrees, as it does when just a measurement moved.
func (a *app) suggestMeasured(d *diff.Diff) {
	switch rows := &d.Rows; {
	case rows.Verdict.Count+rows.OnlyA.Count+rows.OnlyB.Count > 0:
	case len(d.Unmarked) > 0:
		a.printf("If %s varies from run to run, as a time or a rate does, give its [[metric]] `measured = true`.\n", strings.Join(d.Unmarked, " or "))
	case rows.Output.Count > 0:
		a.printf("If what differs is a time or a rate, match it with a [[metric]] that has `measured = true`; --verdicts-only compares no output.\n")
	}
}

func (a *app) printChanges(title string, changes diff.Changes) {
	if changes.Count == 0 {
		a.printf("%s: the same\n", title)
		return
	}
	a.printf("%s: %d changed\n", title, changes.Count)
	for _, change := range changes.First {
		a.printChange("  "+change.Name, change)
	}
	a.printRest(changes.Count - len(changes.First))
}

func (a *app) printRowChanges(what string, changes diff.RowChanges) {
	if changes.Count > 0 {
		a.printf("  %d %s\n", changes.Count, what)
	}
	for _, change := range changes.First {
		a.printChange(fmt.Sprintf("    %s, %s: %s", change.Case, change.Role, change.Name), change.Change)
	}
	a.printRest(changes.Count - len(changes.First))
}

func (a *app) printChange(title string, change diff.Change) {
	before, after := cmp.Or(change.A, "(none)"), cmp.Or(change.B, "(none)")
	if len(title)+len(before)+len(after) <= 100 {
		a.printf("%s  %s -> %s\n", title, before, after)
		return
	}
	indent := title[:len(title)-len(strings.TrimLeft(title, " "))]
	a.printf("%s\n%s  A %s\n%[2]s  B %[4]s\n", title, indent, before, after)
}

func (a *app) printRest(unlisted int) {
	if unlisted > 0 {
		a.printf("    and %d more; --limit lists more\n", unlisted)
	}
}
