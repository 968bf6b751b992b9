package figure

import (
	"fmt"
	"image"
	"image/color"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"

	"github.com/custody/custody/transports/lazy"
)

// inlineCanvas writes SVG for a page. The library's own canvas gives each shape a style
// attribute, which a page's policy refuses, and colours that assume white paper.
type inlineCanvas struct {
	pen
	saved  []pen
	height vg.Length
	out    strings.Builder
	// open is the attributes of the path that is being written. Shapes that share them share an element.
	open string
	// marked holds where there is a marker already, so that the size follows the area and not the rows.
	marked map[markerPlace]bool
}

type pen struct {
	ink    color.Color
	width  vg.Length
	dashes []vg.Length
	origin vg.Point
	turn   float64
}

type markerPlace struct {
	attributes string
	x, y       int
}

func newInlineCanvas(height vg.Length) *inlineCanvas {
	return &inlineCanvas{pen: pen{ink: black}, height: height, marked: map[markerPlace]bool{}}
}

func (c *inlineCanvas) SetLineWidth(width vg.Length)                { c.width = width }
func (c *inlineCanvas) SetLineDash(dashes []vg.Length, _ vg.Length) { c.dashes = dashes }
func (c *inlineCanvas) SetColor(ink color.Color)                    { c.ink = ink }
func (c *inlineCanvas) Rotate(radians float64)                      { c.turn += radians }
func (c *inlineCanvas) Translate(by vg.Point)                       { c.origin = c.moved(by) }
func (c *inlineCanvas) Push()                                       { c.saved = append(c.saved, c.pen) }

func (c *inlineCanvas) Pop() {
	last := len(c.saved) - 1
	c.pen, c.saved = c.saved[last], c.saved[:last]
}

// No figure scales or holds an image, and every path is of straight lines.
func (c *inlineCanvas) Scale(_, _ float64)                  {}
func (c *inlineCanvas) DrawImage(vg.Rectangle, image.Image) {}

func (c *inlineCanvas) moved(p vg.Point) vg.Point {
	sin, cos := math.Sincos(c.turn)
	return c.origin.Add(vg.Point{X: p.X*vg.Length(cos) - p.Y*vg.Length(sin), Y: p.X*vg.Length(sin) + p.Y*vg.Length(cos)})
}

// place gives a point in SVG's coordinates, in which y grows downwards.
func (c *inlineCanvas) place(p vg.Point) vg.Point {
	p = c.moved(p)
	return vg.Point{X: p.X, Y: c.height - p.Y}
}

// paint spells the ink as what would give its colour over white paper, so that it suits a dark page too.
// Black is the page's own ink. White is nothing at all.
func (c *inlineCanvas) paint(attribute string) string {
	if c.ink == nil {
		return ""
	}
	ink := color.RGBAModel.Convert(c.ink).(color.RGBA)
	white := min(ink.R, ink.G, ink.B)
	if white == 0xFF {
		return ""
	}
	pure := func(channel uint8) int { return 0xFF * int(channel-white) / int(0xFF-white) }
	name := fmt.Sprintf("#%02x%02x%02x", pure(ink.R), pure(ink.G), pure(ink.B))
	if name == "#000000" {
		name = "currentColor"
	}
	return fmt.Sprintf(`%s="%s" opacity="%.2f"`, attribute, name, 1-float64(white)/0xFF)
}

func (c *inlineCanvas) Fill(path vg.Path) {
	if ink := c.paint("fill"); ink != "" {
		c.write(ink, path)
	}
}

func (c *inlineCanvas) Stroke(path vg.Path) {
	ink := c.paint("stroke")
	if ink == "" || c.width <= 0 {
		return
	}
	attributes := fmt.Sprintf(`fill="none" %s stroke-width="%g"`, ink, float64(c.width))
	if len(c.dashes) > 0 {
		attributes += fmt.Sprintf(` stroke-dasharray="%s"`, strings.Trim(fmt.Sprint(c.dashes), "[]"))
	}
	c.write(attributes, path)
}

func (c *inlineCanvas) write(attributes string, path vg.Path) {
	if len(path) == 0 || c.repeatsMarker(attributes, path) {
		return
	}
	if attributes != c.open {
		c.finish()
		c.open = attributes
		c.out.WriteString("<path " + attributes + ` d="`)
	}
	for _, step := range path {
		switch at := c.place(step.Pos); step.Type {
		case vg.MoveComp:
			fmt.Fprintf(&c.out, "M%.1f %.1f", at.X, at.Y)
		case vg.LineComp:
			fmt.Fprintf(&c.out, " %.1f %.1f", at.X, at.Y)
		case vg.CloseComp:
			c.out.WriteString("Z")
		}
	}
}

func (c *inlineCanvas) repeatsMarker(attributes string, path vg.Path) bool {
	isMarker := len(path) > 3 && path[len(path)-1].Type == vg.CloseComp && distance(path[0].Pos, path[len(path)/2].Pos) < 3*markerRadius
	if !isMarker {
		return false
	}
	place := markerPlace{attributes, int(path[0].Pos.X / markerRadius), int(path[0].Pos.Y / markerRadius)}
	repeats := c.marked[place]
	c.marked[place] = true
	return repeats
}

// finish ends the open path.
func (c *inlineCanvas) finish() {
	if c.open != "" {
		c.out.WriteString(`"/>`)
	}
	c.open = ""
}

// spelled is a character that the figures' font lacks. A browser has other fonts.
var spelled = lazy.Regexp(`\[U\+[0-9A-F]{4,6}\]`)

func (c *inlineCanvas) FillString(f font.Face, at vg.Point, text string) {
	c.finish()
	restored := spelled().ReplaceAllStringFunc(text, func(code string) string {
		r, _ := strconv.ParseInt(code[len("[U+"):len(code)-1], 16, 32) // the pattern admits nothing else
		return string(rune(r))
	})
	// The reader's font may be wider than the one that the figure was laid out with.
	fit := fmt.Sprintf(` textLength="%.1f" lengthAdjust="spacingAndGlyphs"`, f.Width(text))
	if restored != text {
		fit = ""
	}
	at = c.place(at)
	fmt.Fprintf(&c.out, `<text transform="translate(%.1f %.1f) rotate(%.0f)" font-size="%g"%s>%s</text>`,
		at.X, at.Y, 0-c.turn*180/math.Pi, float64(f.Font.Size), fit, asText(restored))
}
