package figure

import (
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// chart is a figure that is laid out: from the top, its legend, its axes and its notes.
type chart struct {
	*Figure
	plot *plot.Plot
	// width and height are those of the axes with their labels.
	width, height vg.Length
	x, y          extent
	// sideways puts x down the left side, where long names have room.
	sideways bool
	// swatch draws a series' entry in the legend.
	swatch func(look, draw.Canvas)
	legend legend
	notes  []string
}

const (
	border = 2 // points around everything
	// axisRoom is about what an axis's label and ticks take from the other's length.
	axisRoom = 4 * labelSize
)

func (f *Figure) layOut() *chart {
	c := &chart{Figure: f, x: newExtent(f.spec.LogX), y: newExtent(f.spec.LogY)}
	c.width, c.height, _ = f.spec.size() // New checked it
	c.width -= 2 * border
	for _, note := range f.Notes {
		c.notes = append(c.notes, wrap(note, noteSize, c.width))
	}
	if f.kind == nil {
		return c
	}
	for _, s := range f.series {
		for _, p := range s.points {
			c.x.include(p.x)
			c.y.include(p.y, p.low, p.high)
		}
	}
	c.plot = newPlot()
	grid := &plotter.Grid{}
	c.plot.Add(grid, layer(drawAxes))
	f.kind.draw(c)
	c.setAxes(grid)
	if f.named {
		c.legend = newLegend(f.series, c.width)
	}
	return c
}

func newPlot() *plot.Plot {
	p := plot.New()
	p.BackgroundColor = nil
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Tick.Label.Font = textStyle(labelSize).Font, textStyle(labelSize).Font
		axis.Tick.Label.Handler = textStyle(labelSize).Handler
		axis.Width = 0
		axis.Padding, axis.Label.Padding, axis.Tick.Length = 0, 3, 3
	}
	p.X.Tick.Label.YAlign -= 0.15 // clear of the ticks
	return p
}

// drawAxes follows the grid, which would paint over the plot's own.
func drawAxes(c draw.Canvas) {
	c.StrokeLines(outline, []vg.Point{{X: c.Min.X, Y: c.Max.Y}, c.Min, {X: c.Max.X, Y: c.Min.Y}})
}

func (c *chart) setAxes(grid *plotter.Grid) {
	faint := draw.LineStyle{Color: gridGrey, Width: 0.4}
	x, y := &c.plot.X, &c.plot.Y
	x.Label.Text, y.Label.Text = c.spec.XLabel, c.spec.YLabel
	across := c.width - axisRoom
	switch {
	case c.categories == nil:
		grid.Vertical, grid.Horizontal = faint, faint
		c.x.scale(x, across, true)
		c.y.scale(y, c.height-axisRoom, false)
		c.tickAtPoints(across)
	case c.namesFit(across):
		grid.Horizontal = faint
		c.nameAxis(x, across/vg.Length(len(c.categories)))
		c.y.scale(y, c.height-axisRoom, false)
	default:
		c.sideways, grid.Vertical = true, faint
		x.Label.Text, y.Label.Text = y.Label.Text, x.Label.Text
		widest, tallest := c.nameAxis(y, c.width*0.42)
		y.Scale = plot.InvertedScale{Normalizer: plot.LinearScale{}}
		each := max(tallest+3, vg.Length(len(c.series))*minBarWidth/groupWidth)
		c.height = max(c.height, each*vg.Length(len(c.categories))+axisRoom)
		across = c.width - widest - labelSize
		c.y.scale(x, across, true)
	}
	x.Label.Text = wrap(x.Label.Text, labelSize, across)
	y.Label.Text = wrap(y.Label.Text, labelSize, c.height-axisRoom)
}

// namesFit reports whether the categories can stand side by side, with no word broken.
func (c *chart) namesFit(across vg.Length) bool {
	each := across / vg.Length(len(c.categories))
	if c.kind.categories && each*groupWidth < vg.Length(len(c.series))*minBarWidth {
		return false
	}
	return !slices.ContainsFunc(c.categories, func(name string) bool {
		return textStyle(labelSize).Width(printable(name)) > each-3
	})
}

func (c *chart) nameAxis(axis *plot.Axis, room vg.Length) (widest, tallest vg.Length) {
	ticks := make([]plot.Tick, len(c.categories))
	for i, name := range c.categories {
		label := wrap(name, labelSize, room)
		ticks[i] = plot.Tick{Value: float64(i), Label: label}
		widest, tallest = max(widest, axis.Tick.Label.Width(label)), max(tallest, lineCount(label)*labelSize)
	}
	axis.Min, axis.Max, axis.Tick.Marker = -0.5, float64(len(ticks))-0.5, plot.ConstantTicks(ticks)
	return widest, tallest
}

// tickAtPoints marks the x of a line's points where they are few, as the sizes or threads of a sweep are.
func (c *chart) tickAtPoints(across vg.Length) {
	if c.spec.Kind != "line" {
		return
	}
	var xs []float64
	for _, s := range c.series {
		for _, p := range s.points {
			xs = append(xs, p.x)
		}
	}
	slices.Sort(xs)
	var ticks []plot.Tick
	for _, x := range slices.Compact(xs) {
		ticks = append(ticks, plot.Tick{Value: x, Label: decimal(x, -1)})
		if len(ticks) > 10 || len(decimal(x, -1)) > 9 {
			return
		}
	}
	if !crowded(&c.plot.X, ticks, across, true) {
		c.plot.X.Tick.Marker = plot.ConstantTicks(ticks)
	}
}

// frame is the area within the axes.
type frame struct {
	draw.Canvas
	*chart
}

// at returns where a value is drawn. What lies below a logarithmic axis is drawn at its foot.
func (f frame) at(x, y float64) vg.Point {
	if f.sideways {
		x, y = y, x
	}
	p := f.plot
	return vg.Point{X: f.X(p.X.Norm(math.Max(x, p.X.Min))), Y: f.Y(p.Y.Norm(math.Max(y, p.Y.Min)))}
}

// layer draws within the axes, once they are placed.
type layer func(draw.Canvas)

func (l layer) Plot(c draw.Canvas, _ *plot.Plot) { l(c) }

// eachSeries adds a layer for each series.
func (c *chart) eachSeries(paint func(f frame, index int, points []point)) {
	for i, s := range c.series {
		if len(s.points) > 0 {
			c.plot.Add(layer(func(canvas draw.Canvas) { paint(frame{canvas, c}, i, s.points) }))
		}
	}
}

func (c *chart) notesHeight() (height vg.Length) {
	for _, note := range c.notes {
		height += lineCount(note)*noteSize + (leading-1)*noteSize + 1
	}
	return height
}

func (c *chart) pageSize() (width, height vg.Length) {
	whole := func(length vg.Length) vg.Length { return vg.Length(math.Ceil(float64(length))) }
	return c.width + 2*border, whole(c.legend.height() + c.height + c.notesHeight() + 2*border)
}

func (c *chart) paint(canvas vg.Canvas) {
	width, height := c.pageSize()
	page := draw.NewCanvas(canvas, width, height)
	page.SetColor(paper)
	page.Fill(page.Path())
	page = draw.Crop(page, border, -border, border, -border)
	if c.plot != nil {
		c.legend.paint(page, c.swatch)
		c.plot.Draw(draw.Crop(page, 0, 0, c.notesHeight(), -c.legend.height()))
	}
	style := textStyle(noteSize)
	style.YAlign = draw.YTop
	top := page.Min.Y + c.notesHeight() - 1
	for _, note := range c.notes {
		page.FillText(style, vg.Point{X: page.Min.X, Y: top}, note)
		top -= lineCount(note)*noteSize + (leading-1)*noteSize + 1
	}
}
