package main

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/custody/custody/recipes/audit"
)

func (a *app) evalCommand() *cobra.Command {
	var expected string
	cmd := &cobra.Command{
		Use:   "eval TARGET --expected FILE",
		Short: "Score an audit against ground truth that it never saw",
		Long: `Compare an audit with the truth: a TOML file of [[fault]] and [[safe]] tables, a
.csv or .tsv table of labels like the OWASP Benchmark's, or a .json file of labels like
RealVuln's, for which it prints F2, the precision and the misses by class.

TARGET is a trial's ID, folder or bundle, which is verified first. It may also be a
result.json, or the --out folder that holds one.

A missed fault, a false alarm, a finding with no label or a partial audit exits 3.`,
		Example: "  custody eval t1 --expected truth.toml\n  custody eval audit --expected $OWASP_PYTHON_DIR/expectedresults-0.1.csv",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if expected == "" {
				return usageError(cmd, errors.New("--expected is missing"))
			}
			evaluation, err := a.evaluate(args[0], expected)
			if err != nil {
				return err
			}
			if absent := evaluation.Absent; len(absent) > 0 {
				a.warn(fmt.Sprintf("labels name files that the audit never saw (%d, the first %q), and count as not flagged; check their paths and the commit", len(absent), absent[0].File))
			}
			if a.json {
				err = a.printJSON(evaluation)
			} else {
				a.printEvaluation(evaluation)
			}
			if err == nil && !evaluation.Matches {
				return exitGate
			}
			return err
		},
	}
	cmd.Flags().StringVar(&expected, "expected", "", "the `FILE` of ground truth")
	return cmd
}

func (a *app) evaluate(target, expected string) (*audit.Evaluation, error) {
	if a.isOutput(target) {
		return audit.EvaluateOutput(target, expected)
	}
	trial, err := a.verified(target)
	if err != nil {
		return nil, err
	}
	return audit.Evaluate(trial.Result, expected)
}

func (a *app) printRetrieval(e *audit.Evaluation) {
	rows, r := [][]string{{"CLASS", "FOUND", "MISSED"}}, e.Retrieval
	for _, c := range e.Categories {
		rows = append(rows, []string{c.Name, fmt.Sprint(c.TruePositives), fmt.Sprint(c.FalseNegatives)})
	}
	a.table(rows)
	a.printf("\nF2 %s, precision %s, recall %s: %d of %d true labels match one of %d reportable findings\n\n",
		string(r.F2), string(r.Precision), string(r.Recall), r.Matched, r.TrueLabels, r.Reportable)
}

func (a *app) printCategories(e *audit.Evaluation) {
	rows := [][]string{{"CATEGORY", "FOUND", "MISSED", "FALSE ALARMS", "CLEARED", "SCORE"}}
	for _, c := range e.Categories {
		rows = append(rows, []string{c.Name, fmt.Sprint(c.TruePositives), fmt.Sprint(c.FalseNegatives), fmt.Sprint(c.FalsePositives), fmt.Sprint(c.TrueNegatives), string(c.Score)})
	}
	a.table(rows)
	a.printf("\nscore %s: the true-positive rate less the false-positive rate, averaged over the categories\n\n", string(e.Score))
}

func (a *app) printEvaluation(e *audit.Evaluation) {
	if e.Retrieval != nil {
		a.printRetrieval(e)
	} else {
		a.printCategories(e)
	}
	a.table([][]string{
		{"DISMISSED BY", "FALSE FINDINGS REMOVED", "TRUE FINDINGS WRONGLY DISMISSED"},
		{"code", strconv.Itoa(e.ByCode.FalseRemoved), strconv.Itoa(e.ByCode.TrueWronglyDismissed)},
		{"model", strconv.Itoa(e.ByModel.FalseRemoved), strconv.Itoa(e.ByModel.TrueWronglyDismissed)},
	})
	mismatches := e.Mismatches()
	if len(mismatches) == 0 {
		a.printf("\nThe result matches the truth.\n")
		return
	}
	a.printf("\nThe result does not match the truth:\n")
	a.printFirst(20, mismatches, "--json")
}
