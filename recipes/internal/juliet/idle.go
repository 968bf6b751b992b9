package juliet

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/recipes/internal/planner"
)

// warnOfIdleKeys names each number and pattern that has no effect. The rest of
// the selection still runs, so a slip would otherwise only shrink a table.
func (r *recipe) warnOfIdleKeys(p *planner.Planner, all []*testCase, reasons map[*testCase]string) {
	wants := func(key, what string, matches func(*testCase) bool) {
		if slices.ContainsFunc(all, func(c *testCase) bool { return reasons[c] == "" && matches(c) }) {
			return
		}
		matching := slices.DeleteFunc(slices.Clone(all), func(c *testCase) bool { return !matches(c) })
		// A sample may pass over all of them by chance, but not if it drew one and had to put it back.
		byChance := slices.ContainsFunc(matching, func(c *testCase) bool { return reasons[c] == notSampled }) &&
			!slices.ContainsFunc(matching, func(c *testCase) bool { return c.sources != nil })
		if !byChance {
			p.Warnf(key, "%s matches no selected case (%s)", what, explain(matching, reasons))
		}
	}
	s := &r.Select
	for _, cwe := range s.CWE {
		wants("select.cwe", "cwe "+strconv.Itoa(cwe), func(c *testCase) bool { return c.cwe() == cwe })
	}
	for _, flow := range s.Flow {
		wants("select.flow", "flow "+strconv.Itoa(flow), func(c *testCase) bool { return c.flow() == flow })
	}
	for i, pattern := range s.Include {
		wants("select.include", fmt.Sprintf("include %q", pattern), func(c *testCase) bool { return c.matchesAny(s.include[i : i+1]) })
	}
	for i, pattern := range s.Exclude {
		if !slices.ContainsFunc(all, func(c *testCase) bool { return c.matchesAny(s.exclude[i : i+1]) }) {
			p.Warnf("select.exclude", "exclude %q matches no case of this copy", pattern)
		}
	}
	for i, f := range r.Feeds[:len(r.Feeds)-len(usualFeeds)] {
		wants(planner.Key("feed", i)+".match", fmt.Sprintf("match %q", f.Match), func(c *testCase) bool { return c.matchesAny(f.pattern) })
	}
}

// explain counts the reasons for which all these cases are left out.
func explain(cases []*testCase, reasons map[*testCase]string) string {
	if len(cases) == 0 {
		return "this copy has none"
	}
	counts := map[string]int{}
	for _, c := range cases {
		counts[reasons[c]]++
	}
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(counts)) {
		parts = append(parts, fmt.Sprintf("%s %d", reason, counts[reason]))
	}
	return "left out: " + strings.Join(parts, ", ")
}
