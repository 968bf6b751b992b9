package eval

import (
	"cmp"
	"fmt"
	"maps"
	"math/big"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/userfile"
)

// This file reads and scores labels as the RealVuln benchmark writes them.

// tolerance is how many lines a finding may stand outside a label's span.
const tolerance = 10

// span is a label with its last line, and every CWE that counts for it.
type span struct {
	Label
	end  int
	cwes []int
}

// Retrieval scores reportable findings against true labels. Each matches at most one of the other.
type Retrieval struct {
	// F2 weighs recall four times as much as precision, in percent.
	F2         record.Number `json:"f2"`
	Precision  record.Number `json:"precision"`
	Recall     record.Number `json:"recall"`
	Matched    int64         `json:"matched"`
	TrueLabels int64         `json:"true_labels"`
	Reportable int64         `json:"reportable"`
}

func (t *Truth) readSpans(name string) error {
	text, err := userfile.Read(name, maxExpectedBytes)
	if err != nil {
		return err
	}
	var file struct {
		Findings []struct {
			Real     *bool    `json:"is_vulnerable"`
			Class    string   `json:"vulnerability_class"`
			Primary  string   `json:"primary_cwe"`
			CWEs     []string `json:"acceptable_cwes"`
			File     string   `json:"file"`
			Location struct {
				Start int `json:"start_line"`
				End   int `json:"end_line"`
			} `json:"location"`
		} `json:"findings"`
	}
	if err := json.Unmarshal(text, &file); err != nil {
		return fmt.Errorf("%s is not labels in RealVuln's format: %w", name, err)
	}
	for i, given := range file.Findings {
		if len(given.CWEs) == 0 && given.Primary != "" {
			given.CWEs = []string{given.Primary}
		}
		if given.Real == nil || given.File == "" || len(given.CWEs) == 0 {
			return fmt.Errorf("%s: label %d needs is_vulnerable, file and acceptable_cwes", name, i+1)
		}
		s := span{end: max(given.Location.Start, given.Location.End)}
		for _, cwe := range given.CWEs {
			if judge.FirstCWE(cwe) == 0 {
				return fmt.Errorf("%s: label %d has the CWE %.40q; write one like \"CWE-89\"", name, i+1, cwe)
			}
			s.cwes = append(s.cwes, judge.FirstCWE(cwe))
		}
		s.Label = Label{
			File: path.Clean(strings.ReplaceAll(given.File, `\`, "/")), Line: given.Location.Start, CWE: s.cwes[0],
			Category: cmp.Or(given.Class, given.CWEs[0]), Real: *given.Real,
		}
		t.spans, t.Labels = append(t.spans, s), append(t.Labels, s.Label)
	}
	return nil
}

// covers reports whether a finding in the label's file fits it. A label with no line is about the whole file.
func (s span) covers(f *judge.Finding) bool {
	return slices.Contains(s.cwes, f.CWE) && (s.Line == 0 || s.Line-tolerance <= f.Line && f.Line <= s.end+tolerance)
}

// matching pairs as many labels with findings as can be, so that no order decides the score.
type matching struct {
	// fitting holds the reportable findings that each true label covers.
	fitting [][]*judge.Finding
	labelOf map[*judge.Finding]int
}

// pair finds a label a finding, if need be by giving another label a different one.
func (m *matching) pair(label int, tried map[*judge.Finding]bool) bool {
	for _, f := range m.fitting[label] {
		if tried[f] {
			continue
		}
		tried[f] = true
		if other, taken := m.labelOf[f]; !taken || m.pair(other, tried) {
			m.labelOf[f] = label
			return true
		}
	}
	return false
}

func (t *Truth) evaluateSpans(result *judge.Result) *Evaluation {
	e, r := &Evaluation{AuditStatus: result.Status}, &Retrieval{}
	byFile := map[string][]*judge.Finding{}
	for _, f := range result.Findings {
		byFile[f.File] = append(byFile[f.File], f)
	}
	m := &matching{make([][]*judge.Finding, len(t.spans)), map[*judge.Finding]int{}}
	classes := map[string]Category{}
	for i, s := range t.spans {
		covered := slices.DeleteFunc(slices.Clone(byFile[s.File]), func(f *judge.Finding) bool { return !s.covers(f) })
		e.countDismissal(s.Label, covered)
		if !s.Real {
			continue
		}
		m.fitting[i] = slices.DeleteFunc(covered, func(f *judge.Finding) bool { return !f.Reportable })
		class := classes[s.Category]
		if m.pair(i, map[*judge.Finding]bool{}) {
			class.TruePositives++
			r.Matched++
		} else {
			class.FalseNegatives++
			e.Missed = append(e.Missed, s.Label)
		}
		classes[s.Category] = class
		r.TrueLabels++
	}
	for _, f := range result.Reportable() {
		r.Reportable++
		if _, matched := m.labelOf[f]; !matched {
			e.FalseAlarms = append(e.FalseAlarms, Label{File: f.File, Line: f.Line, CWE: f.CWE, Category: f.Rule})
		}
	}
	r.F2 = ratio(500*r.Matched, 4*r.TrueLabels+r.Reportable, 1)
	r.Precision, r.Recall = ratio(r.Matched, r.Reportable, 2), ratio(r.Matched, r.TrueLabels, 2)
	e.Score, e.Retrieval, e.Categories = r.F2, r, byMisses(classes)
	e.Matches = len(e.Mismatches()) == 0
	return e
}

func ratio(part, whole int64, places int) record.Number {
	return record.Decimal(big.NewRat(part, max(1, whole)), places)
}

// byMisses names the classes, scores each by its recall, and puts those with the most misses first.
func byMisses(classes map[string]Category) (sorted []Category) {
	for _, name := range slices.Sorted(maps.Keys(classes)) {
		c := classes[name]
		c.Name, c.Score = name, ratio(100*c.TruePositives, c.TruePositives+c.FalseNegatives, 1)
		sorted = append(sorted, c)
	}
	slices.SortStableFunc(sorted, func(a, b Category) int { return cmp.Compare(b.FalseNegatives, a.FalseNegatives) })
	return sorted
}
