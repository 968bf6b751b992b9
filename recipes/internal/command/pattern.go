package command

import (
	"regexp"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

const (
	// separators may stand between groups of digits.
	separators = ",.'_ \u00a0\u202f\u2019"
	// exponent is also Fortran's, as in 1.0D-05.
	exponent = `(?:[eE][-+]?|[dD][-+])\d+`
	// otherNumerals begin like a smaller number: 12'400, 0x1F, and Windows's 1.#INF.
	otherNumerals = `\d{1,3}(?:['\x{a0}\x{202f}\x{2019}]\d{3})+\b|\b0x[[:xdigit:]]+|1\.#[A-Z]+`
)

// widen makes a metric's pattern take the whole of a number of which it would take a part,
// and NaN or an infinity where it would take a number. Otherwise `loss: ([0-9.]+)` reads
// 1e-05 as 1 and 12,400 as 12, and passes over -0.5 and nan for an earlier line.
func widen(pattern, thousands string) string {
	before, group, after := splitAtGroup(pattern)
	alone, err := regexp.Compile(`^(?:` + group + `)$`)
	if err != nil || alone.MatchString("-1,000.5e+3") && alone.MatchString("nan") {
		return pattern
	}
	between := `\.`
	if !strings.Contains(counts().ReplaceAllString(before+after, ""), ",") { // or commas part the fields of a line
		between += ","
	}
	between += regexp.QuoteMeta(thousands)
	number := `\d+(?:[` + between + `]\d+)+(?:` + exponent + `)?|(?:\d+\.?|\B\.\d+)` + exponent + `|` + otherNumerals
	if !strings.Contains(before+after, "_") { // or underscores part the words of a name
		number += `|\d{1,3}(?:_\d{3})+\b`
	}
	if alone.MatchString("1a") || alone.MatchString("1s") {
		number = `(?:` + number + `)\b` // a unit that the group would have taken must not be dropped
	}
	widened := before + `((?:\B[-+−])?(?:\b(?i:nan|inf|infinity)\b|∞|` + number + `|(?:` + group + `)))` + after
	if _, err := regexp.Compile(widened); err != nil {
		return pattern
	}
	return widened
}

var (
	counts = lazy.Regexp(`\{\d*,\d*\}`)
	// tokens are a pattern's quoted texts, escapes, classes, openings of groups, and closings.
	tokens       = lazy.Regexp(`(?s)\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\(\?P?<\w+>|\(\??|\)`)
	negatedClass = lazy.Regexp(`\[\^(?:\\.|[^\]])*\]`)
	controls     = lazy.Regexp(`\\r|\\x1[bB]|\\033|[\r\x1b]`)
)

// splitAtGroup parts a valid pattern around the inside of its capturing group. With none, all of it is the group.
func splitAtGroup(pattern string) (before, group, after string) {
	var open []int
	depth := 0
	for _, at := range tokens().FindAllStringIndex(pattern, -1) {
		switch token := pattern[at[0]:at[1]]; {
		case open == nil && token[0] == '(' && token != "(?":
			open = at
		case open == nil:
		case token[0] == '(':
			depth++
		case token == ")" && depth > 0:
			depth--
		case token == ")":
			return pattern[:open[0]], pattern[open[1]:at[0]], pattern[at[1]:]
		}
	}
	return "", pattern, ""
}

// asksForControls reports whether a pattern itself looks for carriage returns or escape codes.
func asksForControls(pattern string) bool {
	return controls().MatchString(negatedClass().ReplaceAllString(pattern, ""))
}
