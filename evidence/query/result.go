package query

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/custody/custody/evidence/internal/tabular"
	"github.com/custody/custody/evidence/query/internal/engine"
)

// Result is a query's answer, and what stands behind it.
type Result struct {
	Columns []string `json:"columns"`
	// Rows holds nil, int64, finite float64 and string.
	Rows [][]any `json:"rows"`
	// Evidence names the trials that the result rests on.
	Evidence []string    `json:"evidence"`
	Read     []TableRead `json:"read"`
	Skipped  Skipped     `json:"skipped"`
	// SharingRuns names those of the trials that may hold the same runs, through reuse or a retry.
	SharingRuns []string `json:"sharing_runs"`

	counts bool
}

// Skipped tells of the aggregate that left out the largest share of its rows as NULL.
type Skipped = engine.Skipped

// FromEvidence reports whether the query reads some column, or counts rows. `select 97.5 from runs` does neither.
func (r *Result) FromEvidence() bool {
	return slices.ContainsFunc(r.Read, func(t TableRead) bool { return len(t.Columns) > 0 || r.counts })
}

var rawColumns = []string{"stdout", "stderr", "json", "metadata", "request", "response"}

// Extracts reports whether the query reads raw text. What it fails to find there is NULL in no column, and only Skipped shows it.
func (r *Result) Extracts() bool {
	return slices.ContainsFunc(r.Total().Columns, func(column string) bool { return slices.Contains(rawColumns, column) })
}

// Total adds up the tables that were read. Its Table is the first one's.
func (r *Result) Total() TableRead {
	total := TableRead{NullIn: map[string]int{}}
	for _, t := range r.Read {
		total.Table = cmp.Or(total.Table, t.Table)
		total.Columns = append(total.Columns, t.Columns...)
		total.Seen += t.Seen
		total.Hidden += t.Hidden
		total.Null += t.Null
		total.Superseded = max(total.Superseded, t.Superseded) // the tables share their runs
		for name, count := range t.NullIn {
			total.NullIn[name] += count
		}
	}
	return total
}

// Text spells a cell out in full. NULL is "".
func Text(cell any) string {
	switch value := cell.(type) {
	case string:
		return value
	case int64:
		return strconv.FormatInt(value, 10)
	case float64:
		if size := math.Abs(value); size != 0 && (size < 1e-6 || size >= 1e15) {
			return strconv.FormatFloat(value, 'e', -1, 64)
		}
		return strconv.FormatFloat(value, 'f', -1, 64)
	}
	return ""
}

// Rounded is Text for people: a float has so many significant digits, or all those before its point.
func Rounded(cell any, digits int) string {
	x, isFloat := cell.(float64)
	if !isFloat {
		return Text(cell)
	}
	if math.Abs(x) >= math.Pow10(digits) && math.Abs(x) < 1e15 {
		return Text(math.Round(x))
	}
	x, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', digits, 64), 64)
	return Text(x)
}

// Table holds the cells in full.
func (r *Result) Table() tabular.Table { return r.table(Text) }

func (r *Result) table(spell func(any) string) tabular.Table {
	table := tabular.Table{Headings: r.Columns, Rows: make([][]tabular.Cell, len(r.Rows))}
	for i, row := range r.Rows {
		table.Rows[i] = make([]tabular.Cell, len(row))
		for j, cell := range row {
			_, isText := cell.(string)
			table.Rows[i][j] = tabular.Cell{Text: spell(cell), Number: cell != nil && !isText}
		}
	}
	return table
}

// uniqueNames numbers each name that repeats an earlier one, for a format that needs them apart.
func uniqueNames(names []string, same func(string) string) []string {
	unique := make([]string, len(names))
	taken, repeats := map[string]bool{}, map[string]int{}
	for i, name := range names {
		for unique[i] = name; taken[same(unique[i])]; {
			repeats[name]++
			unique[i] = engine.Variant(name, repeats[name]+1)
		}
		taken[same(unique[i])] = true
	}
	return unique
}
