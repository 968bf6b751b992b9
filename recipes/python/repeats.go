package python

import (
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/rules"
)

const (
	maxNamedRepeats = 20
	// nearbyOutputs is how many lines apart a template prints the parts of one thing.
	nearbyOutputs = 3
)

var severities = []string{"critical", "high", "medium", "low"}

// gathered keeps one of the candidates that repeat a cause in a file: the gravest, with the lines of the others in its message.
// The candidates are sorted by place, and stay so.
func gathered(set *rules.Set, candidates []candidate.Candidate) []candidate.Candidate {
	type cause struct {
		file, rule string
		note       bool
	}
	candidates = withoutShadowed(set, candidates)
	var groups [][]int
	latest := map[cause]int{}
	for i, c := range candidates {
		key := cause{c.File, c.Rule, isMinor(set, c)}
		g, seen := latest[key]
		switch {
		case c.Basis != candidate.Trace && c.Basis != candidate.Match:
		case seen && (key.note || set.Rule(c.Rule).OncePerFile || IsTemplate(c.File) && c.Line-candidates[groups[g][0]].Line <= nearbyOutputs):
			groups[g] = append(groups[g], i)
		default:
			latest[key], groups = len(groups), append(groups, []int{i})
		}
	}
	repeated := map[int]bool{}
	for _, group := range groups {
		gravest := slices.MinFunc(group, func(i, j int) int {
			return slices.Index(severities, candidates[i].Severity) - slices.Index(severities, candidates[j].Severity)
		})
		var lines []string
		for _, i := range group {
			if repeated[i] = i != gravest; repeated[i] {
				lines = append(lines, strconv.Itoa(candidates[i].Line))
			}
		}
		candidates[gravest].Message += alsoAt(lines)
	}
	kept := []candidate.Candidate{}
	for i, c := range candidates {
		if !repeated[i] {
			kept = append(kept, c)
		}
	}
	return kept
}

// isMinor reports whether a candidate is a harmless form of a fault, such as a test for a file that the input names.
func isMinor(set *rules.Set, c candidate.Candidate) bool {
	return c.Basis == candidate.Trace && len(c.Steps) > 1 && c.Hardening && c.Severity == "low" && !set.Rule(c.Rule).Hardening
}

// withoutShadowed drops the notes that the mending of a fault would mend too: those of its weakness at its line, and the minor ones of its input.
func withoutShadowed(set *rules.Set, candidates []candidate.Candidate) []candidate.Candidate {
	type place struct {
		file      string
		line, cwe int
	}
	// A source in a shared helper is other input for each file that calls it.
	input := func(c candidate.Candidate) place {
		return place{c.Steps[0].File + "\x00" + c.Steps[1].File, c.Steps[0].Line, c.CWE}
	}
	faults, inputs := map[place]bool{}, map[place]bool{}
	for _, c := range candidates {
		if c.Basis == candidate.Trace && !c.Hardening && len(c.Steps) > 1 {
			faults[place{c.File, c.Line, c.CWE}] = true
			inputs[input(c)] = true
		}
	}
	return slices.DeleteFunc(candidates, func(c candidate.Candidate) bool {
		return c.Hardening && faults[place{c.File, c.Line, c.CWE}] || isMinor(set, c) && inputs[input(c)]
	})
}

func alsoAt(lines []string) string {
	switch {
	case len(lines) == 0:
		return ""
	case len(lines) == 1:
		return " The same holds at line " + lines[0] + "."
	case len(lines) > maxNamedRepeats:
		lines = append(lines[:maxNamedRepeats], "and "+strconv.Itoa(len(lines)-maxNamedRepeats)+" more")
	}
	return " The same holds at lines " + strings.Join(lines, ", ") + "."
}
