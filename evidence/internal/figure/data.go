package figure

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// The columns that a figure's query may give.
const (
	columnSeries = "series"
	columnX      = "x"
	columnY      = "y"
	columnLow    = "low"
	columnHigh   = "high"
	columnError  = "error" // half the length of an error bar
)

const (
	maxCategories = 100
	// Within these, no difference or ratio of two values overflows.
	largest, smallest = 1e100, 1e-100
)

// layout gives the position of each column that the rows have.
type layout map[string]int

func (l layout) has(column string) bool {
	_, has := l[column]
	return has
}

func (f *Figure) findColumns(columns []string) (layout, error) {
	found := layout{}
	known := slices.Concat(f.kind.needs, f.kind.takes)
	usage := fmt.Sprintf("the query of %s gives %s, and may give %s; name them with AS",
		f.spec.Kind, strings.Join(f.kind.needs, " and "), strings.Join(f.kind.takes, ", "))
	for at, column := range columns {
		name := strings.ToLower(column)
		if f.spec.Kind == "ecdf" && name == columnY { // so that a cactus's query serves too
			name = columnX
		}
		if !slices.Contains(known, name) || found.has(name) {
			return nil, fmt.Errorf("it has no use for the column %.60q: %s", column, usage)
		}
		found[name] = at
	}
	for _, name := range f.kind.needs {
		if !found.has(name) {
			return nil, fmt.Errorf("it lacks the column %s: %s", name, usage)
		}
	}
	if found.has(columnLow) != found.has(columnHigh) || (found.has(columnLow) && found.has(columnError)) {
		return nil, errors.New("error bars need both low and high, or else error alone")
	}
	if f.kind.categories && !found.has(columnX) && found.has(columnSeries) { // one bar or box for each series
		found[columnX] = found[columnSeries]
		delete(found, columnSeries)
	}
	f.named, f.bounded = found.has(columnSeries), found.has(columnLow) || found.has(columnError)
	return found, nil
}

// read groups the rows into series, in the order of their first rows.
func (f *Figure) read(l layout, rows [][]any) error {
	isName := func(row []any) bool {
		_, isNumber := number(row[l[columnX]])
		return row[l[columnX]] != nil && !isNumber
	}
	categorical := f.kind.categories || (f.spec.Kind == "line" && !f.spec.LogX && slices.ContainsFunc(rows, isName))
	var undrawn, unbounded int
	for i, cells := range rows {
		r := row{l, cells}
		s, err := f.seriesNamed(r.name(columnSeries))
		if err != nil {
			return err
		}
		p := point{row: i}
		if categorical {
			if p.x, err = f.category(r.name(columnX)); err != nil {
				return err
			}
		}
		if r.isNull(columnY) || (!categorical && r.isNull(columnX)) {
			undrawn++
			continue
		}
		if r.lacksBounds() {
			unbounded++
		}
		if err := f.readPoint(r, &p, categorical); err != nil {
			return fmt.Errorf("row %d: %w", i+1, err)
		}
		s.points = append(s.points, p)
	}
	if undrawn == len(rows) {
		return errors.New("its query gives no row to draw")
	}
	if undrawn > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("Not drawn, for want of a value: %d of %d rows.", undrawn, len(rows)))
	}
	if unbounded > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("No error bar is known for %d of %d points.", unbounded, len(rows)-undrawn))
	}
	return nil
}

func (f *Figure) readPoint(r row, p *point, categorical bool) (err error) {
	if !categorical && r.has(columnX) {
		if p.x, err = r.coordinate(columnX, f.spec.LogX); err != nil {
			return err
		}
	}
	if !r.has(columnY) {
		return nil
	}
	if p.y, err = r.coordinate(columnY, f.spec.LogY); err != nil {
		return err
	}
	p.low, p.high = p.y, p.y
	switch {
	case !f.bounded || r.lacksBounds():
		return nil
	case r.has(columnError):
		var half float64
		half, err = r.coordinate(columnError, false)
		p.low, p.high = p.y-half, p.y+half
	default:
		if p.low, err = r.coordinate(columnLow, false); err == nil {
			p.high, err = r.coordinate(columnHigh, false)
		}
	}
	if err == nil && p.low > p.high {
		err = fmt.Errorf("its error bar runs backwards, from %v to %v", p.low, p.high)
	}
	return err
}

func (f *Figure) seriesNamed(name string) (*series, error) {
	at := slices.IndexFunc(f.series, func(s *series) bool { return s.name == name })
	if at >= 0 {
		return f.series[at], nil
	}
	if len(f.series) == len(looks) {
		return nil, fmt.Errorf("it has more than %d series, which print cannot tell apart; group them, or split the figure", len(looks))
	}
	f.series = append(f.series, &series{name: name})
	return f.series[len(f.series)-1], checkName(name)
}

func (f *Figure) category(name string) (position float64, err error) {
	if at := slices.Index(f.categories, name); at >= 0 {
		return float64(at), nil
	}
	if len(f.categories) == maxCategories {
		return 0, fmt.Errorf("its x has more than the limit of %d names; group them, or draw an ecdf", maxCategories)
	}
	f.categories = append(f.categories, name)
	return float64(len(f.categories) - 1), checkName(name)
}

func checkName(name string) error {
	if len(name) > maxLabelLength {
		return fmt.Errorf("the name %.40q… is longer than the limit of %d bytes; substr() shortens it", name, maxLabelLength)
	}
	return nil
}

type row struct {
	layout
	cells []any
}

func (r row) isNull(column string) bool { return r.has(column) && r.cells[r.layout[column]] == nil }

func (r row) lacksBounds() bool {
	return r.isNull(columnLow) || r.isNull(columnHigh) || r.isNull(columnError)
}

func (r row) name(column string) string {
	if !r.has(column) {
		return ""
	}
	switch cell := r.cells[r.layout[column]].(type) {
	case nil:
		return "(none)"
	case float64:
		return strconv.FormatFloat(cell, 'g', 12, 64)
	default:
		return fmt.Sprint(cell)
	}
}

func (r row) coordinate(column string, logarithmic bool) (float64, error) {
	value, isNumber := number(r.cells[r.layout[column]])
	switch {
	case !isNumber:
		return 0, fmt.Errorf("its %s is %.40q, which is no number", column, r.name(column))
	case math.Abs(value) > largest:
		return 0, fmt.Errorf("its %s is %v, which no axis can hold", column, value)
	case logarithmic && value < smallest:
		return 0, fmt.Errorf("its %s is %v, which a logarithmic axis cannot show; give a floor in the query, such as max(…, 0.001)", column, value)
	}
	return value, nil
}

// number takes text too, since tags and matrix values are text.
func number(cell any) (value float64, ok bool) {
	switch cell := cell.(type) {
	case int64:
		return float64(cell), true
	case float64:
		return cell, !math.IsNaN(cell)
	case string:
		value, err := strconv.ParseFloat(cell, 64)
		return value, err == nil && !math.IsNaN(value) && !math.IsInf(value, 0)
	}
	return 0, false
}

func sortPoints(_ *Figure, s *series) error {
	slices.SortFunc(s.points, func(a, b point) int {
		return cmp.Or(cmp.Compare(a.x, b.x), cmp.Compare(a.y, b.y), cmp.Compare(a.low, b.low), cmp.Compare(a.high, b.high))
	})
	return nil
}

// oneForEachX refuses what would be drawn as one bar over another, or as a line that doubles back.
func oneForEachX(f *Figure, s *series) error {
	_ = sortPoints(f, s) // it never fails
	for i := 1; i < len(s.points); i++ {
		if x := s.points[i].x; x == s.points[i-1].x {
			return fmt.Errorf("the series %q has several rows for the x %q; GROUP BY makes one of them, and a box shows them all", s.name, fmt.Sprint(f.xCell(x)))
		}
	}
	return nil
}

// rank makes a cactus: the nth smallest y stands at x = n.
func rank(f *Figure, s *series) error {
	err := sortPoints(f, s)
	for i := range s.points {
		s.points[i].x = float64(i + 1)
	}
	return err
}

// accumulate gives each distinct x the share of the values that are no larger.
func accumulate(f *Figure, s *series) error {
	err := sortPoints(f, s)
	var steps []point
	for i, p := range s.points {
		if last := i == len(s.points)-1; last || s.points[i+1].x != p.x {
			share := float64(i+1) / float64(len(s.points))
			steps = append(steps, point{p.x, share, share, share, p.row})
		}
	}
	s.points = steps
	return err
}

func (f *Figure) xCell(x float64) any {
	if f.categories != nil {
		return f.categories[int(x)]
	}
	return x
}

// Data returns the points that are drawn, from which any other tool can draw the figure again.
func (f *Figure) Data() (columns []string, rows [][]any) {
	columns = []string{columnSeries, columnX, columnY, columnLow, columnHigh}
	from, to := 0, len(columns)
	if !f.named {
		from++
	}
	if !f.bounded {
		to -= 2
	}
	for _, s := range f.series {
		for _, p := range s.points {
			rows = append(rows, []any{s.name, f.xCell(p.x), p.y, p.low, p.high}[from:to])
		}
	}
	return columns[from:to], rows
}
