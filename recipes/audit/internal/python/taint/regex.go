package taint

import (
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/custody/custody/recipes/audit/internal/python/rules"
)

// regex is what a Python regular expression says about the text that it matches.
type regex struct {
	// never holds the tokens that a match cannot contain.
	never rules.Tokens
	// catches holds the tokens that are a match on their own.
	catches rules.Tokens
	// starts and ends: every match is anchored there.
	starts, ends bool
	// prefix is the text with which every match begins.
	prefix string
	// read: the pattern is known and Go can parse it.
	read bool
}

// regex reads a pattern. One that Go cannot parse, such as a look-ahead, proves nothing.
func (a *Analysis) regex(pattern string) regex {
	r, seen := a.regexes[pattern]
	if seen || pattern == "" {
		return r
	}
	if tree, err := syntax.Parse(strings.ReplaceAll(pattern, `\Z`, `\z`), syntax.Perl); err == nil {
		r = regex{
			read: true, never: rules.AllCharacters &^ possible(tree), catches: caught(tree), prefix: literalPrefix(tree),
			starts: anchored(tree, syntax.OpBeginText), ends: anchored(tree, syntax.OpEndText),
		}
	}
	a.regexes[pattern] = r
	return r
}

func possible(re *syntax.Regexp) rules.Tokens {
	var tokens rules.Tokens
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return rules.AllCharacters
	case syntax.OpLiteral:
		return rules.TokensIn(string(re.Rune))
	case syntax.OpCharClass:
		for _, c := range rules.Punctuation {
			for bounds := range slices.Chunk(re.Rune, 2) {
				if bounds[0] <= c && c <= bounds[1] {
					tokens |= rules.Token(string(c))
				}
			}
		}
	default:
		for _, sub := range re.Sub {
			tokens |= possible(sub)
		}
	}
	return tokens
}

func caught(re *syntax.Regexp) rules.Tokens {
	var tokens rules.Tokens
	switch re.Op {
	case syntax.OpLiteral:
		return rules.Token(string(re.Rune))
	case syntax.OpCharClass:
		return possible(re)
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus, syntax.OpStar:
		for _, sub := range re.Sub {
			tokens |= caught(sub)
		}
	default:
	}
	return tokens
}

func anchored(re *syntax.Regexp, anchor syntax.Op) bool {
	switch re.Op {
	case syntax.OpConcat, syntax.OpCapture:
		if anchor == syntax.OpEndText {
			return anchored(re.Sub[len(re.Sub)-1], anchor)
		}
		return anchored(re.Sub[0], anchor)
	case syntax.OpAlternate:
		return !slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return !anchored(sub, anchor) })
	default:
		return re.Op == anchor
	}
}

func literalPrefix(re *syntax.Regexp) string {
	parts := []*syntax.Regexp{re}
	if re.Op == syntax.OpConcat {
		parts = re.Sub
	}
	var prefix strings.Builder
	for _, part := range parts {
		switch part.Op {
		case syntax.OpLiteral:
			prefix.WriteString(string(part.Rune))
		case syntax.OpBeginText, syntax.OpQuest:
		default:
			return prefix.String()
		}
	}
	return prefix.String()
}

// lacking is the safety of text that holds none of the tokens.
func (a *Analysis) lacking(tokens rules.Tokens) safety {
	s := safety{without: tokens}
	if (tokens|rules.TokensIn("-. ,@"))&rules.AllCharacters == rules.AllCharacters {
		s.safe = a.bit("trust-boundary")
	}
	if tokens|rules.Token("-") == rules.AllCharacters {
		s.safe = a.rules.Validated &^ a.bit("ssrf") // a bare word can still name a host
	}
	return s
}

// regexCall evaluates the functions of re and the methods of a compiled pattern; nil for those that prove nothing.
func (f *frame) regexCall(function, pattern string, args []*value) *value {
	r := f.regex(pattern)
	switch {
	case len(args) >= 2 && function == "sub":
		replacement, fixed := args[0].str()
		if !fixed || strings.Contains(replacement, `\`) {
			return nil
		}
		return f.removed(args[1], r.catches, replacement)
	case len(args) == 0:
		return nil
	case function == "findall":
		return manyOf(f.derived(args[0], "(findall)").withSafety(f.lacking(r.never)))
	case function != "match" && function != "fullmatch" && function != "search":
		return nil
	}
	subject := args[0]
	match := *f.derived(subject, "(match "+pattern+")").withSafety(f.lacking(r.never))
	match.test = &test{}
	starts := r.starts || function != "search"
	if function == "fullmatch" || starts && r.ends {
		match.test.ifTrue = about(subject, f.lacking(r.never))
	}
	if starts && hostFixed.MatchString(r.prefix) {
		match.test.ifTrue = both(match.test.ifTrue, about(subject, safety{safe: f.rules.AfterHost}))
	}
	if starts && (!r.read || subject.datum.isHost()) {
		match.test.ifTrue = both(match.test.ifTrue, f.examined(subject))
	}
	if function == "search" {
		match.test.ifFalse = about(subject, f.lacking(r.catches))
	}
	return &match
}

// removed returns subject with the tokens replaced.
func (f *frame) removed(subject *value, tokens rules.Tokens, replacement string) *value {
	added := rules.TokensIn(replacement)
	// Doubling a quote is how SQL escapes it.
	if replacement == "''" && tokens == added {
		added = 0
	}
	// Taking "../" out of "....//" puts it back.
	if tokens&rules.Token(".") == rules.DotDot {
		tokens &^= rules.DotDot
	}
	out := &value{flows: subject.allFlows(), datum: subject.datum.child(composedKey), text: subject.text}
	return out.withFlows(func(fl *flow) {
		fl.without &^= added
		fl.safety = fl.plus(f.lacking(tokens &^ added))
	})
}
