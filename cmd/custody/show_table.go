package main

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

// shownRows is how many rows fit in the table that people read.
const shownRows = 40

// notable is what show says of a trial's rows.
type notable struct {
	table [][]string
	// blocker is the first fact or build that kept a case from starting.
	blocker *record.Observation
	failure *evidence.Row
	limits  limitsHit
}

var errAllFound = errors.New("the remaining rows passed")

// findNotable looks at all rows of a small trial, and of a large one at those that did not pass. It reads no further than the last of them.
func findNotable(verified *evidence.Verified, running bool) (*notable, error) {
	n := &notable{limits: limitsHit{}}
	remaining := verified.Summary.Verdicts.Count
	large := remaining > shownRows
	if large {
		passed, _ := strconv.ParseInt(string(verified.Summary.Metrics[check.Passed]), 10, 64) // an audit has no such count
		remaining -= passed
	}
	if remaining == 0 {
		return n, nil
	}
	err := verified.Rows(func(row *evidence.Row) error {
		if large && row.Status == check.Passed {
			return nil
		}
		if running && row.Status == check.Interrupted {
			row.Status, row.Reason = "not yet recorded", ""
		}
		n.add(row)
		remaining--
		if remaining == 0 {
			return errAllFound
		}
		return nil
	})
	if errors.Is(err, errAllFound) {
		return n, nil
	}
	return n, err
}

func (n *notable) add(row *evidence.Row) {
	n.blocker = cmp.Or(n.blocker, row.BlockedBy())
	n.limits.add(row)
	if n.failure == nil && row.Expected != nil && (row.Status == check.AssertionFailed || row.Status == check.TestError) {
		n.failure = row
	}
	if len(n.table) < shownRows {
		n.table = append(n.table, tableRow(row))
	}
}

func (a *app) printRows(verified *evidence.Verified, running bool) error {
	n, err := findNotable(verified, running)
	if err != nil {
		return err
	}
	if len(n.table) > 0 {
		a.table(append([][]string{nil, {"CASE", "ROLE", "STATUS", "CLASS", "TIME", "OUTPUT"}}, n.table...))
	}
	switch total := verified.Summary.Verdicts.Count; {
	case total <= shownRows:
	case len(n.table) == 0:
		a.printf("\nAll %d rows passed; --rows prints them.\n", total)
	default:
		a.printf("\nOf %d rows, the first %d that did not pass are shown; --rows prints all.\n", total, len(n.table))
	}
	for _, advice := range n.limits.advice(recipeLimits) {
		a.printf("\n%s.\n", advice)
	}
	if blocker := n.blocker; blocker != nil {
		a.printf("\nThe first %s that failed was %s (%s):\n", blocker.Kind, strings.TrimSpace(blocker.Role+" "+blocker.Name), cmp.Or(blocker.Note, blocker.End))
		a.printIndented(clip(evidence.Excerpt(blocker, record.Stdout, 8000)+evidence.Excerpt(blocker, record.Stderr, 8000), 2000))
	}
	if n.failure != nil {
		return a.printFailure(n.failure)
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
