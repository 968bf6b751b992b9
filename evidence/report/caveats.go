package report

import (
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/oracle/check"
)

type caveat struct {
	Tone string
	link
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
