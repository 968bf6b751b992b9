package report

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/transports/phrase"
)

// answer is what a group of trials found.
type answer struct {
	Name string
	// Sections has the answer to the trials' own question first.
	Sections []*section
	// Caveats stand beside the first.
	Caveats []caveat
	Queries []compare.Statement
}

// section answers one question, in a sentence and in charts.
type section struct {
	Question, Headline string
	// Subject says in one line what was examined.
	Subject string
	// Items or Bars follow the headline.
	Items []item
	Bars  []bar
	// Scale says what the bars show, and Remarks what they leave out.
	Scale   string
	Remarks []string
	// Panels stand beside the bars, and Folded ones below them.
	Panels, Folded []panel

	// column is the measure that it is about, if any.
	column string
	// timed says that it shows times.
	timed bool
	// weight puts the largest difference first among sections of one kind.
	weight float64
}

type panel struct {
	Title, Caption string
	Plot           template.HTML
	Bars           []bar
}

// item is a finding in a short list.
type item struct {
	Badge   string
	Place   link
	Remark  string
	Message string
}

// answerer puts a comparison into sections.
type answerer struct {
	*group
	*compare.Comparison
}

func (g *group) answerFrom(c *compare.Comparison, uncompared error) *answer {
	a := &answer{Name: g.name(), Queries: c.Queries}
	switch w := (answerer{g, c}); {
	case g.trials[0].subject() == auditFindings:
		a.Sections = []*section{w.findings()}
		a.Caveats = auditCaveats(g.trials[0])
	case len(c.Juliet) > 0:
		a.Sections = []*section{w.detections()}
	default:
		a.Sections = w.comparisons()
	}
	if len(a.Sections) == 0 {
		a.Sections = []*section{g.verdicts()}
	}
	if column := a.Sections[0].column; g.runs.measures[column] != nil {
		g.runs.Measure = column
	}
	if uncompared != nil {
		c.Notes = append(c.Notes, fmt.Sprintf("The roles could not be compared: %v.", uncompared))
	}
	// What bears on times stands beside the first section that shows any.
	c.Notes = slices.DeleteFunc(c.Notes, func(note string) bool { return slices.Contains(c.TimeNotes, note) })
	switch at := slices.IndexFunc(a.Sections, func(s *section) bool { return s.timed }); {
	case at == 0:
		c.Notes = append(c.Notes, c.TimeNotes...)
	case at > 0:
		a.Sections[at].Remarks = append(a.Sections[at].Remarks, c.TimeNotes...)
	}
	if g.samples != nil {
		g.samples.Leads = true
	}
	a.Caveats = append(a.Caveats, g.caveats(c)...)
	return a
}

// comparisons orders the sections by what the recipe asked for: an evaluation's scores, or else times if it is timed, or else its metrics.
func (a answerer) comparisons() []*section {
	var ofSamples []*compare.Scores
	var metrics, tasks, times, costs, passes []*section
	timed := capture.Timed(a.trials[0].Plan)
	for i := range a.Scores {
		switch s := &a.Scores[i]; {
		case s.Column == "passed":
			if addsToCounts(s) {
				passes = append(passes, a.scores(s))
			}
		case strings.HasPrefix(s.Column, metricPrefix):
			metrics = append(metrics, a.scores(s))
		case a.samples != nil:
			ofSamples = append(ofSamples, s)
		}
	}
	samples := a.evaluation(ofSamples)
	for i := range a.Tasks {
		tasks = append(tasks, a.tasks(&a.Tasks[i]))
	}
	for i := range a.Timings {
		switch t := &a.Timings[i]; {
		case !t.IsTime:
			costs = append(costs, a.timings(t))
		case timed || (len(t.Sides) > 1 && t.Cases > 0):
			times = append(times, a.timings(t))
		}
	}
	for _, sections := range [][]*section{tasks, times} {
		slices.SortStableFunc(sections, func(x, y *section) int { return cmp.Compare(y.weight, x.weight) })
	}
	if timed {
		return slices.Concat(samples, tasks, times, costs, metrics, passes)
	}
	return slices.Concat(samples, metrics, tasks, times, costs, passes)
}

// addsToCounts reports whether a pass rate says more than the counts of passes do.
func addsToCounts(rates *compare.Scores) bool {
	return slices.ContainsFunc(rates.Sides, func(s compare.Score) bool {
		return len(s.PassAt) > 0 || s.Verdict == compare.Higher || s.Verdict == compare.Lower
	})
}

// locate finds the role behind a side of a part. What is left of each names a model, and a task and a scorer.
func (a answerer) locate(part, side string) (at compare.Place, restOfPart, restOfSide string) {
	for _, p := range a.Places {
		restOfPart, inPart := strings.CutPrefix(part+", ", p.Part+", ")
		restOfSide, isSide := strings.CutPrefix(side+" ", p.Side+" ")
		if isSide && (inPart || p.Part == "") {
			return p, strings.TrimSuffix(restOfPart, ", "), strings.TrimSuffix(restOfSide, " ")
		}
	}
	return compare.Place{}, "", ""
}

// column is the value that a side has in the facet sideKey.
func (a answerer) column(part, side string) string {
	at, _, _ := a.locate(part, side)
	return a.sideOf(at.Evidence, at.Role)
}

// sideOf tells a role from the same role of another trial.
func (g *group) sideOf(trial, role string) string {
	if len(g.trials) > 1 {
		return trial + "/" + role
	}
	return role
}

// within begins a question or its answer with the part that it is about, such as a role or a task.
func within(part, sentence string) string { return phrase.Join(": ", part, sentence) }

// verdicts is the answer where there is nothing to compare.
func (g *group) verdicts() *section {
	s, bySide := &section{Question: "What were the verdicts?"}, g.runs.tally(sideKey, "status")
	all, longest := map[string]int{}, 0
	for _, statuses := range bySide {
		longest = max(longest, sum(statuses))
		for status, n := range statuses {
			all[status] += n
		}
	}
	for _, side := range g.runs.facets[sideKey].Values[1:] {
		var parts []part
		for _, status := range slices.SortedFunc(maps.Keys(bySide[side]), byRank) {
			parts = append(parts, part{status, words(status), bySide[side][status], g.runs.href(Filter{sideKey, side}, Filter{"status", status})})
		}
		s.Bars = append(s.Bars, stacked(link{side, g.runs.href(Filter{sideKey, side})}, longest, parts...))
	}
	var counts []string
	for _, status := range slices.SortedFunc(maps.Keys(all), byRank) {
		counts = append(counts, number(all[status])+" "+words(status))
	}
	s.Headline = "Of " + counted(sum(all), "verdict") + ": " + listed(counts) + "."
	if len(all) == 0 {
		s.Headline = "There are no verdicts."
	}
	return s
}

func sum(counts map[string]int) (total int) {
	for _, n := range counts {
		total += n
	}
	return total
}
