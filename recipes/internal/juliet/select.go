package juliet

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/recipes/internal/planner"
)

// selection is the [select] table. An empty list puts no condition.
type selection struct {
	CWE        []int    `toml:"cwe"`
	Flow       []int    `toml:"flow"`
	Language   []string `toml:"language"`
	Include    []string `toml:"include"`
	Exclude    []string `toml:"exclude"`
	Allow      []string `toml:"allow"`
	Sample     *int     `toml:"sample"`
	SampleEach *int     `toml:"sample_each"`
	Seed       int64    `toml:"seed"`

	include, exclude []*regexp.Regexp
}

// hazards are left out unless the recipe allows them.
var hazards = []struct {
	name  string
	trait trait
}{{"network", usesNetwork}, {"command", runsCommands}, {"file", usesFiles}}

func (s *selection) check(p *planner.Planner) (err error) {
	for _, language := range s.Language {
		if language != "c" && language != "c++" {
			return p.File.Errorf("select.language", `unknown language %q; the languages are "c" and "c++"`, language)
		}
	}
	for _, name := range s.Allow {
		if name != "network" && name != "command" && name != "file" {
			return p.File.Errorf("select.allow", `%q cannot be allowed; "network", "command" and "file" can`, name)
		}
	}
	if s.Sample != nil && *s.Sample < 1 {
		return p.File.Errorf("select.sample", "a sample has at least one case; leave the key out to take all")
	}
	if s.SampleEach != nil && *s.SampleEach < 1 {
		return p.File.Errorf("select.sample_each", "a sample has at least one case of each weakness; leave the key out to take all")
	}
	if s.Sample != nil && s.SampleEach != nil {
		return p.File.Errorf("select.sample_each", "give either sample or sample_each")
	}
	if s.include, err = compileAll(p, "select.include", s.Include); err != nil {
		return err
	}
	s.exclude, err = compileAll(p, "select.exclude", s.Exclude)
	return err
}

func compileAll(p *planner.Planner, key string, patterns []string) (compiled []*regexp.Regexp, err error) {
	for _, pattern := range patterns {
		one, err := regexp.Compile(pattern)
		if err != nil {
			return nil, p.File.Errorf(key, "%q is not a regular expression (write .* for any text): %w", pattern, err)
		}
		compiled = append(compiled, one)
	}
	return compiled, nil
}

// matchesAny tries the case's name, and its path below testcases.
func (c *testCase) matchesAny(patterns []*regexp.Regexp) bool {
	located := strings.TrimPrefix(c.path(""), "testcases/")
	return slices.ContainsFunc(patterns, func(p *regexp.Regexp) bool { return p.MatchString(c.name) || p.MatchString(located) })
}

func lacks[T comparable](wanted []T, value T) bool {
	return len(wanted) > 0 && !slices.Contains(wanted, value)
}

// refuseByName gives the reason for leaving a case out unread, or "".
func (s *selection) refuseByName(c *testCase) string {
	switch {
	case lacks(s.CWE, c.cwe()):
		return "other_cwe"
	case strings.Contains(c.name, "w32"):
		return "windows"
	case lacks(s.Flow, c.flow()):
		return "other_flow"
	case lacks(s.Language, c.language()):
		return "other_language"
	case len(s.include) > 0 && !c.matchesAny(s.include):
		return "not_included"
	case c.matchesAny(s.exclude):
		return "excluded"
	}
	return ""
}

// refuseByContent gives the reason for leaving out a case that has been read, or "".
func (s *selection) refuseByContent(c *testCase) string {
	for _, hazard := range hazards {
		if c.has(hazard.trait) && !slices.Contains(s.Allow, hazard.name) {
			return hazard.name
		}
	}
	switch {
	case !c.has(definesBad):
		return "no_bad_role"
	case !c.has(definesGood):
		return "no_good_role"
	}
	return ""
}

const notSampled = "not_sampled"

// refuse gives each case's reason for being left out, which is "" for one that is
// selected. Judgeable says whether the oracle can judge a case.
func (s *selection) refuse(from *suite, all []*testCase, judgeable func(*testCase) bool) (map[*testCase]string, error) {
	reasons := make(map[*testCase]string, len(all))
	var candidates []*testCase
	for _, c := range all {
		reasons[c] = s.refuseByName(c)
		if reasons[c] == "" {
			candidates = append(candidates, c)
		}
	}
	size := cmp.Or(s.Sample, s.SampleEach)
	if size != nil {
		s.shuffle(candidates)
	}
	taken := map[int]int{}
	for _, c := range candidates {
		if size != nil && taken[s.stratum(c)] == *size {
			reasons[c] = notSampled
			continue
		}
		if err := c.read(from); err != nil {
			return nil, err
		}
		reasons[c] = s.refuseByContent(c)
		if reasons[c] == "" && !judgeable(c) {
			reasons[c] = "no_oracle"
		}
		if reasons[c] == "" {
			taken[s.stratum(c)]++
		}
	}
	return reasons, nil
}

// stratum is the part of the selection within which a case is sampled.
func (s *selection) stratum(c *testCase) int {
	if s.SampleEach == nil {
		return 0
	}
	return c.cwe()
}

// warnOfShortSamples names the weaknesses that have fewer cases than sample_each asks for.
func (s *selection) warnOfShortSamples(p *planner.Planner, cases []*testCase) {
	if s.SampleEach == nil {
		return
	}
	counts := map[int]int{}
	for _, c := range cases {
		counts[c.cwe()]++
	}
	for _, cwe := range slices.Sorted(maps.Keys(counts)) {
		if counts[cwe] < *s.SampleEach {
			p.Warnf("select.sample_each", "CWE%d has only %d of the %d cases asked for", cwe, counts[cwe], *s.SampleEach)
		}
	}
}

// shuffle orders cases by a hash of seed and name. So a sample is the same on
// every machine, and holds every smaller one of the same seed.
func (s *selection) shuffle(cases []*testCase) {
	ranks := make(map[*testCase]string, len(cases))
	for _, c := range cases {
		sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s", s.Seed, c.name))
		ranks[c] = string(sum[:])
	}
	slices.SortFunc(cases, func(a, b *testCase) int { return strings.Compare(ranks[a], ranks[b]) })
}

// omissions folds the reasons by family, which takes a fortieth of the room.
func omissions(all []*testCase, reasons map[*testCase]string) []judge.Omission {
	flows := map[judge.Omission][]string{}
	for _, c := range all {
		if reasons[c] != "" {
			key := judge.Omission{Family: c.family(), Reason: reasons[c]}
			flows[key] = append(flows[key], c.name[len(key.Family)+1:])
		}
	}
	left := slices.SortedFunc(maps.Keys(flows), func(a, b judge.Omission) int {
		return cmp.Or(strings.Compare(a.Family, b.Family), strings.Compare(a.Reason, b.Reason))
	})
	for i := range left {
		left[i].Flows = strings.Join(flows[left[i]], " ")
	}
	return left
}
