package query_test

import (
	"bytes"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/custody/custody/evidence/internal/pythontest"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/query"
)

var awkward = &query.Result{
	Columns: []string{"name", "n", "x"},
	Rows:    [][]any{{"a, \"b\"\nμ", int64(1), -1e-9}, {"plain", nil, 0.1 + 0.25}, {nil, int64(-3), int64(2)}},
}

func written(t *testing.T, name string, write func(io.Writer) error) string {
	t.Helper()
	var content bytes.Buffer
	trialtest.Check(t, write(&content))
	path := filepath.Join(t.TempDir(), name)
	trialtest.Check(t, os.WriteFile(path, content.Bytes(), 0o644))
	return path
}

func TestResultsOpenInPandasAndDuckDB(t *testing.T) {
	t.Parallel()
	paths := map[string]string{"csv": written(t, "r.csv", awkward.WriteCSV), "json": written(t, "r.json", awkward.WriteJSON), "sqlite": written(t, "r.db", awkward.WriteSQLite)}
	var opened map[string][][]any
	pythontest.Run(t, "testdata/open.py", paths, &opened)
	want := [][]any{{"a, \"b\"\nμ", 1.0, -1e-9}, {"plain", nil, 0.35}, {nil, -3.0, 2.0}}
	same(t, map[string][][]any{"pandas csv": want, "pandas json": want, "pandas sqlite": want, "duckdb csv": want, "duckdb json": want}, opened)
}

func TestResultsOpenInR(t *testing.T) {
	t.Parallel()
	const script = `paths <- commandArgs(TRUE)
		for (r in list(read.csv(paths[1], na.strings = ""), DBI::dbReadTable(DBI::dbConnect(RSQLite::SQLite(), paths[2]), "result")))
			stopifnot(identical(r$n, c(1L, NA, -3L)), identical(r$x, c(-1e-9, 0.35, 2)), startsWith(r$name[1], "a, \"b\"\n"), is.na(r$name[3]))`
	if exec.Command("Rscript", "-e", "library(RSQLite)").Run() != nil && os.Getenv("CI") == "" {
		t.Skip("needs R with RSQLite")
	}
	path := written(t, "open.R", func(w io.Writer) error { _, err := io.WriteString(w, script); return err })
	if out, err := exec.Command("Rscript", path, written(t, "r.csv", awkward.WriteCSV), written(t, "r.db", awkward.WriteSQLite)).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
}

func TestRepeatedNamesAreKeptApart(t *testing.T) {
	result := &query.Result{Columns: []string{"x", "x", "X"}, Rows: [][]any{{int64(1), 2.5, "\xff"}}}
	var out bytes.Buffer
	trialtest.Check(t, result.WriteJSON(&out))
	same(t, "[{\"x\":1,\"x:2\":2.5,\"X\":\"\ufffd\"}]\n", out.String())
	trialtest.Check(t, result.WriteSQLite(io.Discard))
}
