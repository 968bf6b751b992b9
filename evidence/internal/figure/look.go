package figure

import (
	"image/color"
	"math"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// look is how one series is told from the others. Colour only adds to the rest:
// no two looks share a marker or a hatching.
type look struct {
	ink    color.RGBA
	dashes []vg.Length
	marker marker
	// hatching holds the slopes of the lines that fill a bar, in degrees.
	hatching []float64
	// tint is how much of the ink a bar's ground has.
	tint float64
}

// The inks are from Okabe and Ito's palette for readers who are colour-blind,
// without its yellow, which is lost on white paper.
var (
	blue       = color.RGBA{0x00, 0x72, 0xB2, 0xFF}
	orange     = color.RGBA{0xE6, 0x9F, 0x00, 0xFF}
	black      = color.RGBA{0x00, 0x00, 0x00, 0xFF}
	green      = color.RGBA{0x00, 0x9E, 0x73, 0xFF}
	vermilion  = color.RGBA{0xD5, 0x5E, 0x00, 0xFF}
	skyBlue    = color.RGBA{0x56, 0xB4, 0xE9, 0xFF}
	purple     = color.RGBA{0xCC, 0x79, 0xA7, 0xFF}
	paper      = color.White
	gridGrey   = color.Gray{0xE0}
	guideGrey  = color.Gray{0x80}
	hatchGrey  = color.Gray{0x40}
	dashed     = []vg.Length{4, 2}
	dotted     = []vg.Length{1, 1.5}
	dashDotted = []vg.Length{5, 1.5, 1, 1.5}
	longDashed = []vg.Length{8, 2}

	looks = []look{
		{blue, nil, marker{corners: circle}, nil, 0.7},
		{orange, dashed, marker{corners: 4, turn: 45, open: true}, []float64{45}, 0.45},
		{black, dotted, marker{corners: 3, turn: 90}, nil, 0.06},
		{green, dashDotted, marker{corners: 4, open: true}, []float64{135}, 0.55},
		{vermilion, longDashed, marker{corners: 3, turn: 270}, []float64{45, 135}, 0.45},
		{skyBlue, nil, marker{corners: circle, open: true}, []float64{0}, 0.5},
		{purple, dashed, marker{corners: 4, turn: 45}, []float64{90}, 0.6},
		{blue, dotted, marker{corners: 3, turn: 90, open: true}, []float64{0, 90}, 0.2},
		{orange, dashDotted, marker{corners: 4}, []float64{20}, 0.9},
		{black, longDashed, marker{corners: 3, turn: 270, open: true}, []float64{160}, 0.2},
		{green, nil, marker{corners: 3}, []float64{0, 45}, 0.2},
		{vermilion, dotted, marker{corners: 3, turn: 180, open: true}, []float64{90, 135}, 0.15},
	}

	outline = draw.LineStyle{Color: black, Width: 0.5}
)

func (l look) line() draw.LineStyle {
	return draw.LineStyle{Color: l.ink, Width: 1, Dashes: l.dashes}
}

// marker is a regular polygon, turned by some degrees.
type marker struct {
	corners int
	turn    float64
	open    bool
}

const (
	circle       = 16 // corners
	markerRadius = 2.0
)

func (l look) mark(c draw.Canvas, at vg.Point, radius vg.Length) {
	m := l.marker
	// Fewer corners need a longer radius to look as large.
	radius *= 1 + 3/vg.Length(m.corners*m.corners)
	var path vg.Path
	for i := range m.corners {
		corner := at.Add(direction(m.turn + 360*float64(i)/float64(m.corners)).Scale(radius))
		if i == 0 {
			path.Move(corner)
		} else {
			path.Line(corner)
		}
	}
	path.Close()
	c.SetLineStyle(draw.LineStyle{Color: l.ink, Width: 0.7})
	if m.open {
		c.Stroke(path)
	} else {
		c.Fill(path)
	}
}

func direction(degrees float64) vg.Point {
	sin, cos := math.Sincos(degrees * math.Pi / 180)
	return vg.Point{X: vg.Length(cos), Y: vg.Length(sin)}
}

// fill draws a bar, or the body of a box, between two opposite corners.
func (l look) fill(c draw.Canvas, a, b vg.Point) {
	c.Rectangle = vg.Rectangle{
		Min: vg.Point{X: min(a.X, b.X), Y: min(a.Y, b.Y)},
		Max: vg.Point{X: max(a.X, b.X), Y: max(a.Y, b.Y)},
	}
	thin := func(channel uint8) uint8 { return 0xFF - uint8(math.Round(l.tint*float64(0xFF-channel))) }
	c.SetColor(color.RGBA{thin(l.ink.R), thin(l.ink.G), thin(l.ink.B), 0xFF})
	c.Fill(c.Path())
	const spacing = 2.6
	reach := (c.Rectangle.Size().X + c.Rectangle.Size().Y) / 2
	for _, slope := range l.hatching {
		along, across := direction(slope).Scale(reach), direction(slope+90)
		for offset := -reach; offset < reach; offset += spacing {
			middle := c.Center().Add(across.Scale(offset))
			c.StrokeLines(draw.LineStyle{Color: hatchGrey, Width: 0.35}, c.ClipLinesXY([]vg.Point{middle.Sub(along), middle.Add(along)})...)
		}
	}
	c.SetLineStyle(outline)
	c.Stroke(c.Path())
}
