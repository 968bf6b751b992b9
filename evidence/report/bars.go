package report

import (
	"fmt"
	"math"
)

type bar struct {
	Name     link
	Value    string
	Segments []segment
	Whisker  *segment
	Counts   []count
	Verdict  string
}

// segment is a part of a bar, with its place in per cent.
type segment struct {
	X, Width, Tone string
	link
}

// count is a number beneath a bar.
type count struct {
	Number, Tone string
	link
}

// part is a count that has a segment in a bar, and leads to its rows.
type part struct {
	outcome, label string
	n              int
	href           string
}

// stacked lays counts out on a scale on which whole is the full width. Those that are 0 are left out.
func stacked(name link, whole int, parts ...part) bar {
	b, before := bar{Name: name}, 0
	for _, p := range parts {
		if p.n > 0 {
			piece := span(float64(before), float64(before+p.n), 0, float64(whole))
			piece.Tone, piece.link = toneOf(p.outcome), link{number(p.n) + " " + p.label, p.href}
			b.Segments, b.Counts = append(b.Segments, piece), append(b.Counts, p.count())
			before += p.n
		}
	}
	return b
}

func (p part) count() count {
	c := count{number(p.n), toneOf(p.outcome), link{p.label, p.href}}
	if p.n == 0 {
		c.Href = ""
	}
	return c
}

// span places an interval on a scale from low to high.
func span(from, to, low, high float64) segment {
	scale := 100 / math.Max(high-low, math.SmallestNonzeroFloat32)
	return segment{X: fmt.Sprintf("%.3f%%", (min(from, to)-low)*scale), Width: fmt.Sprintf("%.3f%%", math.Abs(to-from)*scale)}
}
