package taint

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"

	"github.com/custody/custody/recipes/python/internal/rules"
	python "github.com/custody/custody/recipes/python/internal/syntax"
)

// This file finds where a small request can ask for much work.

// checkGrowth checks the operations whose result is as large as an operand says: "x" * n and 2 ** n.
func (f *frame) checkGrowth(n *python.Node, left, right *value) {
	_, isText := left.str()
	// On any other base, ** may be a library's own operator, such as an ORM's for a search.
	isPower := n.Text == "**" && (left.constant != nil || left.tainted() || n.Kids[0].Kind != python.Name && n.Kids[0].Kind != python.Attr)
	if isPower || n.Text == "*" && (isText || left.is(sequence)) {
		f.reach(&rules.Sink{Of: f.rules.Rule("unbounded-size"), Form: rules.FormText}, right, n, "the size of a value")
	}
}

// bounded evaluates a comparison by order, which gives the smaller side a limit.
func (f *frame) bounded(operator string, left, right *value) *value {
	if strings.HasPrefix(operator, ">") {
		left, right = right, left
	}
	limited := safety{safe: f.bit("unbounded-size")}
	return implying(upstreamOf(left, limited), upstreamOf(right, limited))
}

func upstreamOf(v *value, s safety) []fact {
	if !slices.ContainsFunc(v.flows, isRemote) {
		return nil
	}
	return upstream(v.datum, s)
}

// setsMaximum reports whether a node of a field's declaration gives it an upper limit.
func setsMaximum(n *python.Node) bool {
	return n.Kind == python.Keyword && slices.Contains([]string{"le", "lt", "max", "max_value", "choices"}, n.Text) || n.Last() == "Literal" || n.Last() == "MaxValueValidator"
}

// lookarounds makes a pattern one that Go can parse. Python's $ and \Z need no change for this.
var lookarounds = strings.NewReplacer("(?=", "(?:\\x00", "(?!", "(?:\\x00", "(?<=", "(?:\\x00", "(?<!", "(?:\\x00", `\Z`, `\z`)

// isExplosive reports whether a pattern repeats something that can itself match a run of one character in several ways, as (a+)+ does.
func isExplosive(pattern string) bool {
	if !strings.Contains(pattern, ")") {
		return false
	}
	tree, err := syntax.Parse(lookarounds.Replace(pattern), syntax.Perl)
	return err == nil && repeatsAmbiguously(tree)
}

// manyRepeats is the count from which a bounded repeat is as bad as an endless one.
const manyRepeats = 20

func repeatsAmbiguously(re *syntax.Regexp) bool {
	if re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && (re.Max < 0 || re.Max >= manyRepeats) {
		for c := rune('\t'); c <= '~'; c++ {
			if ways, _ := waysToMatch(re.Sub[0], c); ways > 1 {
				return true
			}
		}
	}
	return slices.ContainsFunc(re.Sub, repeatsAmbiguously)
}

// waysToMatch counts, up to 2, how re can match one or more of c, and says whether it can match nothing.
func waysToMatch(re *syntax.Regexp, c rune) (ways int, empty bool) {
	count := func(matches bool) (int, bool) {
		if matches {
			return 1, false
		}
		return 0, false
	}
	switch re.Op {
	case syntax.OpLiteral:
		return count(!slices.ContainsFunc(re.Rune, func(r rune) bool { return r != c && (re.Flags&syntax.FoldCase == 0 || unicode.ToLower(r) != c) }))
	case syntax.OpCharClass:
		return count(inClass(re, c))
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return count(c != '\n' || re.Op == syntax.OpAnyChar)
	case syntax.OpEmptyMatch:
		return 0, true
	case syntax.OpCapture, syntax.OpQuest, syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		ways, empty = waysToMatch(re.Sub[0], c)
		if re.Op == syntax.OpStar || re.Op == syntax.OpPlus || re.Op == syntax.OpRepeat && re.Max != max(re.Min, 1) {
			ways *= 2
		}
		return min(ways, 2), empty || re.Op == syntax.OpQuest || re.Op == syntax.OpStar || re.Op == syntax.OpRepeat && re.Min == 0
	case syntax.OpAlternate:
		for _, sub := range re.Sub {
			more, nothing := waysToMatch(sub, c)
			ways, empty = min(ways+more, 2), empty || nothing
		}
	case syntax.OpConcat:
		empty = true
		for _, sub := range re.Sub {
			more, nothing := waysToMatch(sub, c)
			both := ways * more
			if nothing {
				both += ways
			}
			if empty {
				both += more
			}
			ways, empty = min(both, 2), empty && nothing
		}
	}
	return ways, empty
}
