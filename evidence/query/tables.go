package query

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/evidence/query/internal/engine"
	"github.com/custody/custody/transports/lazy"
)

// table is a sheet as SQL sees it.
type table struct {
	engine.Table
	sheet *sheet
	// holds says what one row is.
	holds string
	// measured holds the names of the measured columns, and their aliases.
	measured map[string]bool
}

func (l *loader) tables() []*table {
	db := l.db
	for _, c := range l.runs.tags {
		c.preferNumbers(db.attempts.length)
	}
	db.samples.column("sample").preferNumbers(db.samples.length)

	all := l.runs.namedColumns()
	attempts := db.newTable("attempts", "run, superseded ones too", db.attempts, all)
	counted := slices.DeleteFunc(slices.Clone(all), func(c column) bool { return c.Name == "attempt" || c.Name == "superseded" })
	runs := db.newTable("runs", "verdict that counts", db.attempts, counted)
	runs.Rows = slices.DeleteFunc(runs.Rows, func(row int32) bool {
		_, superseded := slices.BinarySearch(db.superseded, row)
		return superseded
	})
	return []*table{
		runs, attempts,
		db.newTable("records", "line of a JSON Lines or CSV output file, JSON output file, or JSON line on standard output", db.records, db.withKey(db.records)),
		db.newTable("samples", "sample, epoch and scorer in an Inspect or lm-evaluation-harness log", db.samples, db.withKey(db.samples)),
		db.newTable("calls", "model call", db.calls, db.withKey(db.calls)),
		db.newTable("findings", "finding of an audit", db.findings, values(db.findings.columns)),
	}
}

func values(columns []*column) []column {
	copies := make([]column, len(columns))
	for i, c := range columns {
		copies[i] = *c
	}
	return copies
}

// newTable puts the column evidence first, and leaves out the rows of trials that did not verify.
func (db *DB) newTable(name, holds string, s *sheet, columns []column) *table {
	t := &table{sheet: s, holds: holds, measured: map[string]bool{}}
	t.Name, t.Rows = name, make([]int32, 0, s.length)
	evidence := engine.Column{Name: "evidence", Type: engine.Text, Cells: new(engine.Cells), Via: make([]int32, 0, s.length)}
	for i, trial := range db.trials {
		evidence.Cells.SetText(i, trial.name)
		for row := len(evidence.Via); row < s.ends[i]; row++ {
			evidence.Via = append(evidence.Via, int32(i))
			if trial.err == nil {
				t.Rows = append(t.Rows, int32(row))
			}
		}
	}
	t.Columns = []engine.Column{evidence}
	for _, c := range columns {
		t.Columns, t.measured[c.Name] = append(t.Columns, c.Column), c.measured
	}
	return t
}

// withKey lists a sheet's columns, after those that say whose run a row is.
func (db *DB) withKey(s *sheet) []column {
	var key []column
	for _, name := range runKey {
		c := *db.attempts.column(name)
		c.Via = s.runs
		key = append(key, c)
	}
	return append(key, values(s.columns)...)
}

// withRuns is the table as a `where` sees it: with the other columns of each row's run.
// A query's own SQL does not see those, since they would be ambiguous in a join with runs.
func (db *DB) withRuns(t *table) *engine.Table {
	if t.sheet == db.attempts || t.sheet == db.findings {
		return &t.Table
	}
	wide := &engine.Table{Name: t.Name, Columns: slices.Clone(t.Columns), Rows: t.Rows}
	for _, c := range db.table("runs").Columns {
		if !slices.ContainsFunc(t.Columns, func(own engine.Column) bool { return own.Name == engine.Fold(c.Name) }) {
			c.Via = t.sheet.runs
			wide.Columns = append(wide.Columns, c)
		}
	}
	return wide
}

// namedColumns lists the fields, the tags and the metrics, and then the bare names that are unique.
func (f *runFiller) namedColumns() []column {
	columns := values(f.columns)
	extras := columns[len(runFields):]
	slices.SortFunc(extras, func(a, b column) int {
		return cmp.Or(cmp.Compare(b.Name[0], a.Name[0]), cmp.Compare(a.Name, b.Name)) // "tag." before "metric."
	})
	uses := map[string]int{"evidence": 1, engine.RowName: 1}
	for _, c := range columns {
		name := engine.Fold(c.Name)
		uses[name]++
		if _, bare, isExtra := strings.Cut(name, "."); isExtra {
			uses[bare]++
		}
	}
	var aliases []column
	variants := map[string]int{}
	for i := range extras {
		c := &extras[i]
		_, bare, _ := strings.Cut(c.Name, ".")
		switch folded := engine.Fold(c.Name); {
		case uses[folded] > 1:
			variants[folded]++
			c.Name = engine.Variant(c.Name, variants[folded])
		case uses[engine.Fold(bare)] == 1:
			alias := *c
			alias.Name = bare
			if f.ownTags[c.Name] {
				c.Name, alias.Name = alias.Name, c.Name
			}
			alias.AliasOf = c.Name
			aliases = append(aliases, alias)
		}
	}
	return append(columns, aliases...)
}

// plainNumber leaves out the spellings that a number would not keep, such as 007 and 3.10.
var plainNumber = lazy.Regexp(`^-?(0|[1-9]\d{0,14})(\.(0|\d{0,15}[1-9]))?([eE][-+]\d{1,2})?$`)

// preferNumbers makes a column of text numeric if all its values are plain
// numbers, so that a matrix of sizes sorts and compares as one would expect.
func (c *column) preferNumbers(rows int) {
	if c.Cells == nil {
		return
	}
	numbers := new(engine.Cells)
	parsed, spelling := map[string]float64{}, map[float64]string{}
	for row := range rows {
		if c.Cells.IsNull(row) {
			continue
		}
		value := c.Cells.Text(row)
		x, known := parsed[value]
		if !known {
			x, _ = strconv.ParseFloat(value, 64)
			if !plainNumber().MatchString(value) || spelling[x] != "" {
				return
			}
			parsed[value], spelling[x] = x, value
		}
		if strings.ContainsAny(value, ".eE") {
			numbers.SetFloat(row, x)
		} else {
			numbers.SetInt(row, int64(x))
		}
	}
	c.Cells, c.Type = numbers, engine.Numeric
}

// Table describes one of the tables.
type Table struct {
	Name string `json:"name"`
	// Holds says what one row is.
	Holds   string   `json:"one_row_for_each"`
	Columns []Column `json:"columns"`
}

// Column describes a column by its name and, if it has one, its other name.
type Column struct {
	Name  string `json:"name"`
	Alias string `json:"alias,omitzero"`
}

// Tables lists the tables with all their columns, loaded or not.
func (db *DB) Tables() []Table {
	var tables []Table
	for _, t := range db.tables {
		described := Table{Name: t.Name, Holds: t.holds}
		for _, c := range t.Columns {
			if c.AliasOf == "" {
				described.Columns = append(described.Columns, Column{Name: c.Name})
				continue
			}
			i := slices.IndexFunc(described.Columns, func(d Column) bool { return d.Name == c.AliasOf })
			described.Columns[i].Alias = c.Name
		}
		tables = append(tables, described)
	}
	return tables
}

// Spell is a column's name as one types it in SQL.
func Spell(name string) string { return engine.Spell(name) }

// Functions lists the aggregates that a query has beside SQLite's own.
func Functions() []string { return engine.Statistics() }
