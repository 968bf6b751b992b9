package figure

import (
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

const (
	// grain is the least distance that print shows. Points nearer than that are
	// drawn once, so a file's size follows the page and not the number of rows.
	grain = 0.25
	// markerSpacing keeps the markers of a long curve from hiding it.
	markerSpacing = 14
)

func (c *chart) cactus() {
	c.x.include(0)
	c.y.include(0)
	c.lines()
}

func (c *chart) lines() {
	c.swatch = lineSwatch
	c.eachSeries(func(f frame, index int, points []point) {
		f.errorBars(draw.LineStyle{Color: looks[index].ink, Width: 0.6}, 0, points)
		line := f.positions(points)
		f.curve(looks[index], line, line)
	})
}

func (c *chart) ecdf() {
	c.swatch = lineSwatch
	c.y.include(0)
	c.eachSeries(func(f frame, index int, points []point) {
		corners := f.positions(points)
		steps := []vg.Point{f.at(points[0].x, 0)}
		for _, corner := range corners {
			steps = append(steps, vg.Point{X: corner.X, Y: steps[len(steps)-1].Y}, corner)
		}
		f.curve(looks[index], steps, corners)
	})
}

func (c *chart) scatter() {
	c.swatch = func(l look, area draw.Canvas) {
		l.mark(area, area.Center().Add(vg.Point{X: swatchWidth / 4}), markerRadius)
	}
	if c.spec.Diagonal {
		c.x.include(c.y.min, c.y.max)
		c.x.fractional = c.x.fractional || c.y.fractional
		c.y = c.x
		c.plot.Add(layer(func(area draw.Canvas) {
			area.StrokeLines(draw.LineStyle{Color: guideGrey, Width: 0.6, Dashes: dashed}, []vg.Point{area.Min, area.Max})
		}))
	}
	radius, count := vg.Length(markerRadius), 0
	for _, s := range c.series {
		count += len(s.points)
	}
	if count > 200 {
		radius *= 0.65
	}
	c.eachSeries(func(f frame, index int, points []point) {
		f.errorBars(draw.LineStyle{Color: looks[index].ink, Width: 0.6}, 0, points)
		f.markOnce(looks[index], f.positions(points), radius)
	})
}

func lineSwatch(l look, area draw.Canvas) {
	middle := area.Center()
	area.StrokeLine2(l.line(), area.Min.X, middle.Y, area.Max.X, middle.Y)
	l.mark(area, middle, markerRadius)
}

func (f frame) positions(points []point) []vg.Point {
	positions := make([]vg.Point, len(points))
	for i, p := range points {
		positions[i] = f.at(p.x, p.y)
	}
	return positions
}

// curve joins the points of line, and marks those of marked that have room, the last one always.
func (f frame) curve(l look, line, marked []vg.Point) {
	f.StrokeLines(l.line(), thinned(line, grain))
	spacing := vg.Length(markerSpacing)
	if len(marked) <= 20 {
		spacing = grain
	}
	for _, at := range thinned(marked, spacing) {
		l.mark(f.Canvas, at, markerRadius)
	}
}

// thinned keeps both ends, and each point that is at least spacing from the one kept before it.
func thinned(line []vg.Point, spacing vg.Length) (kept []vg.Point) {
	for i, p := range line {
		if i == 0 || i == len(line)-1 || distance(p, kept[len(kept)-1]) >= spacing {
			kept = append(kept, p)
		}
	}
	return kept
}

func distance(a, b vg.Point) vg.Length {
	return vg.Length(math.Hypot(float64(a.X-b.X), float64(a.Y-b.Y)))
}

// markOnce leaves out the markers that another already covers.
func (f frame) markOnce(l look, positions []vg.Point, radius vg.Length) {
	drawn := map[[2]int]bool{}
	for _, at := range positions {
		if cell := [2]int{int(2 * at.X / radius), int(2 * at.Y / radius)}; !drawn[cell] {
			drawn[cell] = true
			l.mark(f.Canvas, at, radius)
		}
	}
}

// errorBars are moved along x by shift. One that leaves a logarithmic axis has no cap there.
func (f frame) errorBars(style draw.LineStyle, shift float64, points []point) {
	for _, p := range points {
		if p.low == p.high {
			continue
		}
		low, high := f.at(p.x+shift, p.low), f.at(p.x+shift, p.high)
		f.StrokeLines(style, []vg.Point{low, high}, f.cap(high))
		if !f.spec.LogY || p.low >= smallest {
			f.StrokeLines(style, f.cap(low))
		}
	}
}

func (f frame) cap(at vg.Point) []vg.Point {
	half := vg.Point{X: 1.5}
	if f.sideways {
		half = vg.Point{Y: 1.5}
	}
	return []vg.Point{at.Sub(half), at.Add(half)}
}
