package claims

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/internal/tabular"
	"github.com/custody/custody/evidence/query"
)

// maxTableCells keeps a pivot, which multiplies rows by columns, within what a paper could print.
const maxTableCells = 100_000

// defaultDigits is how many significant digits a fraction with no format shows.
const defaultDigits = 4

// tableLine is a [table.NAME].
type tableLine struct {
	selection
	// Pivot names the column whose values become headings.
	Pivot string `toml:"pivot"`
	// Format is for every column of fractions, or every pivoted one, that Formats does not name.
	Format   string            `toml:"format"`
	Formats  map[string]string `toml:"formats"`
	Headings map[string]string `toml:"headings"`
	// Best is "min" or "max", or a table that gives one of those for each column that competes.
	Best any `toml:"best"`
}

func (t *tableLine) check() error {
	for _, format := range append(slices.Sorted(maps.Values(t.Formats)), t.Format) {
		if err := checkFormat(format); err != nil {
			return err
		}
		if numbers := typedInFormat(format); len(numbers) > 0 {
			return typedError("its format", numbers, "{=%s}")
		}
	}
	directions := []any{t.Best}
	if byColumn, is := t.Best.(map[string]any); is {
		directions = slices.Collect(maps.Values(byColumn))
	}
	if slices.ContainsFunc(directions, func(d any) bool { return d != nil && d != "min" && d != "max" }) {
		return errors.New(`its best must be "min" or "max", or give one for each column, as { solved = "max", par2 = "min" } does`)
	}
	return nil
}

// grid is a table's cells, before they are written as text.
type grid struct {
	columns []gridColumn
	rows    [][]any
}

type gridColumn struct {
	// name is the query's column that gives the cells, and pivot the value that chose them.
	name, pivot string
	pivoted     bool
	// label says that the column names its row, and competes with no other.
	label bool
}

// build returns the table to print, and the same with its numbers unrounded.
func (t *tableLine) build(a *answer) (shown, data *tabular.Table, err error) {
	if len(a.cells) == 0 {
		return nil, nil, errors.New("its query gives no row")
	}
	g, err := t.arrange(a)
	if err != nil {
		return nil, nil, err
	}
	if err := t.checkNames(g); err != nil {
		return nil, nil, err
	}
	exact := &query.Result{Columns: t.headings(g), Rows: g.rows}
	shown = new(exact.Table())
	for column := range g.columns {
		if err := t.write(g, column, shown); err != nil {
			return nil, nil, fmt.Errorf("column %.60q: %w", exact.Columns[column], err)
		}
	}
	for i, row := range g.rows {
		t.embolden(g, row, shown.Rows[i])
	}
	return shown, new(exact.Table()), nil
}

func (t *tableLine) arrange(a *answer) (*grid, error) {
	if t.Pivot != "" {
		return pivot(a, t.Pivot)
	}
	if len(a.cells)*len(a.columns) > maxTableCells {
		return nil, errTableSize
	}
	g := &grid{rows: a.cells}
	for i, name := range a.columns {
		g.columns = append(g.columns, gridColumn{name: name, label: i == 0})
	}
	return g, nil
}

var errTableSize = fmt.Errorf("it has more than the limit of %d cells; `custody query --format csv` writes rows in bulk", maxTableCells)

// pivot gives each value of one column columns of its own. The columns before that one name the
// row, and those after it give the cells; if it is the first, only the last gives cells.
func pivot(a *answer, name string) (*grid, error) {
	at := slices.IndexFunc(a.columns, func(column string) bool { return strings.EqualFold(column, name) })
	switch {
	case at < 0:
		return nil, fmt.Errorf("its pivot %.60q is no column of its query, which gives %.200s", name, strings.Join(a.columns, ", "))
	case at == len(a.columns)-1:
		return nil, fmt.Errorf("its pivot %s is the last column, so none is left to give the cells", name)
	}
	labelsFrom, labelsTo, cellsFrom := 0, at, at+1
	if at == 0 {
		labelsFrom, labelsTo, cellsFrom = 1, len(a.columns)-1, len(a.columns)-1
	}
	g := &grid{}
	for _, label := range a.columns[labelsFrom:labelsTo] {
		g.columns = append(g.columns, gridColumn{name: label, label: true})
	}
	rowOf, columnOf, filled := map[string]int{}, map[string]int{}, map[[2]int]bool{}
	for _, cells := range a.cells {
		labels, heading := cells[labelsFrom:labelsTo], cmp.Or(query.Text(cells[at]), "(none)")
		key := fmt.Sprintf("%#v", labels)
		if _, known := rowOf[key]; !known {
			rowOf[key], g.rows = len(g.rows), append(g.rows, slices.Clone(labels))
		}
		if _, known := columnOf[heading]; !known {
			columnOf[heading] = len(g.columns)
			for _, source := range a.columns[cellsFrom:] {
				g.columns = append(g.columns, gridColumn{name: source, pivot: heading, pivoted: true})
			}
		}
		row, column := rowOf[key], columnOf[heading]
		switch {
		case len(g.rows)*len(g.columns) > maxTableCells:
			return nil, errTableSize
		case filled[[2]int{row, column}]:
			return nil, fmt.Errorf("several rows would fill the cell of %.100v under %.60q; GROUP BY makes one of them", labels, heading)
		}
		filled[[2]int{row, column}] = true
		g.widen(row)
		copy(g.rows[row][column:], cells[cellsFrom:])
	}
	for row := range g.rows {
		g.widen(row)
	}
	return g, nil
}

func (g *grid) widen(row int) {
	g.rows[row] = append(g.rows[row], make([]any, len(g.columns)-len(g.rows[row]))...)
}

// checkNames refuses a format, a heading or a best that would silently apply to nothing.
func (t *tableLine) checkNames(g *grid) error {
	known := map[string]bool{}
	for _, column := range g.columns {
		known[column.name] = true
		if column.pivoted {
			known[column.pivot] = true
		}
	}
	byColumn, _ := t.Best.(map[string]any)
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(t.Formats)), slices.Sorted(maps.Keys(t.Headings)), slices.Sorted(maps.Keys(byColumn))) {
		if !known[name] {
			return fmt.Errorf("it has no column %.60q; did you mean %q?", name, nearest(name, known))
		}
	}
	return nil
}

func (t *tableLine) headings(g *grid) (headings []string) {
	heading := func(name string) string {
		if given, has := t.Headings[name]; has {
			return given
		}
		return name
	}
	last := g.columns[len(g.columns)-1]
	several := slices.ContainsFunc(g.columns, func(c gridColumn) bool { return c.pivoted && c.name != last.name })
	for _, column := range g.columns {
		switch {
		case !column.pivoted:
			headings = append(headings, heading(column.name))
		case several:
			headings = append(headings, heading(column.pivot)+" "+heading(column.name))
		default:
			headings = append(headings, heading(column.pivot))
		}
	}
	return headings
}

// write puts one column's cells in their format.
func (t *tableLine) write(g *grid, at int, shown *tabular.Table) (err error) {
	column := g.columns[at]
	own := cmp.Or(t.Formats[column.pivot], t.Formats[column.name])
	takesDefault := column.pivoted || slices.ContainsFunc(g.rows, func(row []any) bool {
		_, isFraction := row[at].(float64)
		return isFraction
	})
	// Whole numbers take a format for whole numbers too.
	if parts := formatPattern().FindStringSubmatch(t.Format); parts != nil && parts[4] == "d" {
		takesDefault = !column.label
	}
	for i, row := range g.rows {
		cell := &shown.Rows[i][at]
		_, isNumber := asFraction(row[at])
		switch {
		case row[at] == nil:
			cell.Text, cell.Number = "–", true // so that it stands with the numbers
		case own != "" && (isNumber || strings.Contains(own, "%s")):
			cell.Text, err = format(own, row[at])
		case t.Format != "" && isNumber && takesDefault && (!column.label || len(g.columns) == 1):
			cell.Text, err = format(t.Format, row[at])
		default:
			cell.Text = query.Rounded(row[at], defaultDigits)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// embolden marks the best of each contest in a row, and whatever prints the same as the best.
func (t *tableLine) embolden(g *grid, row []any, cells []tabular.Cell) {
	type contest struct{ direction, quantity string }
	entrants := map[contest][]int{}
	for at, column := range g.columns {
		direction, _ := t.Best.(string)
		if byColumn, is := t.Best.(map[string]any); is {
			direction, _ = byColumn[column.name].(string)
		} else if column.label {
			continue
		}
		if _, isNumber := asFraction(row[at]); isNumber && direction != "" {
			c := contest{direction: direction}
			if column.pivoted {
				c.quantity = column.name
			}
			entrants[c] = append(entrants[c], at)
		}
	}
	byValue := func(a, b int) int {
		x, _ := asFraction(row[a])
		y, _ := asFraction(row[b])
		return cmp.Compare(x, y)
	}
	for c, columns := range entrants {
		best := slices.MaxFunc(columns, byValue)
		if c.direction == "min" {
			best = slices.MinFunc(columns, byValue)
		}
		for _, at := range columns {
			cells[at].Bold = byValue(at, best) == 0 || cells[at].Text == cells[best].Text
		}
	}
}
