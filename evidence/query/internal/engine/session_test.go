package engine

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/ncruces/go-sqlite3"
)

func emptyRuns() []*Table {
	runs := &Table{Name: "runs"}
	for _, name := range []string{"role", "case_name", "status", "wall_s", "cpu_s", "metric.size", "tag.size", "metric.acc:1", "metric.Acc:2", "metric.loss"} {
		runs.Columns = append(runs.Columns, Column{Name: name, Type: Text, Cells: new(Cells)})
	}
	return []*Table{runs, {Name: "records", Columns: []Column{{Name: "json", Type: Text, Cells: new(Cells)}}}}
}

func TestRefusals(t *testing.T) {
	file := filepath.Join(t.TempDir(), "new.db")
	for sql, want := range map[string]string{
		"select wall from runs":                                    "no such column: wall; the nearest is wall_s",
		"select r.staus from runs r":                               "the nearest is status",
		"select size from runs":                                    `write "metric.size" or "tag.size"`,
		"select metric.loss from runs":                             `write "metric.loss"`,
		`select "metric.acc" from runs`:                            `write "metric.acc:1" or "metric.Acc:2"`,
		`select "metric.los" from runs`:                            `the nearest is "metric.loss"`,
		`select 1 from runs where role = "z3"`:                     "text goes in single quotes",
		"select json from runs":                                    "it is a column of records",
		"select 1 from runs join runs b using (casenam)":           "the nearest is case_name",
		"select 1 from run":                                        "no such table: run; the nearest is runs",
		"select MEDAIN(wall_s) from runs":                          "no such function: medain; the nearest is median",
		"select mean(wall_s) from runs":                            "the nearest is avg",
		"select random()":                                          "no clock and no randomness",
		"select date('now')":                                       "no clock and no randomness",
		"select current_timestamp":                                 "no clock and no randomness",
		"select load_extension('x')":                               "no such function",
		"select * from pragma_compile_options":                     "no such table",
		"select * from sqlite_master":                              "no such table",
		"delete from runs":                                         "read-only",
		"update runs set role = 'x'":                               "read-only",
		"create table x(y)":                                        "read-only",
		"pragma temp_store = file":                                 "read-only",
		"begin":                                                    "read-only",
		"/**/ explain select 1":                                    "only SELECT",
		"attach '" + file + "' as x":                               "read-only",
		"vacuum into '" + file + "'":                               "read-only",
		"select 1; select 2":                                       "one statement",
		" -- nothing":                                              "empty",
		"select 1\x00 from runs":                                   "NUL",
		"select $x":                                                "parameter",
		"select exp(1000) as big":                                  `"big" is infinite`,
		"select avg('12,400')":                                     `avg(): "12,400" is not a number`,
		"select median(1e999)":                                     "infinite",
		"select quantile(1, 90)":                                   "q must be from 0 to 1",
		"select ci_low(1, 95)":                                     "the level must be between 0 and 1",
		"select bootstrap_low(1, 'mode')":                          "'mean', 'median' or 'geomean'",
		"select wilson_low(0.5)":                                   "it takes 0 or 1",
		"select stderr(1, null)":                                   "cluster is NULL",
		"select pass_at(1, 2, 3)":                                  "c from 0 to n",
		"select regexp_substr('a', '(')":                           "missing closing )",
		"select quantile(1, value) from json_each('[0, 1]')":       "may differ from row to row",
		"select sum(9223372036854775807) from json_each('[0, 1]')": "too large",
		"select " + strings.Repeat("(", 1e5) + strings.Repeat(")", 1e5): "",
	} {
		if _, err := Run(emptyRuns(), sql, nil, LimitsFor(0)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s: got %v, want %q", sql, err, want)
		}
	}
	if _, err := os.Stat(file); err == nil {
		t.Error("a query wrote a file")
	}
	if got := query(t, "\ufeffselect 1;\r\n-- done\r\n"); got[0][0] != int64(1) {
		t.Errorf("got %v", got)
	}
}

func TestLimits(t *testing.T) {
	const endless = "with recursive n(i) as (select 1 union all select i + 1 from n) "
	roomy := Limits{Steps: 1e12, Memory: 1 << 30, Result: 1 << 30, Time: time.Hour}
	for _, test := range []struct {
		sql, of string
		tighten func(*Limits)
	}{
		{endless + "select count(*) from n", "steps", func(l *Limits) { l.Steps = 1e5 }},
		{"select pass_at(1e9, 2e9, 1)", "steps", func(l *Limits) { l.Steps = 1e5 }},
		{endless + "select bootstrap_low(i, 'mean') from (select i from n limit 500)", "steps", func(l *Limits) { l.Steps = 1e5 }},
		{endless + "select zeroblob(999) || i from n order by -i", "memory", func(l *Limits) { l.Memory = 8 << 20 }},
		{endless + "select median(i) from n", "memory", func(l *Limits) { l.Memory = 2 << 20 }},
		{endless + "select i from n", "size", func(l *Limits) { l.Result = 1 << 20 }},
		{"select zeroblob(1e9)", "size", func(*Limits) {}},
		{strings.Repeat(" ", MaxSQLBytes+1), "size", func(*Limits) {}},
		{endless + "select count(*) from n", "time", func(l *Limits) { l.Time = time.Millisecond }},
	} {
		limits := roomy
		test.tighten(&limits)
		_, err := Run(nil, test.sql, nil, limits)
		if limit, stopped := errors.AsType[*LimitError](err); !stopped || limit.Of != test.of {
			t.Errorf("%.120s: got %v, want the limit on %s", test.sql, err, test.of)
		}
	}
}

// mixed is a table with every type, and the SQL that makes an ordinary table of the same rows.
func mixed(size int) (*Table, string) {
	random := rand.New(rand.NewPCG(9, 10))
	texts := []string{"", "a", "A", "1", "1.0", "2", "μ", strings.Repeat("long", 2000)}
	s, n, x, id := new(Cells), new(Cells), new(Cells), new(Cells)
	table := &Table{Name: "t", Columns: []Column{
		{Name: "s", Type: Text, Cells: s}, {Name: "n", Type: Integer, Cells: n}, {Name: "x", Type: Real, Cells: x}, {Name: "id", Type: Text, Cells: id},
	}}
	var sql strings.Builder
	sql.WriteString("create table t(s text, n integer, x real, id text);")
	for row := range size {
		table.Rows = append(table.Rows, int32(row))
		values := []any{nil, nil, nil, fmt.Sprint("case-", row/2)}
		id.SetText(row, values[3].(string))
		if i := random.IntN(len(texts) + 1); i < len(texts) {
			values[0] = texts[i]
			s.SetText(row, texts[i])
		}
		if i := random.Int64N(5); i > 0 {
			values[1] = i - 2
			n.SetInt(row, i-2)
		}
		if i := random.IntN(6); i > 0 {
			values[2] = float64(i) / 2
			x.SetFloat(row, float64(i)/2)
		}
		fmt.Fprintf(&sql, "insert into t values (%s, %s, %s, %s);", sqlite3.Quote(values[0]), sqlite3.Quote(values[1]), sqlite3.Quote(values[2]), sqlite3.Quote(values[3]))
	}
	return table, sql.String()
}

func TestSortedScansAgreeWithAnOrdinaryTable(t *testing.T) {
	table, create := mixed(120)
	conn, err := sqlite3.Open(":memory:")
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.Exec(create); err != nil {
		t.Fatal(err)
	}
	queries := []string{
		"select s, x from t order by s, x", "select n, s from t order by n desc, s", "select x from t order by x nulls last",
		"select distinct s from t order by 1", "select count(*) from t group by s collate nocase order by 1",
		"select count(*) from t a join t b using (s, n, x)", "select count(*) from t a join t b on a.s = b.s collate nocase",
		"select count(*) from t where s in ('a', 1) and n in (select x from t)",
	}
	for _, a := range []string{"s", "n", "x", "id"} {
		for _, b := range []string{"s", "n", "x"} {
			queries = append(queries,
				fmt.Sprintf("select %s, %s, count(*) from t group by 1, 2 order by 1, 2", a, b),
				fmt.Sprintf("select count(*) from t a left join t b on a.%s = b.%s", a, b),
				fmt.Sprintf("select count(*) from t a join t b on +a.%s is b.%s and a.n = b.n", a, b))
		}
	}
	for _, sql := range queries {
		stmt, _, err := conn.Prepare(sql)
		if err != nil {
			t.Fatal(err)
		}
		var want [][]any
		for stmt.Step() {
			row, _, _ := readRow(stmt, make([]string, stmt.ColumnCount()))
			want = append(want, row)
		}
		stmt.Close()
		if diff := cmp.Diff(want, query(t, sql, table)); diff != "" {
			t.Errorf("%s: %.500s", sql, diff)
		}
	}
}

func TestAJoinTakesStepsInProportionToItsRows(t *testing.T) {
	table, _ := mixed(4000)
	limits := LimitsFor(0)
	limits.Steps = 100 * 4000
	result, err := Run([]*Table{table}, "select count(*) from t a join t b using (id)", nil, limits)
	if err != nil || result.Rows[0][0] != int64(8000) {
		t.Fatal(result, err)
	}
	if read := result.Read; len(read) != 1 || len(read[0].Columns) != 1 || read[0].Columns[0].Name != "id" {
		t.Errorf("it read %v", read)
	}
}
