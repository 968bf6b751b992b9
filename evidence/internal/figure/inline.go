package figure

import (
	"fmt"
	"html"
	"html/template"
	"math"
	"strings"

	"gonum.org/v1/plot/vg"

	"github.com/custody/custody/transports/userfile"
)

// Target is where a point, a bar or a box leads, and what it is called.
type Target struct{ Href, Title string }

const (
	// inlineWidth keeps labels legible when a phone shows the whole figure.
	inlineWidth = "3.8in"
	// targetSpacing is the least distance between two targets, in points. No finger or pointer tells nearer ones apart.
	targetSpacing = 3
)

// Inline returns the figure as an element of a page: in the page's colours, with no style
// of its own and without its notes. Lead is given the position of a point among the rows of New.
func (f *Figure) Inline(label string, lead func(row int) Target) template.HTML {
	narrow := *f
	narrow.spec.Width, narrow.spec.Height, narrow.Notes = inlineWidth, "", nil
	c := narrow.layOut()
	width, height := c.pageSize()
	canvas := newInlineCanvas(height)
	var targets strings.Builder
	taken := map[[2]int]bool{}
	c.eachSeries(func(f frame, index int, points []point) {
		for i, p := range points {
			from, to := f.reach(index, points, i)
			middle := from.Add(to).Scale(0.5 / targetSpacing)
			if cell := [2]int{int(middle.X), int(middle.Y)}; !taken[cell] {
				taken[cell] = true
				writeTarget(&targets, canvas.place(from), canvas.place(to), lead(p.row))
			}
		}
	})
	c.paint(canvas)
	canvas.finish()
	return template.HTML(fmt.Sprintf(`<svg class="plot" role="img" aria-label="%s" viewBox="0 0 %.0f %.0f">%s<g class="targets">%s</g></svg>`,
		asText(label), width, height, canvas.out.String(), targets.String()))
}

// reach returns two opposite corners of what stands for a series' nth point.
func (f frame) reach(index int, points []point, n int) (from, to vg.Point) {
	p := points[n]
	if !f.kind.categories {
		return f.at(p.x, p.y), f.at(p.x, p.y)
	}
	shift, half := f.slot(index)
	low := 0.0
	if f.spec.Kind == "box" { // its points are sorted, so each reaches down to the one before
		low = p.y
		if n > 0 && points[n-1].x == p.x {
			low = points[n-1].y
		}
	}
	return f.at(p.x+shift-half, low), f.at(p.x+shift+half, p.y)
}

func writeTarget(out *strings.Builder, from, to vg.Point, target Target) {
	const slack = 2.5
	if target.Href == "" {
		return
	}
	fmt.Fprintf(out, `<rect x="%.1f" y="%.1f" width="%.1f" height="%.1f" rx="2" data-href="%s"><title>%s</title></rect>`,
		min(from.X, to.X)-slack, min(from.Y, to.Y)-slack, math.Abs(float64(from.X-to.X))+2*slack, math.Abs(float64(from.Y-to.Y))+2*slack,
		html.EscapeString(target.Href), asText(target.Title))
}

func asText(text string) string { return html.EscapeString(userfile.Visible(text, "")) }
