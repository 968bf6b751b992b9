package compare

import (
	"slices"
	"strings"

	"github.com/custody/custody/evidence/query"
)

// row is one row of a result.
type row struct {
	columns []string
	cells   []any
}

func (r row) cell(name string) any { return r.cells[slices.Index(r.columns, name)] }

// ask runs a query that only steers the comparison.
func (c *comparer) ask(sql string) ([]row, error) {
	result, err := c.db.Run(query.Query{SQL: sql})
	if err != nil {
		return nil, err
	}
	rows := make([]row, len(result.Rows))
	for i, cells := range result.Rows {
		rows[i] = row{result.Columns, cells}
	}
	return rows, nil
}

// state runs a query whose numbers are shown, and keeps it.
func (c *comparer) state(gives, sql string) ([]row, error) {
	c.Queries = append(c.Queries, Statement{gives, sql})
	return c.ask(sql)
}

func (r row) text(name string) string { return query.Text(r.cell(name)) }

func (r row) count(name string) int {
	n, _ := r.cell(name).(int64)
	return int(n)
}

func (r row) number(name string) *float64 {
	switch x := r.cell(name).(type) {
	case float64:
		return &x
	case int64:
		return new(float64(x))
	}
	return nil
}

// estimate reads the named column, with its interval from low and high.
func (r row) estimate(name string) *Estimate {
	value := r.number(name)
	if value == nil {
		return nil
	}
	return &Estimate{*value, r.number("low"), r.number("high")}
}

// byPart splits rows into their parts, in the order in which those first appear.
func byPart(rows []row) [][]row {
	var parts [][]row
	index := map[string]int{}
	for _, r := range rows {
		i, known := index[r.text("part")]
		if !known {
			i, index[r.text("part")], parts = len(parts), len(parts), append(parts, nil)
		}
		parts[i] = append(parts[i], r)
	}
	return parts
}

// literal is text as SQL.
func literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }

// fill puts SQL in place of each {name}. What it puts in is not searched again.
func fill(template string, namesAndSQL ...string) string {
	return strings.NewReplacer(namesAndSQL...).Replace(template)
}
