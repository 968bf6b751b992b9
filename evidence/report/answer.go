package report

import (
	"cmp"
	"fmt"
	"html/template"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/oracle/check"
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

// item is a finding in a short list.
type item struct {
	Badge   string
	Place   link
	Remark  string
	Message string
}

type caveat struct {
	Tone string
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
	timed := a.trials[0].Plan.Timed()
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
func within(part, sentence string) string { return joinSome(": ", part, sentence) }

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
	if s.Headline = "Of " + counted(sum(all), "verdict") + ": " + listed(counts) + "."; len(all) == 0 {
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

// caveats say what was left out, retried or unreadable.
func (g *group) caveats(c *compare.Comparison) (all []caveat) {
	s := g.runs
	add := func(tone, text, href string) { all = append(all, caveat{tone, link{text, href}}) }
	if g.trials[0].subject() == plainCases && g.trials[0].hasRuns() {
		all = append(all, g.failures())
	}
	if n := s.having(supersededKey); n > 0 {
		add("warn", fmt.Sprintf("%s superseded, and left out of every number.", counted(n, "run")), s.href(Filter{supersededKey, yes}))
	}
	if n := s.having(unreadableKey); n > 0 {
		var filters []Filter
		for _, names := range s.facets[unreadableKey].Values[1:] {
			filters = append(filters, Filter{unreadableKey, names})
		}
		add("warn", counted(n, "run")+" printed a metric that is no number, which no mean includes.", s.href(filters...))
	}
	for _, t := range g.trials {
		if others, _ := t.OtherTrials(); len(others) > len(g.trials)-1 {
			add("plain", fmt.Sprintf("The journal of %s lists %s on the same inputs, or of the same recipe.", t.Name, counted(len(others), "other trial")), "")
		}
		if len(t.DigestOnly) > 0 {
			add("plain", fmt.Sprintf("%s kept %s only by digest.", t.Name, counted(len(t.DigestOnly), "output")), "")
		}
		if len(c.Evidence) == 0 && len(evidence.Gaps(t.Result)) > 0 { // a comparison's notes say so
			add("warn", fmt.Sprintf("%s is %s.", t.Name, t.Trial.Status()), "")
		}
	}
	for _, text := range c.Notes {
		if !slices.ContainsFunc(c.Evidence, func(t compare.Trial) bool { return t.SupersededNote() == text }) {
			add("plain", text, "")
		}
	}
	return all
}

func (g *group) failures() caveat {
	byStatus := g.runs.tally("", "status")[""]
	var filters []Filter
	for _, status := range slices.SortedFunc(maps.Keys(byStatus), byRank) {
		if status != check.Passed {
			filters = append(filters, Filter{"status", status})
		}
	}
	runs := sum(byStatus)
	switch {
	case len(filters) == 0 && runs == 1:
		return caveat{"good", link{Text: "The one run passed."}}
	case len(filters) == 0:
		return caveat{"good", link{Text: "All " + counted(runs, "run") + " passed."}}
	}
	return caveat{"bad", link{fmt.Sprintf("%s of %s did not pass.", number(runs-byStatus[check.Passed]), counted(runs, "run")), g.runs.href(filters...)}}
}
