package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/custody/custody/evidence/internal/figure"
	"github.com/custody/custody/evidence/internal/stats"
	"github.com/custody/custody/oracle/check"
)

// chart is the rows of a figure, each with where it leads.
type chart struct {
	spec    figure.Spec
	columns []string
	rows    [][]any
	// links are worked out only for the points that a pointer can tell apart.
	links []func() link
}

func (c *chart) add(to func() link, cells ...any) {
	c.rows, c.links = append(c.rows, cells), append(c.links, to)
}

// panel draws with the code that draws a paper's figures.
func (c *chart) panel(title, caption string) []panel {
	if len(c.rows) == 0 {
		return nil
	}
	drawn, err := figure.New(c.spec, c.columns, c.rows, func(string) string { return "" })
	if err != nil {
		return []panel{{Title: title, Caption: fmt.Sprintf("The chart is not drawn: %v.", err)}}
	}
	plot := drawn.Inline(title, func(row int) figure.Target {
		to := c.links[row]()
		return figure.Target{Href: to.Href, Title: to.Text}
	})
	return []panel{{Title: title, Caption: caption, Plot: plot}}
}

// caseValues is one side's values of a measure on one case, sorted.
type caseValues struct {
	name string
	// line is the case's code in the sheet.
	line   int32
	values []float64
	failed bool
}

func (c *caseValues) median() float64 { return stats.Quantile(c.values, 0.5) }

// passedCases gives, for each side, the cases on which all its runs passed with a value.
func (s *sheet) passedCases(sides []string, column string) [][]*caseValues {
	bySide, found := make([][]*caseValues, len(sides)), map[[2]int32]*caseValues{}
	m, lines, sideOf := s.measures[column], s.facets[s.Line], s.facets[sideKey]
	positions := map[int32]int{}
	for at, side := range slices.Backward(sides) {
		if code, known := sideOf.codes[side]; known {
			positions[code] = at
		}
	}
	for row := 0; row < s.Length && m != nil; row++ {
		side, line := sideOf.Codes[row], lines.Codes[row]
		at, wanted := positions[side]
		if !wanted || !s.counts(row) {
			continue
		}
		c := found[[2]int32{side, line}]
		if c == nil {
			c = &caseValues{name: lines.Values[line], line: line}
			found[[2]int32{side, line}], bySide[at] = c, append(bySide[at], c)
		}
		c.values = append(c.values, m.Values[row])
		c.failed = c.failed || math.IsNaN(m.Values[row]) || s.text("status", row) != check.Passed
	}
	for at := range bySide {
		bySide[at] = slices.DeleteFunc(bySide[at], func(c *caseValues) bool { return c.failed })
		for _, c := range bySide[at] {
			slices.Sort(c.values)
		}
	}
	return bySide
}

// spansDecades reports whether the values are positive, and so far apart that only a logarithmic axis shows them all.
func spansDecades(bySide [][]*caseValues) bool {
	least, most := math.Inf(1), 0.0
	for _, c := range slices.Concat(bySide...) {
		least, most = min(least, c.values[0]), max(most, c.values[len(c.values)-1])
	}
	return least > 1e-12 && most > 30*least
}

// fewCases is how many a chart of every run can tell apart. More get a scatter plot.
const fewCases = 4

// spread shows every run of a few cases, so that the noise is in sight.
func (a answerer) spread(sides []string, column string) []panel {
	cases := len(a.runs.Order)
	if cases > fewCases {
		return nil
	}
	bySide, q := a.runs.passedCases(sides, column), quantityOf(column)
	if !slices.ContainsFunc(slices.Concat(bySide...), func(c *caseValues) bool { return len(c.values) > 1 }) {
		return nil
	}
	c := chart{spec: figure.Spec{Kind: "box", YLabel: q.axis, LogY: spansDecades(bySide)}, columns: []string{"series", "y", "x"}}
	if cases == 1 {
		c.columns = c.columns[:2]
	}
	for at, side := range sides {
		for _, own := range bySide[at] {
			to := func() link {
				title := fmt.Sprintf("%s on %s: median %s", side, own.name, q.spell(own.median()))
				return link{title, a.runs.hrefOpen(own.name, Filter{sideKey, side})}
			}
			for _, value := range own.values {
				c.add(to, side, value, own.name)
			}
		}
	}
	return c.panel("How the runs vary", "A box holds the middle half of the runs, and its line is their median.")
}

// scatter sets each side against the first, case by case.
func (a answerer) scatter(sides []string, column string) []panel {
	if len(sides) < 2 || len(a.runs.Order) <= fewCases {
		return nil
	}
	bySide, q := a.runs.passedCases(sides, column), quantityOf(column)
	logarithmic := spansDecades(bySide)
	c := chart{columns: []string{"x", "y", "series"}, spec: figure.Spec{
		Kind: "scatter", Diagonal: true, LogX: logarithmic, LogY: logarithmic, XLabel: sides[0] + ": " + q.axis, YLabel: q.axis,
	}}
	if len(sides) == 2 {
		c.columns, c.spec.YLabel = c.columns[:2], sides[1]+": "+q.axis
	}
	baseline := make([]*caseValues, len(a.runs.facets[a.runs.Line].Values))
	for _, own := range bySide[0] {
		baseline[own.line] = own
	}
	for at, side := range sides[1:] {
		for _, own := range bySide[at+1] {
			base := baseline[own.line]
			if base == nil {
				continue
			}
			to := func() link {
				title := fmt.Sprintf("%s: %s %s, %s %s", own.name, sides[0], q.spell(base.median()), side, q.spell(own.median()))
				return link{title, a.runs.hrefOpen(own.name)}
			}
			c.add(to, base.median(), own.median(), side)
		}
	}
	return c.panel("Case by case", "A point is a case that both passed, and leads to its runs. Below the line, "+sides[0]+" has the higher "+q.name+".")
}

// cactus shows how many cases each side solves within any time.
func (a answerer) cactus(sides []string, column string) []panel {
	if len(a.runs.Order) < 2 {
		return nil
	}
	bySide, q := a.runs.passedCases(sides, column), quantityOf(column)
	c := chart{spec: figure.Spec{Kind: "cactus", YLabel: q.axis, LogY: spansDecades(bySide)}, columns: []string{"series", "y"}}
	for at, side := range sides {
		for _, own := range bySide[at] {
			to := func() link {
				title := fmt.Sprintf("%s on %s: %s", side, own.name, q.spell(own.median()))
				return link{title, a.runs.hrefOpen(own.name, Filter{sideKey, side})}
			}
			c.add(to, side, own.median())
		}
	}
	return c.panel("Solved within each time", "A point is a solved case, and leads to its runs. Lower and further right is better.")
}
