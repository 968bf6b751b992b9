package figure

import (
	"math"
	"slices"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/custody/custody/evidence/internal/stats"
)

const (
	// groupWidth is the share of a category's room that its bars or boxes take.
	groupWidth = 0.78
	// minBarWidth is the least in which a hatching shows, in points.
	minBarWidth = 5
)

// slot returns where a series stands within each category, and half its width.
func (c *chart) slot(index int) (shift, half float64) {
	each := groupWidth / float64(max(len(c.series), 1))
	if len(c.series) == 1 {
		each = min(each, 0.2*float64(len(c.categories)))
	}
	return each * (float64(index) - float64(len(c.series)-1)/2), each / 2
}

func barSwatch(l look, area draw.Canvas) {
	l.fill(area, area.Min.Add(vg.Point{X: swatchWidth / 3}), area.Max)
}

// bars start at zero or, on a logarithmic axis, at the power of ten below the shortest.
func (c *chart) bars() {
	c.swatch = barSwatch
	c.y.include(0)
	if c.y.logarithmic {
		c.y.include(math.Pow10(int(math.Ceil(math.Log10(c.y.min))) - 1))
	}
	if c.y.min < 0 {
		c.plot.Add(layer(func(area draw.Canvas) {
			f := frame{area, c}
			f.StrokeLines(outline, []vg.Point{f.at(-0.5, 0), f.at(float64(len(c.categories))-0.5, 0)})
		}))
	}
	c.eachSeries(func(f frame, index int, points []point) {
		shift, half := c.slot(index)
		for _, p := range points {
			looks[index].fill(f.Canvas, f.at(p.x+shift-half, 0), f.at(p.x+shift+half, p.y))
		}
		f.errorBars(draw.LineStyle{Color: black, Width: 0.7}, shift, points)
	})
}

func (c *chart) boxes() {
	c.swatch = barSwatch
	c.eachSeries(func(f frame, index int, points []point) {
		shift, half := c.slot(index)
		values := make([][]float64, len(c.categories))
		for _, p := range points {
			values[int(p.x)] = append(values[int(p.x)], p.y)
		}
		for category, sorted := range values {
			if len(sorted) > 0 {
				f.box(looks[index], float64(category)+shift, half*0.8, summarise(sorted))
			}
		}
	})
}

// summary is Tukey's box: the whiskers reach the furthest values within 1.5 interquartile ranges of it.
type summary struct {
	low, first, median, third, high float64
	outliers                        []float64
}

func summarise(sorted []float64) summary {
	s := summary{first: stats.Quantile(sorted, 0.25), median: stats.Quantile(sorted, 0.5), third: stats.Quantile(sorted, 0.75)}
	reach := 1.5 * (s.third - s.first)
	from, _ := slices.BinarySearch(sorted, s.first-reach)
	to, _ := slices.BinarySearch(sorted, math.Nextafter(s.third+reach, math.Inf(1)))
	s.low, s.high = min(sorted[from], s.first), max(sorted[to-1], s.third)
	s.outliers = slices.Concat(sorted[:from], sorted[to:])
	return s
}

func (f frame) box(l look, x, half float64, s summary) {
	f.errorBars(outline, 0, []point{{x: x, low: s.low, high: s.high}})
	l.fill(f.Canvas, f.at(x-half, s.first), f.at(x+half, s.third))
	f.StrokeLines(draw.LineStyle{Color: black, Width: 1.3}, []vg.Point{f.at(x-half, s.median), f.at(x+half, s.median)})
	outliers := make([]vg.Point, len(s.outliers))
	for i, y := range s.outliers {
		outliers[i] = f.at(x, y)
	}
	f.markOnce(look{ink: black, marker: marker{corners: circle, open: true}}, outliers, 1.1)
}
