package figure

import (
	"encoding/xml"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

func inline(t *testing.T, spec Spec, rows [][]any) string {
	t.Helper()
	f, err := New(spec, []string{"series", "x", "y"}, rows, func(column string) string { return column })
	if err != nil {
		t.Fatal(err)
	}
	return string(f.Inline("a <plot>", func(row int) Target { return Target{fmt.Sprint("#", row), `"<row>`} }))
}

func TestEachPointLeadsToItsOwnRow(t *testing.T) {
	drawn := inline(t, Spec{Kind: "scatter"}, [][]any{{"<b>", 3.0, 1.0}, {"表", 1.0, nil}, {"<b>", 1.0, 9.0}})
	var svg struct {
		Texts   []string `xml:"text"`
		Targets []struct {
			X    float64 `xml:"x,attr"`
			Y    float64 `xml:"y,attr"`
			Href string  `xml:"data-href,attr"`
		} `xml:"g>rect"`
	}
	if err := xml.Unmarshal([]byte(drawn), &svg); err != nil {
		t.Fatal(err)
	}
	if all := svg.Targets; len(all) != 2 || all[0].Href != "#2" || all[1].Href != "#0" || all[0].X >= all[1].X || all[0].Y >= all[1].Y {
		t.Errorf("the targets are %+v", all)
	}
	if texts := strings.Join(svg.Texts, "|"); !strings.HasPrefix(texts, "<b>|表 (no values)|") || strings.Contains(drawn, "style=") {
		t.Errorf("its texts are %s", texts)
	}
}

func TestAnInlineFigureGrowsWithItsAreaAndNotItsRows(t *testing.T) {
	random, rows := rand.New(rand.NewPCG(1, 2)), make([][]any, 50_000)
	for i := range rows {
		rows[i] = []any{"s", random.Float64(), random.Float64()}
	}
	if size := len(inline(t, Spec{Kind: "scatter"}, rows)); size > 2<<20 {
		t.Errorf("it takes %d bytes", size)
	}
}
