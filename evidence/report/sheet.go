package report

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// sheet is one table of the page, by columns. The script's model.js reads its JSON.
// A row is a run, a sample or a finding. A line holds one case's rows, side by side.
type sheet struct {
	Name    string `json:"name"`
	Title   string `json:"title"`
	Noun    string `json:"noun"`
	RowNoun string `json:"row_noun"`
	// Line, Side and Badge are the keys of the facets that give a row its line, its column and its verdict.
	Line  string `json:"line"`
	Side  string `json:"side"`
	Badge string `json:"badge"`
	// Shows are facets with a column of their own, and Measure is the one that cells show at first.
	Shows   []string `json:"shows"`
	Measure string   `json:"measure"`
	// Leads says that it is shown before the runs that it comes from.
	Leads bool `json:"leads"`
	// Order lists the lines, those that ask for attention first.
	Order    []int32    `json:"order"`
	Length   int        `json:"length"`
	Facets   []*facet   `json:"facets"`
	Measures []*measure `json:"measures"`

	// table is the one whose rows these are in a query.
	table    string
	facets   map[string]*facet
	measures map[string]*measure
	// urgency holds each line's least, by its code.
	urgency []int
	open    openChunk
}

// facet is a column of texts. Its key is the column's name in a query, where it has one. Code 0 is no value.
type facet struct {
	Key    string   `json:"key"`
	Values []string `json:"values"`
	Codes  []int32  `json:"codes"`

	codes map[string]int32
}

// measure is a column of numbers.
type measure struct {
	Key    string  `json:"key"`
	Values numbers `json:"values"`
}

// numbers has NaN for what is unknown, and null in JSON.
type numbers []float64

func (n numbers) MarshalJSONTo(out *jsontext.Encoder) error {
	err := out.WriteToken(jsontext.BeginArray)
	for i := 0; i < len(n) && err == nil; i++ {
		if math.IsNaN(n[i]) {
			err = out.WriteToken(jsontext.Null)
		} else {
			err = out.WriteToken(jsontext.Float(n[i]))
		}
	}
	if err != nil {
		return err
	}
	return out.WriteToken(jsontext.EndArray)
}

const (
	tagPrefix    = "tag."
	metricPrefix = "metric."
	// maxColumns bounds the facets and the measures of a sheet, each of which has a cell in every row.
	maxColumns = 64
)

func (p *Page) addSheet(s *sheet) *sheet {
	s.facets, s.measures = map[string]*facet{}, map[string]*measure{}
	s.open.sheet = len(p.sheets)
	p.sheets = append(p.sheets, s)
	for _, key := range []string{s.Line, s.Side, s.Badge} {
		s.addFacet(key)
	}
	return s
}

func (s *sheet) addFacet(key string) *facet {
	if s.facets[key] == nil {
		s.facets[key] = &facet{Key: key, Values: []string{""}, codes: map[string]int32{"": 0}}
		s.Facets = append(s.Facets, s.facets[key])
	}
	return s.facets[key]
}

// set gives the present row a text. It reports false if the sheet has no room for another tag.
func (s *sheet) set(key, value string) bool {
	if value == "" {
		return true
	}
	if s.facets[key] == nil && len(s.Facets) >= maxColumns && strings.HasPrefix(key, tagPrefix) {
		return false
	}
	f := s.addFacet(key)
	code, known := f.codes[value]
	if !known {
		value, code = strings.Clone(value), int32(len(f.Values))
		f.codes[value], f.Values = code, append(f.Values, value)
	}
	f.Codes = append(padded(f.Codes, s.Length, 0), code)
	return true
}

// setNumber is set for a measure.
func (s *sheet) setNumber(key string, value float64) bool {
	if s.measures[key] == nil {
		if len(s.Measures) >= maxColumns {
			return false
		}
		s.measures[key] = &measure{Key: key}
		s.Measures = append(s.Measures, s.measures[key])
	}
	m := s.measures[key]
	m.Values = append(padded(m.Values, s.Length, math.NaN()), value)
	return true
}

func padded[T any](values []T, length int, with T) []T {
	for len(values) < length {
		values = append(values, with)
	}
	return values
}

// endRow takes how much the row asks for attention: the less, the earlier its line.
func (s *sheet) endRow(urgency int) {
	lines := s.facets[s.Line]
	lines.Codes = padded(lines.Codes, s.Length+1, 0)
	line := int(lines.Codes[s.Length])
	s.urgency = padded(s.urgency, line+1, math.MaxInt)
	s.urgency[line] = min(s.urgency[line], urgency)
	s.Length++
}

func (s *sheet) close() {
	for _, f := range s.Facets {
		f.Codes = padded(f.Codes, s.Length, 0)
	}
	for _, m := range s.Measures {
		m.Values = padded(m.Values, s.Length, math.NaN())
	}
	for line, urgency := range s.urgency {
		if urgency < math.MaxInt {
			s.Order = append(s.Order, int32(line))
		}
	}
	slices.SortStableFunc(s.Order, func(a, b int32) int { return cmp.Compare(s.urgency[a], s.urgency[b]) })
}

// text is a row's value of a facet.
func (s *sheet) text(key string, row int) string {
	if f := s.facets[key]; f != nil {
		return f.Values[f.Codes[row]]
	}
	return ""
}

// counts reports whether a row's verdict counts, as a superseded attempt's does not.
func (s *sheet) counts(row int) bool { return s.text(supersededKey, row) == "" }

// tally counts the rows that count, by the values of two facets.
func (s *sheet) tally(first, second string) map[string]map[string]int {
	counts := map[string]map[string]int{}
	for row := range s.Length {
		if !s.counts(row) {
			continue
		}
		key := s.text(first, row)
		if counts[key] == nil {
			counts[key] = map[string]int{}
		}
		counts[key][s.text(second, row)]++
	}
	return counts
}

// having counts the rows that have some value of a facet.
func (s *sheet) having(key string) (rows int) {
	for row := range s.Length {
		if s.text(key, row) != "" && (key == supersededKey || s.counts(row)) {
			rows++
		}
	}
	return rows
}

// key finds a column as a query names it, in any case and with or without its prefix.
func (s *sheet) key(column string) (key string, found bool) {
	for _, prefix := range []string{"", tagPrefix, metricPrefix} {
		for _, f := range s.Facets {
			if strings.EqualFold(f.Key, prefix+column) {
				return f.Key, true
			}
		}
		for _, m := range s.Measures {
			if strings.EqualFold(m.Key, prefix+column) {
				return m.Key, true
			}
		}
	}
	return "", false
}
