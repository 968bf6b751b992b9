package figure

import (
	"fmt"
	"strings"
	"sync"

	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"

	"github.com/custody/custody/transports/userfile"
)

// Sizes are in points, as printed.
const (
	labelSize = 8
	noteSize  = 7
	leading   = 1.2
)

var (
	sans = font.Font{Typeface: "Liberation", Variant: "Sans"}
	face = sync.OnceValue(func() font.Face { return font.DefaultCache.Lookup(sans, labelSize) })
)

func textStyle(size vg.Length) text.Style {
	return text.Style{Color: black, Font: font.From(sans, size), Handler: typesetter{text.Plain{Fonts: font.DefaultCache}}}
}

// raise begins the exponent that ends a tick's label. It is no printable character, so no name holds it.
const raise = "\x01"

// typesetter sets plain text and exponents, for which the font has too few characters.
type typesetter struct{ text.Plain }

func exponentFont(base font.Font) font.Font { return font.From(base, base.Size*0.75) }

func (t typesetter) Box(line string, f font.Font) (width, height, depth vg.Length) {
	base, exponent, _ := strings.Cut(line, raise)
	width, height, depth = t.Plain.Box(base, f)
	more, _, _ := t.Plain.Box(exponent, exponentFont(f))
	return width + more, height, depth
}

func (t typesetter) Draw(c vg.Canvas, label string, style text.Style, at vg.Point) {
	base, exponent, raised := strings.Cut(label, raise)
	if !raised {
		t.Plain.Draw(c, label, style, at)
		return
	}
	at.X += vg.Length(style.XAlign) * style.Width(label)
	style.XAlign = text.XLeft
	t.Plain.Draw(c, base, style, at)
	baseline := at.Y + style.Height(base)*vg.Length(style.YAlign) - style.FontExtents().Ascent + style.Font.Size
	small := exponentFont(style.Font)
	c.FillString(t.Fonts.Lookup(small, small.Size), vg.Point{X: at.X + style.Width(base), Y: baseline + 0.38*style.Font.Size}, exponent)
}

// printable spells out each character that the font lacks, so that no two names become the same row of boxes.
func printable(name string) string {
	var out strings.Builder
	for _, r := range userfile.Visible(name, "") {
		if glyph, err := face().Face.GlyphIndex(nil, r); err != nil || glyph == 0 {
			fmt.Fprintf(&out, "[U+%04X]", r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// wrap makes text printable, and breaks it into lines no wider than width. Nothing is cut off.
func wrap(name string, size, width vg.Length) string {
	style := textStyle(size)
	var lines []string
	for rest := []rune(printable(name)); len(rest) > 0; {
		fits := 1
		for fits < len(rest) && style.Width(string(rest[:fits+1])) <= width {
			fits++
		}
		if fits < len(rest) {
			fits = lastBreak(rest[:fits+1])
		}
		lines = append(lines, strings.TrimSpace(string(rest[:fits])))
		rest = rest[fits:]
	}
	return strings.Join(lines, "\n")
}

// lastBreak returns where to end a line whose last character does not fit.
func lastBreak(line []rune) int {
	last := len(line) - 1
	for at := last; at > last/3; at-- {
		if line[at] == ' ' || strings.ContainsRune("-_/,", line[at-1]) {
			return at
		}
	}
	return last
}

func lineCount(text string) vg.Length { return vg.Length(strings.Count(text, "\n") + 1) }
