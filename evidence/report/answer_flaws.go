package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/evidence/internal/figure"
	"github.com/custody/custody/transports/phrase"
)

// detections says what each tool detected and missed.
func (a answerer) detections() *section {
	s := &section{Question: "What was detected, and what was missed?", Scale: "Each test case has a flawed variant (“bad”), which a tool should report, and a fixed one (“good”), which it should not."}
	if a.trials[0].subject() == programsWithFlaws {
		s.Question = "Which programs give a wrong result?"
		s.Scale = "Each test case has a flawed variant and a fixed one. Both are run on several inputs, and checked against exact arithmetic."
	}
	totals := slices.DeleteFunc(slices.Clone(a.Juliet), func(d compare.Detections) bool { return d.Weakness != "" })
	s.Headline = a.detectionsHeadline(totals)
	for _, total := range totals {
		b := a.detectionBar(total, a.toolName(total))
		if total.Only > 0 {
			b.Counts = append(b.Counts, count{Number: number(total.Only), link: link{"by it alone", a.variants(total, Filter{aloneKey, yes})}})
		}
		if off := total.FlawedOffTarget + total.FixedOffTarget; off > 0 {
			b.Counts = append(b.Counts, count{Number: number(off), link: link{Text: "off target"}})
			s.Remarks = []string{"Off target are the variants, flawed or fixed, whose reports were all of other weaknesses. They are no detections, and no false alarms."}
		}
		s.Bars = append(s.Bars, b)
		p := panel{Title: a.toolName(total) + ", by weakness"}
		for _, d := range a.Juliet {
			if d.Weakness != "" && d.Tool == total.Tool && d.Evidence == total.Evidence {
				p.Bars = append(p.Bars, a.detectionBar(d, d.Weakness))
			}
		}
		if len(p.Bars) > 1 {
			s.Folded = append(s.Folded, p)
		}
	}
	if len(totals) == 1 {
		s.Panels, s.Folded = s.Folded, nil
	} else if len(s.Folded) > 0 {
		s.Panels = a.ratesByWeakness()
	}
	return s
}

func (a answerer) toolName(d compare.Detections) string {
	if d.Tool == "" || len(a.trials) > 1 {
		return phrase.Join("/", d.Evidence, d.Tool)
	}
	return d.Tool
}

// variants leads to the runs of one tool on one weakness, or on all.
func (a answerer) variants(d compare.Detections, more ...Filter) string {
	var filters []Filter
	if len(a.trials) > 1 {
		filters = append(filters, Filter{"evidence", d.Evidence})
	}
	if d.Tool != "" {
		filters = append(filters, Filter{tagPrefix + "tool", d.Tool})
	}
	if d.Weakness != "" {
		filters = append(filters, Filter{tagPrefix + "cwe", d.Weakness})
	}
	return a.runs.href(append(filters, more...)...)
}

func (a answerer) detectionBar(d compare.Detections, name string) bar {
	counted := func(outcome string, n int) part {
		outcome = a.trials[0].subject().rename(outcome)
		label := words(outcome)
		if outcome == compare.FalseAlarm && n != 1 {
			label += "s"
		}
		return part{outcome, label, n, a.variants(d, Filter{outcomeKey, outcome})}
	}
	detected, missed, undecided := counted(compare.Detected, d.Detected), counted(compare.Missed, d.Missed), counted(compare.Undecided, d.Undecided)
	b := stacked(link{name, a.variants(d)}, d.Testcases, detected, missed, undecided)
	alarms := counted(compare.FalseAlarm, d.FalseAlarms)
	if d.Weakness == "" { // a total says its zeros too
		b.Counts = []count{detected.count(), missed.count()}
		if d.Undecided > 0 {
			b.Counts = append(b.Counts, undecided.count())
		}
	}
	if d.Weakness == "" || d.FalseAlarms > 0 {
		b.Counts = append(b.Counts, alarms.count())
	}
	if d.DetectionRate != nil {
		b.Value = percent(d.DetectionRate.Value)
	}
	return b
}

func (a answerer) detectionsHeadline(totals []compare.Detections) string {
	sorted := slices.SortedStableFunc(slices.Values(totals), func(x, y compare.Detections) int { return y.Detected - x.Detected })
	d := sorted[0]
	name, all := a.toolName(d), counted(d.Testcases, "test case")
	if a.trials[0].subject() == programsWithFlaws {
		text := fmt.Sprintf("The flawed variant is wrong on some input in %s of %s, and the fixed variant in %s.", number(d.Detected), all, number(d.FalseAlarms))
		if len(sorted) > 1 {
			return name + ": " + text
		}
		return text
	}
	if len(sorted) == 1 {
		return fmt.Sprintf("%s detected the flaw in %s of %s and missed %s, with %s.", name, number(d.Detected), all, number(d.Missed), counted(d.FalseAlarms, "false alarm"))
	}
	const mostNamed = 4
	counts := []string{fmt.Sprintf("%s detected the flaw in %s of %s", name, number(d.Detected), all)}
	for _, other := range sorted[1:min(len(sorted), mostNamed)] {
		text := a.toolName(other) + " in " + number(other.Detected)
		if other.Testcases != d.Testcases {
			text += " of " + number(other.Testcases)
		}
		counts = append(counts, text)
	}
	if len(sorted) > mostNamed {
		counts = append(counts, "the rest in at most "+number(sorted[mostNamed].Detected))
	}
	return listed(counts) + ". " + a.alarmsSentence(totals)
}

func (a answerer) alarmsSentence(totals []compare.Detections) string {
	worst := slices.MaxFunc(totals, func(x, y compare.Detections) int { return x.FalseAlarms - y.FalseAlarms })
	if worst.FalseAlarms == 0 {
		return "None gave a false alarm."
	}
	return fmt.Sprintf("%s gave the most false alarms, %s.", a.toolName(worst), number(worst.FalseAlarms))
}

func (a answerer) ratesByWeakness() []panel {
	c := chart{spec: figure.Spec{Kind: "bars", YLabel: "Per cent of test cases"}, columns: []string{"series", "x", "y"}}
	for _, d := range a.Juliet {
		if d.Weakness != "" && d.DetectionRate != nil {
			title := fmt.Sprintf("%s on %s: %s of %s", a.toolName(d), d.Weakness, number(d.Detected), number(d.Testcases))
			c.add(func() link { return link{title, a.variants(d)} }, a.toolName(d), d.Weakness, 100*d.DetectionRate.Value)
		}
	}
	outcome := words(a.trials[0].subject().rename(compare.Detected))
	return c.panel(strings.ToUpper(outcome[:1])+outcome[1:]+", by weakness", "Each bar leads to its test cases.")
}
