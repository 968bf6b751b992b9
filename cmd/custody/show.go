package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/findings"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

// shownRows is how many rows fit in the table that people read.
const shownRows = 40

func (a *app) showCommand() *cobra.Command {
	var rows bool
	var format string
	cmd := &cobra.Command{
		Use:   "show TARGET",
		Short: "Verify a trial and show its metrics and verdicts",
		Long: `Verify a trial, by its folder or ID, or a bundle. Show what was run, with which
tools, where and when; then its verdicts, the first failure beside what was expected, and its metrics.

--rows prints every verdict with its raw output as JSON Lines, and --format csv as
a table. --json prints all the metrics, by the names that claims use.`,
		Example: "  custody show t1\n  custody show t1 --rows | jq 'select(.status != \"passed\")'\n  custody show t1 --format csv > rows.csv",
		Args:    takes(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if format != "jsonl" && format != "csv" {
				return usageError(cmd, fmt.Errorf("unknown format %q: choose jsonl or csv", format))
			}
			if a.json && format == "csv" {
				return usageError(cmd, errors.New("--json and --format csv both ask for standard output"))
			}
			verified, err := a.verified(args[0])
			switch {
			case err != nil:
				return err
			case rows || cmd.Flags().Changed("format"):
				err = a.streamRows(verified, format)
			default:
				err = a.show(verified)
			}
			return cmp.Or(err, statusCode(verified.Result))
		},
	}
	cmd.Flags().BoolVar(&rows, "rows", false, "print every verdict with its raw observation")
	cmd.Flags().StringVar(&format, "format", "jsonl", "the rows' `FORMAT`: jsonl, or csv for a spreadsheet")
	return cmd
}

func (a *app) streamRows(verified *evidence.Verified, format string) error {
	out := bufio.NewWriterSize(a.stdout, 64<<10)
	if format == "csv" {
		return cmp.Or(verified.WriteCSV(out), out.Flush())
	}
	buffered := &app{stdout: out}
	return cmp.Or(verified.Rows(func(row *evidence.Row) error {
		if err := row.LoadCalls(calls.MaxInlineBytes); err != nil {
			return err
		}
		return buffered.printJSON(row)
	}), out.Flush())
}

func (a *app) show(verified *evidence.Verified) error {
	overview, err := verified.Overview()
	if err != nil {
		return err
	}
	if a.json {
		return a.printJSON(struct {
			Summary  summary            `json:",embed"`
			Overview *evidence.Overview `json:"overview"`
		}{summarize(verified.Result), overview})
	}
	a.printIdentity(verified.Result, overviewRows(verified, overview)...)
	now := activityOf(verified.Result)
	if err := a.printRows(verified, now != nil); err != nil {
		return err
	}
	if err := a.printUnfinished(verified.Result, now); err != nil {
		return err
	}
	if now != nil {
		return nil // its counts would call what has yet to run interrupted
	}
	a.printMetrics(verified.Summary.Metrics, true)
	outputs, err := findings.Files(verified.Result)
	if err != nil {
		return err
	}
	a.printOutputs(outputs)
	if len(verified.Summary.Interventions) > 0 {
		a.printf("\nInterventions:\n")
	}
	for _, intervention := range verified.Summary.Interventions {
		a.printf("  %s: %s\n", intervention.Name, intervention.Detail)
	}
	a.printGaps(verified.Result)
	return nil
}

// printOutputs lists what replay writes, each file with its first line: for a tool's version, all there is to say.
func (a *app) printOutputs(outputs map[string][]byte) {
	if len(outputs) > 0 {
		a.printf("\nFiles that `custody replay` writes:\n")
	}
	var rows [][]string
	for _, name := range slices.Sorted(maps.Keys(outputs)) {
		first, rest, _ := strings.Cut(string(outputs[name]), "\n")
		if first = clip(first, 70); rest != "" {
			first += fmt.Sprintf(" (and %d more lines)", strings.Count(strings.TrimSuffix(rest, "\n"), "\n")+1)
		}
		rows = append(rows, []string{"  " + name, first})
	}
	a.table(rows)
}

// printRows prints all of a small trial, and of a large one the first rows that did not pass.
func (a *app) printRows(verified *evidence.Verified, running bool) error {
	total := verified.Summary.Verdicts.Count
	if total > shownRows && verified.Summary.Metrics[check.Passed] == record.Int(total) {
		a.printf("\nAll %d rows passed; --rows prints them.\n", total)
		return nil
	}
	table := [][]string{nil, {"CASE", "ROLE", "STATUS", "CLASS", "TIME", "OUTPUT"}}
	var blocker *record.Observation
	var failure *evidence.Row
	limits := limitsHit{}
	err := verified.Rows(func(row *evidence.Row) error {
		blocker = cmp.Or(blocker, row.BlockedBy())
		if running && row.Status == check.Interrupted {
			row.Status, row.Reason = "not yet recorded", ""
		}
		limits.add(row)
		if failure == nil && row.Expected != nil && (row.Status == check.AssertionFailed || row.Status == check.TestError) {
			failure = row
		}
		if len(table)-2 < shownRows && (total <= shownRows || row.Status != check.Passed) {
			table = append(table, tableRow(row))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if len(table) > 2 {
		a.table(table)
	}
	if shown := len(table) - 2; total > shownRows {
		a.printf("\nOf %d rows, the first %d that did not pass are shown; --rows prints all.\n", total, shown)
	}
	for _, advice := range limits.advice(recipeLimits) {
		a.printf("\n%s.\n", advice)
	}
	if blocker != nil {
		a.printf("\nThe first %s that failed was %s (%s):\n", blocker.Kind, strings.TrimSpace(blocker.Role+" "+blocker.Name), cmp.Or(blocker.Note, blocker.End))
		a.printIndented(clip(evidence.Excerpt(blocker, record.Stdout, 8000)+evidence.Excerpt(blocker, record.Stderr, 8000), 2000))
	}
	if failure != nil {
		return a.printFailure(failure)
	}
	return nil
}

// printFailure quotes what the table cannot show, such as a missing line end.
func (a *app) printFailure(row *evidence.Row) error {
	stdout, stderr := row.Streams()
	var detail any
	if strings.HasPrefix(row.Reason, "junit") || strings.HasPrefix(row.Reason, record.MetricPrefix) {
		detail = row.Detail
	}
	var table [][]string
	for _, part := range []struct {
		name  string
		value any
	}{{"expected", row.Expected}, {"stdout", stdout}, {"stderr", stderr}, {"note", row.Note}, {"detail", detail}} {
		text, err := encodeJSON(part.value)
		if err != nil {
			return err
		}
		if !slices.Contains([]string{"null", "{}", `""`}, string(text)) {
			table = append(table, []string{"  " + part.name, clipMiddle(string(text), 300)})
		}
	}
	for _, file := range row.Files {
		if row.Reason == record.FilePrefix+file.Path && file.Problem != "" {
			table = append(table, []string{"  file", file.Path + ": " + file.Problem})
		}
	}
	if len(table) > 0 {
		a.printf("\nThe first failure is %s on %s:\n", row.Role, row.Case)
		a.table(table)
	}
	return nil
}

func tableRow(row *evidence.Row) []string {
	status, elapsed := row.Status, ""
	switch {
	case row.Reason == "exit_code" && row.ExitCode != nil:
		status += " (exit " + strconv.FormatInt(*row.ExitCode, 10) + ")"
	case row.Reason == "signal" && row.Signal != nil:
		status += " (signal " + strconv.FormatInt(*row.Signal, 10) + ")"
	case row.Reason != "" && row.Reason != row.Status:
		status += " (" + clip(row.Reason, 40) + ")"
	}
	if row.ElapsedNS != nil {
		elapsed = time.Duration(*row.ElapsedNS).Round(100 * time.Microsecond).String()
	}
	start := func(stream string) string { return evidence.Excerpt(row.Observation(), stream, 200) }
	output := clip(strings.TrimSuffix(cmp.Or(start(record.Stdout), start(record.Stderr), row.Note), "\n"), 40)
	return []string{row.Case, row.Role, status, row.Class, elapsed, clip(safe(output), 40)} // spelling bytes out widens them
}
