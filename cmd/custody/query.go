package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/transports/lazy"
)

// queryFormats write a result.
var queryFormats = map[string]func(*query.Result, io.Writer) error{
	"table":  writeResultTable,
	"csv":    (*query.Result).WriteCSV,
	"json":   (*query.Result).WriteJSON,
	"md":     (*query.Result).WriteMarkdown,
	"latex":  (*query.Result).WriteLaTeX,
	"sqlite": (*query.Result).WriteSQLite,
}

var looksLikeSQL = lazy.Regexp(`(?is)^\s*(select|with)\s.*\sfrom\s`)

type queryFlags struct {
	query.Query
	format, out string
}

// needsNoSQL reports whether the flags ask for the list of tables, or for all of them as a database.
func (f *queryFlags) needsNoSQL() bool {
	lists := f.out == "" && (f.format == "table" || f.format == "json")
	return f.Where == "" && (lists || f.format == "sqlite")
}

func (f *queryFlags) check(cmd *cobra.Command, asJSON bool) error {
	switch {
	case queryFormats[f.format] == nil:
		return fmt.Errorf("unknown format %q: choose table, csv, json, md, latex or sqlite", f.format)
	case f.format == "sqlite" && f.out == "":
		return errors.New("--format sqlite needs --out FILE")
	case f.SQL == "" && !f.needsNoSQL():
		return errors.New("--sql is missing; for every run, give --sql 'select * from runs'")
	case asJSON && f.out == "" && cmd.Flags().Changed("format") && f.format != "json":
		return fmt.Errorf("--json and --format %s both ask for standard output", f.format)
	}
	return refuseEmpty(cmd.Flags(), "sql", "where", "out")
}

func (f *queryFlags) checkOut(trials []query.Evidence) error {
	if f.out == "" {
		return nil
	}
	for _, e := range trials {
		if err := evidence.CheckOutside(f.out, e.Source.Path); err != nil {
			return err
		}
	}
	return nil
}

func (a *app) queryCommand() *cobra.Command {
	var f queryFlags
	cmd := &cobra.Command{
		Use:   "query TARGET... [--sql SQL]",
		Short: "Verify trials and run read-only SQL over their rows",
		Long: `Verify trials, and run one SQLite SELECT over their runs, records, samples, model
calls and findings, with functions for medians, intervals and tests.

With no --sql, list the tables and their columns; with --format sqlite, write them all.
The column evidence holds each trial's ID, or the NAME of a target given as NAME=TARGET.`,
		Example: `  custody query t1
  custody query t1 --sql 'select role, median(wall_s) from runs where passed group by role'
  custody query t1 t2 --sql 'select * from runs' --format csv --out runs.csv
  custody query t1 --format sqlite --out t1.db`,
		Args: takesTargets,
		RunE: func(cmd *cobra.Command, args []string) error {
			if slices.ContainsFunc(args, looksLikeSQL().MatchString) {
				return usageError(cmd, errors.New("put --sql before the query"))
			}
			if err := f.check(cmd, a.json); err != nil {
				return usageError(cmd, err)
			}
			trials, err := a.openEvidence(args)
			if err != nil {
				return err
			}
			if err := f.checkOut(trials); err != nil {
				return err
			}
			return a.query(trials, &f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.SQL, "sql", "", "the `SELECT` to run")
	flags.StringVar(&f.Where, "where", "", "show the query only the rows for which `CONDITION` holds, as a claim's where does")
	flags.StringVar(&f.format, "format", "table", "the result's `FORMAT`: table, csv, json, md, latex or sqlite")
	flags.StringVar(&f.out, "out", "", "write the result to the new `FILE`")
	return cmd
}

func (a *app) query(trials []query.Evidence, f *queryFlags) error {
	queries := []query.Query{f.Query}
	if f.SQL == "" && f.format == "sqlite" {
		queries = query.Everything()
	}
	db := query.Load(trials, queries...)
	if err := db.Check(); err != nil {
		return err
	}
	var err error
	switch {
	case f.SQL != "":
		err = a.answer(db, f)
	case f.format == "sqlite":
		err = a.writeOut(f.out, db.WriteEverything)
	case a.json || f.format == "json":
		err = a.printJSON(map[string]any{"version": query.Version, "tables": db.Tables(), "functions": query.Functions()})
	default:
		a.printTables(db.Tables())
	}
	return cmp.Or(err, a.qualify(db))
}

func (a *app) answer(db *query.DB, f *queryFlags) error {
	result, err := db.Run(f.Query)
	if err != nil {
		return err
	}
	write := func(w io.Writer) error { return queryFormats[f.format](result, w) }
	switch {
	case f.out != "":
		err = a.writeOut(f.out, write)
	case a.json:
		err = a.printJSON(result)
	default:
		err = write(a.stdout)
	}
	for _, read := range result.Read {
		a.sayWhatIsMissing(read)
	}
	if skipped := result.Skipped; skipped.Null > 0 && result.Extracts() {
		a.say("an aggregate skipped %d of its %d rows, which gave it NULL", skipped.Null, skipped.Of)
	}
	if len(result.SharingRuns) > 0 {
		a.say("these trials share adopted runs, which may count twice: %s", strings.Join(result.SharingRuns, ", "))
	}
	return err
}

func (a *app) writeOut(path string, write func(io.Writer) error) error {
	if err := createFile(path, 0o644, write); err != nil {
		return err
	}
	return a.printEither(map[string]string{"path": path}, "wrote %s\n", path)
}

// qualify warns of each trial that is not complete, and gives the exit code.
func (a *app) qualify(db *query.DB) (code error) {
	for _, name := range db.Names() {
		verified, err := db.Verified(name)
		if err == nil && statusCode(verified.Result) != nil {
			a.warn(name + " is " + verified.Trial.Status() + "; `custody show` says what it lacks")
			code = exitIncomplete
		}
	}
	return code
}
