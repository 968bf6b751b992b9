package figure

import (
	"bytes"
	"encoding/xml"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/recorder"
)

var gallery = flag.String("gallery", "", "write the sample figures to this `folder`, to look at")

type sample struct {
	spec    Spec
	columns string
	rows    [][]any
}

func (s sample) figure() (*Figure, error) {
	return New(s.spec, strings.Fields(s.columns), s.rows, func(column string) string { return "The " + column + " (s)" })
}

func (s sample) must(t *testing.T) *Figure {
	t.Helper()
	f, err := s.figure()
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func samples() map[string]sample {
	random := rand.New(rand.NewPCG(1, 2))
	var times, pairs, sweep, solved, spread, many, long [][]any
	for i, solver := range []string{"minisat", "z3", "cadical", "kissat"} {
		for range 120 - 15*i {
			time := math.Exp(random.NormFloat64()*1.8 - float64(i)/2)
			times = append(times, []any{solver, time})
			pairs = append(pairs, []any{[]string{"sat", "unsat"}[i%2], time, time * math.Exp(random.NormFloat64()/2+float64(i%2))})
		}
		for threads := 1.0; threads <= 32; threads *= 2 {
			rate := 4000 * math.Pow(threads, 0.9-0.15*float64(i))
			sweep = append(sweep, []any{solver, fmt.Sprint(threads), rate, rate / 10})
		}
		for _, family := range []string{"random", "crafted", "industrial"} {
			mean := 20 + 60*random.Float64()
			solved = append(solved, []any{solver, family, mean, mean - 6, mean + 4})
			long = append(long, []any{"baseline-gcc-O" + fmt.Sprint(i), family + "-instances-of-the-2024-competition", mean * 1e8})
			for range 40 {
				spread = append(spread, []any{solver, family, mean * math.Exp(random.NormFloat64()/3)})
			}
		}
	}
	for i := range looks {
		for x := range 3 {
			many = append(many, []any{fmt.Sprintf("μ ≥ %d", i), int64(x), math.Pow10(-x*2) * float64(i+1)})
		}
	}
	return map[string]sample{
		"cactus":    {Spec{Kind: "cactus", LogY: true}, "series y", times},
		"ecdf":      {Spec{Kind: "ecdf", LogX: true}, "series x", append(times[:len(times):len(times)], []any{"broken", nil})},
		"scatter":   {Spec{Kind: "scatter", LogX: true, LogY: true, Diagonal: true}, "series x y", pairs},
		"line":      {Spec{Kind: "line", LogX: true, XLabel: "Threads", YLabel: "Throughput (requests/s)"}, "series x y error", sweep},
		"bars":      {Spec{Kind: "bars"}, "series x y low high", solved},
		"box":       {Spec{Kind: "box"}, "series x y", spread},
		"box-plain": {Spec{Kind: "box", LogY: true}, "series y", times},
		"bars-long": {Spec{Kind: "bars"}, "series x y", long},
		"bars-many": {Spec{Kind: "bars", LogY: true}, "series x y", many},
		"line-many": {Spec{Kind: "line", LogY: true}, "series x y", many},
		"bars-sign": {Spec{Kind: "bars", YLabel: "A label that is far too long for the side of so small a figure (%)"}, "x y", [][]any{{"a", -0.25}, {"表", 0.5}, {"c", nil}}},
		"one-point": {Spec{Kind: "scatter", LogY: true}, "x y", [][]any{{int64(0), int64(3)}}},
	}
}

func TestSameRowsGiveTheSameBytes(t *testing.T) {
	for name, s := range samples() {
		for extension, write := range map[string]func(*Figure, string) ([]byte, error){".pdf": (*Figure).PDF, ".svg": (*Figure).SVG} {
			first, err := write(s.must(t), "a mark")
			again, _ := write(s.must(t), "a mark")
			if err != nil || !bytes.Equal(first, again) || !bytes.Contains(first, []byte("a mark")) {
				t.Errorf("%s%s differs from one drawing to the next, or lacks its mark: %v", name, extension, err)
			}
			if *gallery != "" {
				if err := os.WriteFile(filepath.Join(*gallery, name+extension), first, 0o644); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
}

// upright returns the box around each piece of text that is not turned.
func upright(c *chart) map[string][]vg.Rectangle {
	var record recorder.Canvas
	c.paint(&record)
	boxes, turned := map[string][]vg.Rectangle{}, false
	for _, action := range record.Actions {
		switch action := action.(type) {
		case *recorder.Rotate:
			turned = true
		case *recorder.Pop:
			turned = false
		case *recorder.FillString:
			size := vg.Point{X: textStyle(action.Size).Width(action.String) - 0.01, Y: action.Size * 0.72}
			if !turned {
				boxes[action.String] = append(boxes[action.String], vg.Rectangle{Min: action.Point, Max: action.Point.Add(size)})
			}
		}
	}
	return boxes
}

func TestTextStaysOnThePageAndApart(t *testing.T) {
	for name, s := range samples() {
		c := s.must(t).layOut()
		width, height := c.pageSize()
		var placed []vg.Rectangle
		for text, boxes := range upright(c) {
			if printable(text) != text {
				t.Errorf("%s: the font lacks a character of %q", name, text)
			}
			for _, box := range boxes {
				if box.Min.X < 0 || box.Min.Y < 0 || box.Max.X > width || box.Max.Y > height {
					t.Errorf("%s: %q leaves the page", name, text)
				}
				if slices.ContainsFunc(placed, func(other vg.Rectangle) bool {
					return box.Min.X < other.Max.X && other.Min.X < box.Max.X && box.Min.Y < other.Max.Y && other.Min.Y < box.Max.Y
				}) {
					t.Errorf("%s: %q touches other text", name, text)
				}
				placed = append(placed, box)
			}
		}
	}
}

func TestSeriesDifferWithoutColour(t *testing.T) {
	markers, fills := map[marker]bool{}, map[string]bool{}
	for _, l := range looks {
		markers[l.marker], fills[fmt.Sprint(l.hatching, l.hatching == nil && l.tint > 0.5)] = true, true
	}
	if len(markers) != len(looks) || len(fills) != len(looks) {
		t.Errorf("%d looks have only %d markers and %d fills", len(looks), len(markers), len(fills))
	}
}

func TestData(t *testing.T) {
	values := [][]any{{"a", 3.0}, {"b", int64(9)}, {"a", "1"}, {"a", nil}, {"a", 3.0}, {"a", 2.0}}
	for kind, want := range map[string]string{
		"cactus": "[series x y] [[a 1 1] [a 2 2] [a 3 3] [a 4 3] [b 1 9]]",
		"ecdf":   "[series x y] [[a 1 0.25] [a 2 0.5] [a 3 1] [b 9 1]]",
		"box":    "[x y] [[a 1] [a 2] [a 3] [a 3] [b 9]]",
	} {
		f := sample{Spec{Kind: kind}, "series y", values}.must(t)
		if got := fmt.Sprint(f.Data()); got != want {
			t.Errorf("%s has the data %s, want %s", kind, got, want)
		}
		if diff := cmp.Diff([]string{"Not drawn, for want of a value: 1 of 6 rows."}, f.Notes); diff != "" {
			t.Error(diff)
		}
	}
}

func TestBoxFollowsTukey(t *testing.T) {
	want := summary{low: 1, first: 2.25, median: 3.5, third: 4.75, high: 5, outliers: []float64{100}}
	if diff := cmp.Diff(want, summarise([]float64{1, 2, 3, 4, 5, 100}), cmp.AllowUnexported(summary{})); diff != "" {
		t.Error(diff)
	}
}

func TestNamesStayTextInSVG(t *testing.T) {
	const name = `</text><script>x()</script> &lt; ]]> --> μ`
	svg, err := sample{Spec{Kind: "cactus", Width: "7in"}, "series y", [][]any{{name, 1.0}, {"\x1b\xff表", 1.0}}}.must(t).SVG("")
	if err != nil {
		t.Fatal(err)
	}
	var texts []string
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		if text, isText := token.(xml.CharData); isText {
			texts = append(texts, string(text))
		}
	}
	if !slices.Contains(texts, name) || !slices.Contains(texts, `\x1b\xff[U+8868]`) {
		t.Errorf("the names are not among the texts %.60q", texts)
	}
}

func TestRefusals(t *testing.T) {
	var crowd [][]any
	for i := range maxCategories + 1 {
		crowd = append(crowd, []any{int64(i), 1.0})
	}
	for want, s := range map[string]sample{
		"must be one of bars, box":       {Spec{Kind: "pie"}, "y", nil},
		"must be a length":               {Spec{Kind: "bars", Width: "NaN"}, "y", nil},
		`no use for the column "cpu_s"`:  {Spec{Kind: "cactus"}, "series cpu_s", nil},
		"lacks the column x":             {Spec{Kind: "line"}, "y", nil},
		"both low and high":              {Spec{Kind: "bars"}, "y low", nil},
		"no row to draw":                 {Spec{Kind: "cactus"}, "y", [][]any{{nil}}},
		`row 1: its y is "fast"`:         {Spec{Kind: "cactus"}, "y", [][]any{{"fast"}}},
		"a logarithmic axis cannot show": {Spec{Kind: "cactus", LogY: true}, "y", [][]any{{0.0}}},
		"no axis can hold":               {Spec{Kind: "cactus"}, "y", [][]any{{math.Inf(1)}}},
		"runs backwards":                 {Spec{Kind: "bars"}, "y error", [][]any{{1.0, -1.0}}},
		"several rows":                   {Spec{Kind: "bars"}, "x y", [][]any{{"a", 1.0}, {"a", 2.0}}},
		"more than 12 series":            {Spec{Kind: "cactus"}, "series y", crowd},
		"limit of 100 names":             {Spec{Kind: "box"}, "x y", crowd},
	} {
		if _, err := s.figure(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestAnyValuesAreDrawn(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pool := []float64{0, 1, -1, 1 + 1e-15, 1e-300, 1e-99, 1e99, -1e99, 1e15, 1e15 + 1, 0.1, 7, 1e9 + 0.5, 1e9 + 0.75}
	drawn := 0
	for range 1500 {
		s := sample{Spec{Kind: []string{"cactus", "ecdf", "box", "bars", "line", "scatter"}[random.IntN(6)], LogY: random.IntN(3) == 0}, "y", nil}
		if s.spec.Kind == "line" || s.spec.Kind == "scatter" || s.spec.Kind == "bars" {
			s.columns = "x y error"
		}
		for range 1 + random.IntN(3) {
			s.rows = append(s.rows, []any{pool[random.IntN(len(pool))], pool[random.IntN(len(pool))], pool[random.IntN(len(pool))]})
		}
		f, err := s.figure()
		if err != nil {
			continue
		}
		drawn++
		var record recorder.Canvas
		f.layOut().paint(&record)
		for _, action := range record.Actions {
			if stroke, is := action.(*recorder.Stroke); is && slices.ContainsFunc(stroke.Path, func(step vg.PathComp) bool {
				return !(math.Abs(float64(step.Pos.X))+math.Abs(float64(step.Pos.Y)) < 1000)
			}) {
				t.Fatalf("%v draws off the page: %v", s, stroke.Path)
			}
		}
	}
	if drawn < 500 {
		t.Errorf("only %d figures were drawn", drawn)
	}
}

func TestSizeFollowsThePageNotTheRows(t *testing.T) {
	rows := make([][]any, 100_000)
	for i := range rows {
		rows[i] = []any{math.Sqrt(float64(i))}
	}
	if pdf, err := (sample{Spec{Kind: "cactus"}, "y", rows}).must(t).PDF(""); err != nil || len(pdf) > 50_000 {
		t.Errorf("%d bytes, %v", len(pdf), err)
	}
}
