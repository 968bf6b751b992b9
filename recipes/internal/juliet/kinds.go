package juliet

import (
	"maps"
	"regexp"
	"slices"
	"strconv"

	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/recipes/internal/planner"
)

// kindGroup is the name of the groups of a detect pattern that together give a report's kind.
const kindGroup = "kind"

func (t *tool) checkKinds(p *planner.Planner, key string) error {
	spelt := map[string]string{}
	for _, kind := range slices.Sorted(maps.Keys(t.Kinds)) {
		if slices.ContainsFunc(t.Kinds[kind], func(cwe int) bool { return cwe < 1 }) {
			return p.File.Errorf(key+".kinds", "tool %s: the weaknesses of %q must be numbers such as 415", t.Name, kind)
		}
		name := judge.KindName(kind)
		if other, taken := spelt[name]; taken {
			return p.File.Errorf(key+".kinds", "tool %s: %q and %q are both the kind %s", t.Name, other, kind, name)
		}
		spelt[name] = kind
	}
	if t.detectReplaced {
		p.Warnf(key+".detect", "tool %s is read by custody's own pattern, which tells a leak from an overflow; to keep yours, give it kinds", t.Name)
	}
	if len(t.Kinds)+len(t.usualKinds) == 0 && t.Detect+t.Report != "" {
		p.Warnf(key, "tool %s has no kinds, so any report counts as on target, even a leak in a case of overflow", t.Name)
	}
	return nil
}

// detection says how the tool's output is read. The recipe's kinds replace the usual ones of the same name.
func (t *tool) detection() *judge.Detection {
	d := &judge.Detection{Pattern: t.Detect, Exit: t.DetectExit, Report: t.Report, Kinds: map[string][]string{}}
	if regexp.MustCompile(t.Detect).SubexpIndex(kindGroup) >= 0 { // complete has compiled it before
		d.KindGroup = kindGroup
	}
	for _, kind := range t.gaveUp {
		d.GaveUp = append(d.GaveUp, judge.KindName(kind))
	}
	for _, table := range []map[string][]int{t.usualKinds, t.Kinds} {
		for kind, weaknesses := range table {
			groups := []string{}
			for _, cwe := range slices.Compact(slices.Sorted(slices.Values(weaknesses))) {
				groups = append(groups, "CWE"+strconv.Itoa(cwe))
			}
			d.Kinds[judge.KindName(kind)] = groups
		}
	}
	return d
}
