package figure

import (
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// legend stands above the axes, in as many columns as fit, so it hides no data.
type legend struct {
	names []string
	// columns holds each column's width.
	columns   []vg.Length
	rowHeight vg.Length
}

const (
	swatchWidth = 18
	swatchGap   = 3
	columnGap   = 8
)

func newLegend(all []*series, width vg.Length) (l legend) {
	for _, s := range all {
		name := s.name
		if len(s.points) == 0 {
			name += " (no values)"
		}
		name = wrap(name, labelSize, width-swatchWidth-swatchGap)
		l.names = append(l.names, name)
		l.rowHeight = max(l.rowHeight, lineCount(name)*labelSize+2)
	}
	for rows := 1; ; rows++ {
		l.columns = make([]vg.Length, (len(l.names)+rows-1)/rows)
		for i, name := range l.names {
			column := &l.columns[i%len(l.columns)]
			*column = max(*column, swatchWidth+swatchGap+textStyle(labelSize).Width(name))
		}
		if l.width() <= width || len(l.columns) == 1 {
			return l
		}
	}
}

func (l legend) width() vg.Length {
	width := vg.Length(-columnGap)
	for _, column := range l.columns {
		width += column + columnGap
	}
	return width
}

func (l legend) height() vg.Length {
	if len(l.names) == 0 {
		return 0
	}
	rows := (len(l.names) + len(l.columns) - 1) / len(l.columns)
	return vg.Length(rows)*l.rowHeight + 4
}

func (l legend) paint(c draw.Canvas, swatch func(look, draw.Canvas)) {
	style := textStyle(labelSize)
	style.YAlign = draw.YCenter
	// It is centred over the data where there is room for that.
	spare := c.Rectangle.Size().X - l.width()
	left := c.Min.X + min(spare, (spare+axisRoom)/2)
	at := vg.Point{X: left, Y: c.Max.Y - l.rowHeight/2}
	for i, name := range l.names {
		area := c
		area.Min, area.Max = at.Add(vg.Point{Y: -3}), at.Add(vg.Point{X: swatchWidth, Y: 3})
		swatch(looks[i], area)
		c.FillText(style, at.Add(vg.Point{X: swatchWidth + swatchGap, Y: 1}), name)
		column := i % len(l.columns)
		at.X += l.columns[column] + columnGap
		if column == len(l.columns)-1 {
			at = vg.Point{X: left, Y: at.Y - l.rowHeight}
		}
	}
}
