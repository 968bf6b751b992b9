package taint

import (
	"cmp"
	"regexp/syntax"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/transports/lazy"
)

// regex is what a Python regular expression says about the text that it matches.
type regex struct {
	// never holds the tokens that a match cannot contain.
	never rules.Tokens
	// groups holds the same for each group, by its number and by its name.
	groups map[string]rules.Tokens
	// catches holds the tokens that are a match on their own.
	catches rules.Tokens
	// starts and ends: every match is anchored there.
	starts, ends bool
	// prefix is the text with which every match begins.
	prefix string
	// read: the pattern is known and Go can parse it.
	read bool
	// explosive: some text makes matching take exponential time.
	explosive bool
}

// regex reads a pattern. One that Go cannot parse, such as a look-ahead, proves nothing.
func (a *Analysis) regex(pattern string) *regex {
	if r := a.regexes[pattern]; r != nil {
		return r
	}
	r := &regex{}
	if tree, err := syntax.Parse(strings.ReplaceAll(pattern, `\Z`, `\z`), syntax.Perl); err == nil && pattern != "" {
		r = &regex{
			read: true, never: (rules.AllCharacters | rules.Letters) &^ possible(tree), catches: caught(tree), prefix: literalPrefix(tree),
			starts: anchored(tree, syntax.OpBeginText), ends: anchored(tree, syntax.OpEndText), groups: map[string]rules.Tokens{},
		}
		r.noteGroups(tree)
	}
	r.explosive, a.regexes[pattern] = isExplosive(pattern), r
	return r
}

func (r *regex) noteGroups(re *syntax.Regexp) {
	if re.Op == syntax.OpCapture {
		never := (rules.AllCharacters | rules.Letters) &^ possible(re)
		r.groups[strconv.Itoa(re.Cap)], r.groups[cmp.Or(re.Name, strconv.Itoa(re.Cap))] = never, never
	}
	for _, sub := range re.Sub {
		r.noteGroups(sub)
	}
}

// groups evaluates match.group(...).
func (f *frame) groups(match *value, c *call) *value {
	var texts []*value
	for _, arg := range c.args {
		name, _ := arg.value.printed()
		texts = append(texts, f.derived(match, "(group "+name+")").withSafety(f.lacking(f.regex(match.pattern).groups[name])))
	}
	if len(texts) == 1 {
		return texts[0]
	}
	return sequenceOf(texts...)
}

func possible(re *syntax.Regexp) rules.Tokens {
	var tokens rules.Tokens
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return rules.AllCharacters | rules.Letters
	case syntax.OpLiteral:
		return (rules.AllCharacters | rules.Letters) &^ rules.TokensOutside(string(re.Rune))
	case syntax.OpCharClass:
		for _, c := range rules.Punctuation + letters {
			if inClass(re, c) {
				tokens |= cmp.Or(rules.Token(string(c)), rules.Letters)
			}
		}
	default:
		for _, sub := range re.Sub {
			tokens |= possible(sub)
		}
	}
	return tokens
}

// letters ends in one that stands for those outside ASCII, which Python also takes in a name.
const letters = "_" + lowercase + uppercase + "é"

func inClass(class *syntax.Regexp, c rune) bool {
	for bounds := range slices.Chunk(class.Rune, 2) {
		if bounds[0] <= c && c <= bounds[1] {
			return true
		}
	}
	return false
}

func caught(re *syntax.Regexp) rules.Tokens {
	var tokens rules.Tokens
	switch re.Op {
	case syntax.OpLiteral:
		return rules.Token(string(re.Rune))
	case syntax.OpCharClass:
		if strings.ContainsFunc(letters, func(c rune) bool { return !inClass(re, c) }) {
			return possible(re) &^ rules.Letters
		}
		return possible(re)
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus, syntax.OpStar:
		for _, sub := range re.Sub {
			tokens |= caught(sub)
		}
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
			if prefix.String() == "/" && startsName(part) {
				return "/" + otherPart
			}
			return prefix.String()
		}
	}
	return prefix.String()
}

// startsName reports whether what re matches is not empty and holds no slash of either kind.
func startsName(re *syntax.Regexp) bool {
	return (re.Op == syntax.OpCharClass || re.Op == syntax.OpPlus) && possible(re)&rules.TokensIn("/\\\n") == 0
}

// lacking is the safety of text that holds none of the tokens.
func (a *Analysis) lacking(tokens rules.Tokens) safety {
	s := safety{without: tokens}
	if (tokens|rules.TokensIn("-. ,@"))&rules.AllCharacters == rules.AllCharacters {
		s.safe = a.bit("trust-boundary")
	}
	if (tokens|rules.Token("-"))&rules.AllCharacters == rules.AllCharacters {
		s.safe = a.rules.Validated &^ a.bit("ssrf") // a bare word can still name a host
	}
	return s
}

var (
	multilineFlag = lazy.Regexp(`\b(M|MULTILINE)\b`)
	verboseFlag   = lazy.Regexp(`\b(X|VERBOSE)\b`)
	// verbosePart fits an escape or a class, which stay, or else the layout that a verbose pattern ignores.
	verbosePart = lazy.Regexp(`(\\.|\[(?:\\.|[^\]\\])*\])|\s+|#.*`)
)

// flagged returns the pattern that a function of re is given, written so that it needs no flags.
func (f *frame) flagged(c *call) string {
	pattern, _ := cmp.Or(c.find("0"), c.value("pattern")).str()
	var flags string
	for _, arg := range c.args[min(1, len(c.args)):] {
		if arg.node != nil && !arg.value.tainted() && arg.value.constant == nil {
			flags += " " + f.at(arg.node).Text() + " " + arg.value.name.String()
		}
	}
	if inline, ok := strings.CutPrefix(pattern, "(?x)"); ok || flags != "" && verboseFlag().MatchString(flags) {
		pattern = verbosePart().ReplaceAllString(inline, "$1")
	}
	if pattern != "" && flags != "" && multilineFlag().MatchString(flags) {
		pattern = "(?m)" + pattern
	}
	return pattern
}

// regexCall evaluates the functions of re and the methods of a compiled pattern; nil for those that prove nothing.
// first is the position of the first argument after the pattern.
func (f *frame) regexCall(function, pattern string, c *call, first int) *value {
	arg := func(position int, keyword string) *value {
		return cmp.Or(c.find(strconv.Itoa(first+position)), c.find(keyword))
	}
	r, subject := f.regex(pattern), arg(0, "string")
	if r.explosive {
		searched := subject
		if strings.HasPrefix(function, "sub") {
			searched = arg(1, "string")
		}
		f.reach(&rules.Sink{Of: f.rules.Rule("catastrophic-regex"), Uncalled: rules.UncalledAny}, cmp.Or(searched, unknown), c.node, "the pattern")
	}
	switch {
	case function == "sub":
		replacement, fixed := cmp.Or(arg(0, "repl"), unknown).str()
		if !fixed || strings.Contains(replacement, `\`) || arg(1, "string") == nil || arg(2, "count") != nil {
			return nil
		}
		return f.removed(arg(1, "string"), r.catches, replacement)
	case subject == nil:
		return nil
	case function == "findall", function == "finditer":
		return manyOf(f.derived(subject, "(findall)").withSafety(f.lacking(r.never)))
	case function != "match" && function != "fullmatch" && function != "search":
		return nil
	}
	match := *f.derived(subject, "(match "+pattern+")").withSafety(f.lacking(r.never))
	match.test, match.reference = &test{}, &reference{pattern: pattern}
	starts := r.starts || function != "search"
	if function == "fullmatch" || starts && r.ends {
		match.test.ifTrue = about(subject, f.lacking(r.never))
	}
	if starts && fixesHost(r.prefix) {
		match.test.ifTrue = both(match.test.ifTrue, about(subject, safety{safe: f.rules.AfterHost}))
	}
	if starts && (!r.read || subject.datum.isHost()) {
		match.test.ifTrue = both(match.test.ifTrue, f.passed(subject, unexamined))
	}
	if function == "search" {
		match.test.ifFalse = about(subject, f.lacking(r.catches))
	}
	return &match
}

// removed returns subject with the tokens replaced.
func (f *frame) removed(subject *value, tokens rules.Tokens, replacement string) *value {
	added := (rules.AllCharacters | rules.Letters) &^ rules.TokensOutside(replacement)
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
