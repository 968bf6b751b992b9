// Package figure draws the rows of a query as a figure to print in one column
// of a paper. Series differ in shape, dash or hatching as well as in colour, the
// legend stands outside the axes, and the same rows always give the same bytes.
//
// It knows nothing of trials, and reads no file and no clock.
package figure

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gonum.org/v1/plot/vg"
)

// Spec is a figure as a claims file describes it.
type Spec struct {
	Kind   string `toml:"kind"`
	XLabel string `toml:"x_label"`
	YLabel string `toml:"y_label"`
	LogX   bool   `toml:"log_x"`
	LogY   bool   `toml:"log_y"`
	// Diagonal gives a scatter plot equal axes and the line y = x.
	Diagonal bool `toml:"diagonal"`
	// Width and Height are lengths such as "8.5cm". The legend and the notes add to the height.
	Width  string `toml:"width"`
	Height string `toml:"height"`
}

// kind is what tells one kind of figure from another.
type kind struct {
	// needs and takes are the columns that its query must and may give.
	needs, takes []string
	// categories says that x is a name, whatever it looks like.
	categories bool
	// xLabel and yLabel name an axis that no column supplies.
	xLabel, yLabel string
	// arrange puts a series' points in the order of drawing, and works out what is not given.
	arrange func(*Figure, *series) error
	// draw adds the series to the chart.
	draw func(*chart)
}

var (
	xy        = []string{columnX, columnY}
	errorBars = []string{columnSeries, columnLow, columnHigh, columnError}

	kinds = map[string]*kind{
		"cactus":  {needs: []string{columnY}, takes: []string{columnSeries}, xLabel: "Number solved", arrange: rank, draw: (*chart).cactus},
		"ecdf":    {needs: []string{columnX}, takes: []string{columnSeries}, yLabel: "Cumulative share", arrange: accumulate, draw: (*chart).ecdf},
		"scatter": {needs: xy, takes: errorBars, arrange: sortPoints, draw: (*chart).scatter},
		"line":    {needs: xy, takes: errorBars, arrange: oneForEachX, draw: (*chart).lines},
		"bars":    {needs: []string{columnY}, takes: append([]string{columnX}, errorBars...), categories: true, arrange: oneForEachX, draw: (*chart).bars},
		"box":     {needs: []string{columnY}, takes: []string{columnX, columnSeries}, categories: true, arrange: sortPoints, draw: (*chart).boxes},
	}
)

const (
	// columnWidth suits the two-column layouts of ACM, IEEE and USENIX.
	columnWidth       = 3.3 * vg.Inch
	minSide, maxSide  = 1.5 * vg.Inch, 20 * vg.Inch
	maxLabelLength    = 200
	defaultProportion = 0.62
)

// Check refuses what no rows could make drawable.
func (s *Spec) Check() error {
	k := kinds[s.Kind]
	switch {
	case k == nil:
		return fmt.Errorf("its kind is %.40q, and must be one of %s", s.Kind, strings.Join(slices.Sorted(maps.Keys(kinds)), ", "))
	case s.LogX && k.categories:
		return fmt.Errorf("the x of %s is a name, so log_x does not apply; log_y scales the values", s.Kind)
	case s.Diagonal && s.Kind != "scatter":
		return errors.New("only a scatter plot has a diagonal")
	case s.Diagonal && s.LogX != s.LogY:
		return errors.New("a diagonal needs equal axes, so set both log_x and log_y, or neither")
	case max(len(s.XLabel), len(s.YLabel)) > maxLabelLength:
		return fmt.Errorf("the label of an axis is limited to %d bytes", maxLabelLength)
	}
	_, _, err := s.size()
	return err
}

func (s *Spec) size() (width, height vg.Length, err error) {
	if width, err = side("width", s.Width, columnWidth); err != nil {
		return 0, 0, err
	}
	usual := min(width, 1.2*columnWidth) * defaultProportion
	if s.Diagonal {
		usual = width * 0.9
	}
	height, err = side("height", s.Height, max(usual, minSide))
	return width, height, err
}

func side(key, text string, usual vg.Length) (vg.Length, error) {
	if text == "" {
		return usual, nil
	}
	length, err := vg.ParseLength(strings.ReplaceAll(text, " ", ""))
	if inRange := length >= minSide && length <= maxSide; err != nil || !inRange {
		return 0, fmt.Errorf(`its %s is %.40q, and must be a length from "1.5in" to "20in", such as "8.5cm", "85mm" or "240pt"`, key, text)
	}
	return length, nil
}

// Figure is rows that are known to be drawable.
type Figure struct {
	// Notes are printed beneath the axes. They begin with what New left out.
	Notes []string

	spec   Spec
	kind   *kind
	series []*series
	// categories are the names along x, or nil if x is a number.
	categories []string
	// named and bounded say that the rows have a series, and error bars.
	named, bounded bool
}

type series struct {
	name   string
	points []point
}

// point has, as the x of a category, its position. With no error bar, low and high are y.
type point struct {
	x, y, low, high float64
	// row is its position among the rows that were given.
	row int
}

// New reads rows whose cells are nil, int64, float64 or string. Describe gives
// the label of the axis that a column supplies, where the spec has none.
func New(spec Spec, columns []string, rows [][]any, describe func(column string) string) (*Figure, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	f := &Figure{spec: spec, kind: kinds[spec.Kind]}
	layout, err := f.findColumns(columns)
	if err != nil {
		return nil, err
	}
	if err := f.read(layout, rows); err != nil {
		return nil, err
	}
	label := func(column string) string {
		if at, given := layout[column]; given {
			return describe(columns[at])
		}
		return ""
	}
	if f.categories == nil {
		f.spec.XLabel = cmp.Or(spec.XLabel, f.kind.xLabel, label(columnX))
	}
	f.spec.YLabel = cmp.Or(spec.YLabel, f.kind.yLabel, label(columnY))
	for _, s := range f.series {
		if err := f.kind.arrange(f, s); err != nil {
			return nil, err
		}
	}
	return f, nil
}

// Notice is a figure that holds nothing but text, to stand in for one that cannot be drawn.
func Notice(text string) *Figure { return &Figure{Notes: []string{text}} }

// Description is all that the figure shows beside its data: its kind, size, labels and notes.
func (f *Figure) Description() []byte { return fmt.Appendf(nil, "%+v %q", f.spec, f.Notes) }
