package report

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/oracle/check"
)

// timings says who is faster, or who takes less of another cost.
func (a answerer) timings(t *compare.Timings) *section {
	q := quantityOf(t.Column)
	s := &section{Question: "How does " + q.name + " compare?", Remarks: t.Omissions(), column: t.Column, timed: t.IsTime}
	if t.IsTime && len(t.Sides) > 1 {
		s.Question = "Which is faster?"
	}
	if t.Cases == 0 {
		s.Headline = within(t.Part, "No case was passed by all, so "+q.name+" cannot be compared.")
		return s
	}
	s.Scale = "Median " + q.name + "."
	if t.Cases > 1 {
		s.Scale = fmt.Sprintf("Geometric mean, over %s, of each one's median %s.", counted(t.Cases, "case"), q.name)
	}
	median := func(side compare.Timing) float64 { return *cmp.Or(side.Median, new(0.0)) }
	sorted := slices.SortedStableFunc(slices.Values(t.Sides), func(x, y compare.Timing) int { return cmp.Compare(median(x), median(y)) })
	lead := sorted[0]
	if lead.Name == t.Baseline && len(sorted) > 1 {
		lead = sorted[1]
	}
	switch len(sorted) {
	case 1:
		s.Headline = fmt.Sprintf("%s has a median %s of %s.", lead.Name, q.name, q.spell(median(lead)))
	case 2:
		s.Headline = t.Sentence(lead)
	default:
		among := ""
		if t.LeftOut > 0 {
			among = " on the " + counted(t.Cases, "case") + " that all passed"
		}
		s.Headline = fmt.Sprintf("%s has the lowest %s%s. %s", sorted[0].Name, q.name, among, goingOn(sorted[0].Name, t.Sentence(lead)))
	}
	s.Headline = within(t.Part, s.Headline)
	ratio := "ratio"
	if t.IsTime {
		ratio = "speed-up"
	}
	var columns []string
	for _, side := range t.Sides {
		column := a.column(t.Part, side.Name)
		columns = append(columns, column)
		b := measured(link{side.Name, a.runs.href(Filter{sideKey, column})}, median(side), 0, median(sorted[len(sorted)-1]), q.spell)
		switch {
		case side.Ratio != nil:
			b.Counts = []count{{Number: side.Ratio.Spell(compare.Factor), link: link{Text: ratio + interval(side.Ratio)}}}
		case len(sorted) > 1 && side.Name == t.Baseline:
			b.Counts = []count{{link: link{Text: "baseline"}}}
		}
		if side.Verdict != "" && side.Name != lead.Name {
			b.Verdict = t.Sentence(side)
		}
		if side.Ratio != nil && (side.Verdict == compare.Faster || side.Verdict == compare.Slower) {
			s.weight = max(s.weight, math.Abs(math.Log(side.Ratio.Value)))
		}
		s.Bars = append(s.Bars, b)
	}
	s.Panels = slices.Concat(a.spread(columns, t.Column), a.scatter(columns, t.Column))
	return s
}

// goingOn spares a sentence the name with which the one before it began.
func goingOn(name, sentence string) string {
	if rest, same := strings.CutPrefix(sentence, name+" is "); same {
		return "It is " + rest
	}
	return sentence
}

func interval(e *compare.Estimate) string {
	if e.Low == nil || e.High == nil {
		return ""
	}
	return " (95% interval)"
}

// measured is a bar from 0 to a value, on a scale from low to high.
func measured(name link, value, low, high float64, spell func(float64) string) bar {
	piece := span(0, value, low, high)
	piece.Tone, piece.link = "info", link{spell(value), name.Href}
	return bar{Name: name, Value: spell(value), Segments: []segment{piece}}
}

// scores says which has the higher mean.
func (a answerer) scores(t *compare.Scores) *section {
	q := quantityOf(t.Column)
	s := &section{Question: within(t.Part, "Which has the higher "+q.name+"?"), Remarks: t.Omissions(), column: t.Column}
	sides := slices.DeleteFunc(slices.Clone(t.Sides), func(side compare.Score) bool { return side.Mean == nil })
	if len(sides) == 0 {
		s.Headline = "No run has a value in every role, so " + q.name + " cannot be compared."
		return s
	}
	s.Scale = fmt.Sprintf("Mean %s over %s.", q.name, t.Extent())
	low, high := 0.0, 0.0
	for _, side := range sides {
		reach := *cmp.Or(side.StdErr, new(0.0))
		low, high = min(low, *side.Mean-reach), max(high, *side.Mean+reach)
	}
	if t.Over == "samples" || t.Column == "passed" {
		high = max(high, 1)
	}
	sorted := slices.SortedStableFunc(slices.Values(sides), func(x, y compare.Score) int { return cmp.Compare(*y.Mean, *x.Mean) })
	lead, first := sorted[0], sorted[0]
	if lead.Name == t.Baseline && len(sorted) > 1 {
		lead = sorted[1]
	}
	switch len(sorted) {
	case 1:
		s.Question = within(t.Part, "What is the "+q.name+"?")
		s.Headline = fmt.Sprintf("%s has a mean %s of %s over %s.", first.Name, q.name, q.spell(*first.Mean), t.Extent())
	case 2:
		s.Headline = fmt.Sprintf("Mean %s is %s for %s and %s for %s. %s", q.name, q.spell(*first.Mean), first.Name, q.spell(*sorted[1].Mean), sorted[1].Name, t.Sentence(lead))
	default:
		s.Headline = fmt.Sprintf("%s has the highest mean %s, %s. %s", first.Name, q.name, q.spell(*first.Mean), goingOn(first.Name, t.Sentence(lead)))
	}
	var columns []string
	for _, side := range sides {
		columns = append(columns, a.column(t.Part, side.Name))
		b := measured(link{side.Name, a.scoredRows(t, side.Name)}, *side.Mean, low, high, q.spell)
		if side.StdErr != nil {
			b.Whisker = new(span(*side.Mean-*side.StdErr, *side.Mean+*side.StdErr, low, high))
			b.Counts = append(b.Counts, count{Number: "± " + compare.Significant(*side.StdErr), link: link{Text: "standard error"}})
		}
		if side.Difference != nil {
			b.Counts = append(b.Counts, count{Number: side.Difference.Spell(compare.Signed), link: link{Text: "paired difference" + interval(side.Difference)}})
		}
		for _, p := range side.PassAt {
			b.Counts = append(b.Counts, count{Number: compare.Significant(p.Value), link: link{Text: fmt.Sprint("pass@", p.K)}})
		}
		if side.Verdict != "" && side.Name != lead.Name {
			b.Verdict = t.Sentence(side)
		}
		s.Bars = append(s.Bars, b)
	}
	if strings.HasPrefix(t.Column, metricPrefix) {
		s.Panels = slices.Concat(a.spread(columns, t.Column), a.scatter(columns, t.Column))
	}
	return s
}

// scoredRows leads to a side's runs, or to its samples of one task under one scorer.
func (a answerer) scoredRows(t *compare.Scores, side string) string {
	of := a.scoringOf(t, side)
	if t.Over == "samples" {
		return a.sampleRows(of)
	}
	return a.runs.href(Filter{sideKey, a.sideOf(of.Evidence, of.Role)}) + "&show=" + url.QueryEscape(t.Column)
}

// tasks says who solved what. Where no time limit is at stake, cases are only said to pass.
func (a answerer) tasks(t *compare.Tasks) *section {
	plan := a.trials[0].Plan
	race := (capture.Timed(plan) && !plan.Serial) || slices.ContainsFunc(t.Sides, func(s compare.Solver) bool { return s.TimedOut > 0 })
	verb, question := "passed", "What passed?"
	if race {
		verb, question = "solved", "Who solved what?"
	}
	s := &section{Question: question, Headline: within(t.Part, tasksHeadline(t, verb)), Remarks: t.Omissions(), column: t.Column, timed: race}
	var columns []string
	for _, side := range t.Sides {
		own := Filter{sideKey, a.column(t.Part, side.Name)}
		columns = append(columns, own.Value)
		counted := func(outcome, label string, n int) part {
			if a.runs.facets[outcomeKey] == nil { // no run failed
				return part{outcome, label, n, a.runs.href(own)}
			}
			return part{outcome, label, n, a.runs.href(own, Filter{outcomeKey, outcome})}
		}
		b := stacked(link{side.Name, a.runs.href(own)}, t.Cases, counted(compare.Solved, verb, side.Solved), counted(compare.Wrong, "wrong", side.Wrong),
			counted(compare.TimedOut, "timed out", side.TimedOut), counted(compare.OtherFailed, "failed otherwise", side.Other))
		b.Value = number(side.Solved) + " of " + number(t.Cases)
		if side.Unique > 0 && len(t.Sides) > 1 {
			b.Counts = append(b.Counts, count{Number: number(side.Unique), link: link{verb + " by it alone", a.runs.href(own, Filter{aloneKey, yes})}})
		}
		if race && side.PAR2 != nil {
			b.Counts = append(b.Counts, count{Number: compare.Duration(*side.PAR2), link: link{Text: "PAR-2"}})
		}
		s.Bars, s.weight = append(s.Bars, b), max(s.weight, float64(t.Cases-side.Solved))
	}
	if race {
		s.Scale = "PAR-2 is the mean " + quantityOf(t.Column).name + ", in which a failure counts as twice the limit."
		if best := t.VirtualBest; len(t.Sides) > 1 && best.PAR2 != nil {
			s.Scale += fmt.Sprintf(" The best on each case would solve %s, with a PAR-2 of %s.", number(best.Solved), compare.Duration(*best.PAR2))
		}
		s.Panels = a.cactus(columns, t.Column)
	} else {
		s.Panels = a.reasons(columns)
	}
	return s
}

func tasksHeadline(t *compare.Tasks, verb string) string {
	sorted := slices.SortedStableFunc(slices.Values(t.Sides), func(x, y compare.Solver) int { return y.Solved - x.Solved })
	first, last := sorted[0], sorted[len(sorted)-1]
	all := "all " + counted(t.Cases, "case")
	if t.Cases == 1 {
		all = "the one case"
	}
	switch {
	case last.Solved == t.Cases && len(sorted) == 1:
		return fmt.Sprintf("%s %s %s.", first.Name, verb, all)
	case last.Solved == t.Cases && len(sorted) == 2:
		return fmt.Sprintf("Both %s and %s %s %s.", first.Name, last.Name, verb, all)
	case last.Solved == t.Cases:
		return fmt.Sprintf("Each of the %d roles %s %s.", len(sorted), verb, all)
	}
	const mostNamed = 4
	counts := []string{fmt.Sprintf("%s %s %s of %s", first.Name, verb, number(first.Solved), counted(t.Cases, "case"))}
	for _, side := range sorted[1:min(len(sorted), mostNamed)] {
		counts = append(counts, side.Name+" "+number(side.Solved))
	}
	if len(sorted) > mostNamed {
		counts = append(counts, "the rest at most "+number(sorted[mostNamed].Solved))
	}
	return listed(counts) + "."
}

// reasons counts why the runs of some sides failed.
func (a answerer) reasons(columns []string) []panel {
	const most = 8
	s, counts := a.runs, map[string]int{}
	var sides []Filter
	for _, column := range columns {
		if len(columns) < len(s.facets[sideKey].Values)-1 {
			sides = append(sides, Filter{sideKey, column})
		}
	}
	var reasons []string
	for row := range s.Length {
		if reason := s.text("reason", row); reason != "" && s.text("status", row) != check.Passed && s.counts(row) && slices.Contains(columns, s.text(sideKey, row)) {
			if counts[reason]++; counts[reason] == 1 {
				reasons = append(reasons, reason)
			}
		}
	}
	if len(reasons) == 0 {
		return nil
	}
	slices.SortStableFunc(reasons, func(x, y string) int { return counts[y] - counts[x] })
	p := panel{Title: "Why runs failed"}
	for _, reason := range reasons[:min(len(reasons), most)] {
		name := link{words(reason), s.href(append(slices.Clip(sides), Filter{"reason", reason})...)}
		b := measured(name, float64(counts[reason]), 0, float64(counts[reasons[0]]), func(n float64) string { return counted(int(n), "run") })
		b.Segments[0].Tone = "bad"
		p.Bars = append(p.Bars, b)
	}
	if len(reasons) > most {
		p.Caption = counted(len(reasons)-most, "more reason") + " in the table."
	}
	return []panel{p}
}
