package calls

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/model"
)

const months = `(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]*`

// usualSuspects are what programs put into prompts anew on each run. Of two that would serve, the earlier is suggested.
var usualSuspects = []string{
	`[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}`,
	`\d{4}-\d\d-\d\d`,
	`\d\d:\d\d(?::\d\d)?(?:[.,]\d+)?`,
	`\b(?:Mon|Tues?|Wed(?:nes)?|Thu(?:rs)?|Fri|Sat(?:ur)?|Sun)(?:day)?\b`,
	months + ` +\d\d?\b`,
	`\b\d\d? ` + months,
	`\b\d\d?/\d\d?/\d{2,4}\b`,
	`/tmp/tmp\w+`,
	`/tmp/[\w.-]+`,
	`\b1\d{9,18}(?:\.\d+)?\b`,
	`\b0x[0-9a-f]{6,16}\b`,
}

// Random words are found by their length. A short one could be any word of the prompt.
var (
	hexWord    = lazy.Regexp(`^[0-9a-f]{8,64}$`)
	randomWord = lazy.Regexp(`^\w{16,64}$`)
	anyWord    = lazy.Regexp(`\w{8,}`)
)

// advice gives the volatile line with which the recorded call would have answered the other, or "" if none is found.
func advice(recorded, asked *model.Call, declared *Matcher) string {
	var own []string
	if declared != nil {
		own = declared.patterns
	}
	serves := func(added []string) bool {
		m, err := NewMatcher(slices.Concat(own, added))
		return err == nil && m.key(recorded) == m.key(asked)
	}
	added := slices.Concat(usualSuspects, randomWords(recorded.Request, asked.Request))
	if !serves(added) {
		return ""
	}
	for i := len(added) - 1; i >= 0; i-- {
		if fewer := slices.Delete(slices.Clone(added), i, i+1); serves(fewer) {
			added = fewer
		}
	}
	// One value of a date may agree by chance today, and not tomorrow.
	if slices.Contains(added, usualSuspects[2]) && !slices.Contains(added, usualSuspects[1]) && regexp.MustCompile(usualSuspects[1]).Match(asked.Request) {
		added = append(added, usualSuspects[1])
	}
	var quoted []string
	for _, pattern := range slices.Concat(own, added) {
		if strings.ContainsAny(pattern, "'\n") {
			quoted = append(quoted, fmt.Sprintf("%q", pattern))
		} else {
			quoted = append(quoted, "'"+pattern+"'")
		}
	}
	return fmt.Sprintf(". If that differs on each run, give the role volatile = [%s] and record again; with --reuse, that costs no call", strings.Join(quoted, ", "))
}

// randomWords gives a pattern for each shape of long word that only the new request has.
func randomWords(recorded, asked []byte) (patterns []string) {
	const most = 6
	words := func(text []byte) []string {
		return anyWord().FindAllString(strings.NewReplacer(`\n`, " ", `\t`, " ").Replace(string(text)), -1)
	}
	known := slices.Sorted(slices.Values(words(recorded)))
	for _, word := range words(asked) {
		var pattern string
		switch _, old := slices.BinarySearch(known, word); {
		case old:
			continue
		case hexWord().MatchString(word):
			pattern = fmt.Sprintf(`\b[0-9a-f]{%d}\b`, len(word))
		case randomWord().MatchString(word):
			pattern = fmt.Sprintf(`\b\w{%d}\b`, len(word))
		default:
			continue
		}
		if len(patterns) < most && !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	return patterns
}
