package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/findings"
)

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
			verified, err := a.verifiedToRead(args[0])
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
	lines := jsontext.NewEncoder(out, printedJSON)
	return cmp.Or(verified.Rows(func(row *evidence.Row) error {
		if err := row.LoadCalls(calls.MaxInlineBytes); err != nil {
			return err
		}
		return json.MarshalEncode(lines, row)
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
