package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/evidence/query/internal/engine"
)

// TableRead says what stands behind a result in one table.
type TableRead struct {
	Table   string   `json:"table"`
	Columns []string `json:"columns"`
	// Seen counts the rows that the SQL could see, and Hidden those that Where kept from it.
	Seen   int `json:"seen"`
	Hidden int `json:"hidden"`
	// Null counts the rows seen that lack a measurement which the SQL reads, such as a metric or a time.
	Null int `json:"null"`
	// NullIn counts the NULLs of each column that was read and has any.
	NullIn map[string]int `json:"null_in"`
	// Superseded counts the earlier attempts of the runs behind the rows seen.
	Superseded int `json:"superseded"`
}

func (db *DB) account(read engine.Table, where string, limits engine.Limits) (TableRead, error) {
	t := db.table(read.Name)
	if !t.sheet.wanted {
		return TableRead{}, fmt.Errorf("the table %s was not loaded for this query", t.Name)
	}
	a := TableRead{Table: t.Name, Columns: []string{}, Seen: len(read.Rows), Hidden: len(t.Rows) - len(read.Rows), NullIn: map[string]int{}}
	lacking, readsMeasure := make([]bool, len(read.Rows)), false
	for _, c := range read.Columns {
		name := cmp.Or(c.AliasOf, c.Name)
		if c.Cells == nil || slices.Contains(a.Columns, name) {
			continue
		}
		a.Columns = append(a.Columns, name)
		measured := t.measured[name]
		readsMeasure = readsMeasure || measured
		nulls := 0
		for i, row := range read.Rows {
			if !c.Cells.IsNull(c.Cell(row)) {
				continue
			}
			nulls++
			if measured && !lacking[i] {
				lacking[i] = true
				a.Null++
			}
		}
		if nulls > 0 {
			a.NullIn[name] = nulls
		}
	}
	if !readsMeasure {
		if err := t.sheet.firstUnread(read.Rows); err != nil {
			return a, err
		}
	}
	var err error
	a.Superseded, err = db.countSuperseded(t, read.Rows, where, limits)
	return a, err
}

// firstUnread fails if one of the rows stands for an output that could not be read. A query
// that reads no measured cell would otherwise count it as one ordinary row.
func (s *sheet) firstUnread(rows []int32) error {
	for _, row := range slices.Sorted(maps.Keys(s.unread)) {
		if _, visible := slices.BinarySearch(rows, row); visible {
			return s.unread[row]
		}
	}
	return nil
}

// countSuperseded counts the attempts that a visible run replaced. For the table
// runs it adds those that the condition would let through, such as the runs of a dropped case.
func (db *DB) countSuperseded(t *table, visible []int32, where string, limits engine.Limits) (int, error) {
	if len(db.superseded) == 0 || t.sheet == db.findings {
		return 0, nil
	}
	touched := map[int32]bool{}
	for _, row := range visible {
		if t.sheet != db.attempts {
			row = t.sheet.runs[row]
		}
		for _, attempt := range db.replaced[row] {
			touched[attempt] = true
		}
	}
	if t.Name != "runs" {
		return len(touched), nil
	}
	attempts := db.table("attempts")
	matching, err := attempts.Rows, error(nil)
	if where != "" {
		matching, err = db.narrow(attempts, where, limits)
	}
	for _, row := range db.superseded {
		if _, matches := slices.BinarySearch(matching, row); matches {
			touched[row] = true
		}
	}
	return len(touched), err
}

// restsOn lists the trials behind a result. A count of nothing rests on the trials in which nothing
// was found, so one is left out only if the condition names the column evidence and shows none of its rows.
func (db *DB) restsOn(read []engine.Table, where string) []*trial {
	if len(read) == 0 {
		return nil
	}
	if !engine.Mentions(where)["evidence"] {
		return db.trials
	}
	var trials []*trial
	for i, trial := range db.trials {
		if slices.ContainsFunc(read, func(t engine.Table) bool { return db.showsRowOf(i, t) || db.mayShowRowOf(trial, t.Name, where) }) {
			trials = append(trials, trial)
		}
	}
	if trials == nil {
		return db.trials
	}
	return trials
}

func (db *DB) showsRowOf(trial int, read engine.Table) bool {
	ends := db.table(read.Name).sheet.ends
	first := 0
	if trial > 0 {
		first, _ = slices.BinarySearch(read.Rows, int32(ends[trial-1]))
	}
	return first < len(read.Rows) && int(read.Rows[first]) < ends[trial]
}

// mayShowRowOf reports whether the condition could hold for a row of the trial, going by its
// name alone. Every other column is NULL, which SQL takes for a value that is not known.
func (db *DB) mayShowRowOf(t *trial, tableName, where string) bool {
	probe := &engine.Table{Name: tableName, Columns: slices.Clone(db.withRuns(db.table(tableName)).Columns), Rows: []int32{0}}
	for i := range probe.Columns {
		probe.Columns[i].Cells, probe.Columns[i].Via = new(engine.Cells), nil
	}
	probe.Columns[0].Cells.SetText(0, t.name)
	rows, err := engine.Filter([]*engine.Table{probe}, "("+where+"\n) is not false", engine.LimitsFor(1))
	return err != nil || len(rows) > 0
}
