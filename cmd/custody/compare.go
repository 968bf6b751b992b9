package main

import (
	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

func (a *app) compareCommand() *cobra.Command {
	var opts compare.Options
	var showSQL bool
	cmd := &cobra.Command{
		Use:   "compare TARGET...",
		Short: "Say which role is faster, solves more, scores higher or detects more",
		Long: `Verify a trial and compare its roles, or verify several and compare them role by role.

Timings give speed-ups, tasks under a limit PAR-2, scores paired differences, and
Juliet detections and false alarms. Intervals are at 95%. Times are compared only
over the cases that every role passed.`,
		Example: `  custody compare t1
  custody compare t1 --metric cpu_s --by family --baseline minisat
  custody compare before after --show-sql`,
		Args: takesTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseEmpty(cmd.Flags(), "metric", "by", "baseline"); err != nil {
				return err
			}
			trials, err := a.openEvidence(args)
			if err != nil {
				return err
			}
			if !a.json && !showSQL {
				opts.MostListed = shownCases
			}
			comparison, err := compare.Compare(trials, opts)
			if err != nil {
				return err
			}
			if a.json {
				err = a.printJSON(comparison)
			} else {
				a.printCompared(comparison, showSQL)
			}
			for _, trial := range comparison.Evidence {
				if err == nil && trial.Status != ledger.StatusComplete {
					err = exitIncomplete
				}
			}
			return err
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&opts.Metric, "metric", "", "compare only this `COLUMN`, such as cpu_s, peak_bytes, passed or a metric")
	flags.StringVar(&opts.By, "by", "", "compare separately for each value of this `TAG`")
	flags.StringVar(&opts.Baseline, "baseline", "", "the `ROLE`, or the trial, to compare the others with (default the first)")
	flags.BoolVar(&showSQL, "show-sql", false, "also print the queries, to paste into a claim")
	return cmd
}

// printTimesOf ends the run of a timing recipe. The trial is sealed by then, so a failure here is only a warning.
func (a *app) printTimesOf(r *replay.Result) {
	if !r.Plan.Serial || statusCode(r) != nil {
		return
	}
	if !compare.Quick(r) {
		a.say("`custody compare %s` compares the times", r.Trial.Header.Trial)
		return
	}
	trials, err := a.openEvidence([]string{r.Dir})
	if err != nil {
		a.warn(err.Error())
		return
	}
	comparison, err := compare.Compare(trials, compare.Options{TimesOnly: true, MostListed: shownCases})
	if err != nil {
		a.warn("the times cannot be compared: " + err.Error())
		return
	}
	a.printSections(comparison)
}
