package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/internal/figure"
)

// scoring is what one side's mean over samples is of.
type scoring struct {
	compare.Place
	compare.Scoring
	// title is the task, with what tells its logs apart.
	title, model string
}

func (a answerer) scoringOf(t *compare.Scores, side string) scoring {
	at, taskAndScorer, model := a.locate(t.Part, side)
	return scoring{at, t.Scoring, strings.TrimSuffix(taskAndScorer, ", "+t.Scoring.Scorer), model}
}

func (s scoring) String() string { return within(s.Part, s.title+" ("+s.Scorer+")") }

// sampleRows leads to a side's samples of one task under one scorer.
func (a answerer) sampleRows(s scoring) string {
	filters := []Filter{{"role", s.Role}, {"task", s.Task}, {"task_args", s.TaskArgs}, {"case_name", s.Case}, {"scorer", s.Scorer}, {"model", s.model}}
	if len(a.trials) > 1 {
		filters = append(filters, Filter{"evidence", s.Evidence})
	}
	return a.samples.href(slices.DeleteFunc(filters, func(f Filter) bool { return f.Value == "" })...)
}

// evaluation has a section for each task and scorer. If there are several, one that sums them up comes first.
func (a answerer) evaluation(all []*compare.Scores) (sections []*section) {
	if len(all) > 1 {
		sections = []*section{a.overview(all)}
	}
	for _, t := range all {
		s, of := a.scores(t), a.scoringOf(t, t.Sides[0].Name)
		s.Question = within(of.Part, fmt.Sprintf("How does task %s score under %s?", of.title, of.Scorer))
		sections = append(sections, s)
	}
	if len(sections) > 0 {
		sections[0].Subject = a.evaluated()
	}
	return sections
}

// evaluated names the models, as the logs do. A role's name need not say which it ran.
func (a answerer) evaluated() string {
	const mostNamed = 6
	if a.samples == nil || a.samples.facets["model"] == nil {
		return ""
	}
	models := a.samples.facets["model"].Values[1:]
	if len(models) > mostNamed {
		models = append(slices.Clone(models[:mostNamed]), number(len(models)-mostNamed)+" more")
	}
	return "Evaluated: " + listed(models) + "."
}

// mostBars is how many means fit a first screen as bars of their own.
const mostBars = 8

func (a answerer) overview(all []*compare.Scores) *section {
	s := &section{Question: "How did each task score?", Scale: "Mean score of each task, under the scorer in brackets, with its standard error."}
	c := chart{spec: figure.Spec{Kind: "bars", YLabel: "Mean score"}, columns: []string{"series", "x", "y", "error"}}
	type mean struct {
		of   scoring
		side compare.Score
	}
	var means []mean
	low, high := 0.0, 1.0
	for _, t := range all {
		for _, side := range t.Sides {
			if side.Mean != nil {
				means, low, high = append(means, mean{a.scoringOf(t, side.Name), side}), min(low, *side.Mean), max(high, *side.Mean)
			}
		}
		if len(t.Omissions()) > 0 {
			s.Remarks = []string{"Some means leave samples out. Each task's own comparison says how many."}
		}
	}
	if len(means) == 0 {
		s.Headline = "No sample has a score in every role."
		return s
	}
	for _, m := range means {
		to := link{m.of.String() + ": " + m.side.Name, a.sampleRows(m.of)}
		b, reach := measured(to, *m.side.Mean, low, high, compare.Significant), any(nil)
		if m.side.StdErr != nil {
			b.Whisker, reach = new(span(*m.side.Mean-*m.side.StdErr, *m.side.Mean+*m.side.StdErr, low, high)), *m.side.StdErr
		}
		s.Bars = append(s.Bars, b)
		c.add(func() link { return to }, m.side.Name, m.of.String(), *m.side.Mean, reach)
	}
	if len(means) > mostBars {
		s.Bars, s.Panels = nil, c.panel("Mean score", "Each bar leads to its samples.")
	}
	s.Headline = tallyVerdicts(all)
	if s.Headline == "" {
		slices.SortStableFunc(means, func(x, y mean) int { return cmp.Compare(*x.side.Mean, *y.side.Mean) })
		least, most := means[0], means[len(means)-1]
		s.Headline = fmt.Sprintf("Mean scores run from %s on %s to %s on %s.", compare.Significant(*least.side.Mean), least.of, compare.Significant(*most.side.Mean), most.of)
	}
	return s
}

// tallyVerdicts says, of the first few sides, on how many tasks each stands above and below its baseline. It is "" if nothing was compared.
func tallyVerdicts(all []*compare.Scores) string {
	const mostNamed = 3
	var pairs [][2]string
	verdicts := map[[2]string]map[string]int{}
	for _, t := range all {
		for _, side := range t.Sides {
			pair := [2]string{side.Name, t.Baseline}
			if side.Verdict == "" {
				continue
			}
			if verdicts[pair] == nil {
				pairs, verdicts[pair] = append(pairs, pair), map[string]int{}
			}
			verdicts[pair][string(side.Verdict)]++
		}
	}
	var sentences []string
	for _, pair := range pairs[:min(len(pairs), mostNamed)] {
		own := verdicts[pair]
		higher, lower := own[string(compare.Higher)], own[string(compare.Lower)]
		sentences = append(sentences, fmt.Sprintf("Of %s, %s is higher than %s on %d, lower on %d, and not told apart on %d.",
			counted(sum(own), "score"), pair[0], pair[1], higher, lower, sum(own)-higher-lower))
	}
	return strings.Join(sentences, " ")
}
