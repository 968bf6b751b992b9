package pages

import (
	"iter"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/internal/lazy"
)

// The limits on one template.
const (
	maxOutputs = 64
	maxAliases = 64
	maxParts   = 8
	maxQuote   = 200
)

// Each is the part of a Variable that stands for any element.
const Each = "*"

// Output is a place where a template prints a variable without escaping it.
type Output struct {
	// Variable is a name in the template's context, followed by the attributes and keys that are read from it.
	Variable []string
	Step     candidate.Step
}

var (
	// A name that is called is a function, whose result is unknown.
	variable = lazy.Regexp(`^[A-Za-z_]\w*(\.\w+|\[["']?\w+["']?\])*\(?`)
	word     = lazy.Regexp(`\w+`)
	marked   = lazy.Regexp(`\|\s*safe\b`)
	harmless = lazy.Regexp(`\|\s*(e|\w*(escape|sanit|clean|bleach|json|encode|strip_?tags|slug)\w*|int|float\w*|length|count|date|time)\b`)
	binding  = lazy.Regexp(`^([\w, ]+?)\s*(=|\bin\b)\s*(.*)`)
)

// alias is a name that a loop or an assignment binds. Its variable is nil if the value is not one that is followed.
type alias struct {
	name     string
	variable []string
}

type scanner struct {
	*page
	aliases []alias
	// loops holds, for each open loop, how many aliases there were before it.
	loops []int
	// unescaping holds, for each open autoescape block, whether it switches escaping off.
	unescaping []bool
	// skipUntil is the tag that ends the text which is not a template.
	skipUntil string
}

// tags yields the offset and the text of each tag, with its delimiters.
func tags(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		closers := map[byte]string{'{': "}}", '%': "%}", '#': "#}"}
		for at := 0; at+1 < len(text); at++ {
			if text[at] != '{' || closers[text[at+1]] == "" {
				continue
			}
			length := strings.Index(text[at+2:], closers[text[at+1]])
			if length < 0 {
				delete(closers, text[at+1]) // looking again would make the time quadratic
				continue
			}
			if !yield(at, text[at:at+length+4]) {
				return
			}
			at += length + 3
		}
	}
}

func (p *page) scan() {
	p.read = true
	s, text, line, counted := scanner{page: p}, string(p.data), 1, 0
	for at, tag := range tags(text) {
		line, counted = line+strings.Count(text[counted:at], "\n"), at
		inner, printed, list := strings.Trim(tag[2:len(tag)-2], "-+ \t\n"), "", &p.marked
		switch block := len(s.unescaping) - 1; {
		case tag[1] == '%':
			keyword := word().FindString(inner)
			printed = s.statement(keyword, strings.TrimSpace(strings.TrimPrefix(inner, keyword)))
		case tag[1] == '#', s.skipUntil != "":
		case marked().MatchString(inner), block >= 0 && s.unescaping[block]:
			printed = inner
		case block < 0:
			printed, list = inner, &p.plain
		}
		quote, _, _ := strings.Cut(tag[:min(len(tag), maxQuote)], "\n")
		if v := s.resolve(printed); v != nil && len(*list) < maxOutputs {
			if !utf8.ValidString(quote) {
				quote = tag[:2]
			}
			*list = append(*list, Output{v, candidate.Step{File: p.path, Line: line, Quote: strings.TrimSpace(quote), Note: "is printed without escaping"}})
		}
	}
}

// statement reads a {% … %} tag, and returns the expression that it prints, if any.
func (s *scanner) statement(keyword, rest string) string {
	if s.skipUntil != "" {
		if keyword == s.skipUntil {
			s.skipUntil = ""
		}
		return ""
	}
	switch keyword {
	case "raw", "comment", "verbatim":
		if keyword == "raw" && rest != "" { // Tornado's
			return rest
		}
		s.skipUntil = "end" + keyword
	case "extends", "include":
		name, _, _ := strings.Cut(rest, " ")
		s.uses = append(s.uses, strings.Trim(name, `"'`))
	case "autoescape":
		s.unescaping = append(s.unescaping, slices.Contains([]string{"off", "false", "none"}, strings.ToLower(rest)))
	case "endautoescape":
		s.unescaping = s.unescaping[:max(0, len(s.unescaping)-1)]
	case "for":
		s.loops = append(s.loops, len(s.aliases))
		s.bind(rest)
	case "endfor":
		if last := len(s.loops) - 1; last >= 0 {
			s.aliases, s.loops = s.aliases[:s.loops[last]], s.loops[:last]
		}
	case "set", "with":
		s.bind(rest)
	}
	return ""
}

func (s *scanner) bind(text string) {
	groups := binding().FindStringSubmatch(text)
	if groups == nil {
		return
	}
	v := s.resolve(groups[3])
	if v != nil && groups[2] == "in" {
		v = append(v, Each)
	}
	for _, name := range word().FindAllString(groups[1], maxAliases-len(s.aliases)) {
		s.aliases = append(s.aliases, alias{name, v})
	}
}

// resolve returns the variable with which an expression starts; nil if there is none, or a filter makes it harmless.
func (s *scanner) resolve(expression string) []string {
	head := variable().FindString(expression)
	parts := word().FindAllString(head, maxParts)
	if strings.HasSuffix(head, "(") {
		if last := len(parts) - 1; last > 0 && slices.Contains([]string{"get", "items", "values"}, parts[last]) {
			parts = append(parts[:last], word().FindAllString(strings.SplitN(expression[len(head):], ")", 2)[0], 1)...)
		} else {
			return nil
		}
	}
	if len(parts) == 0 || harmless().MatchString(expression) {
		return nil
	}
	for _, bound := range slices.Backward(s.aliases) {
		if bound.name != parts[0] {
			continue
		}
		if bound.variable == nil || len(bound.variable) > maxParts {
			return nil
		}
		return slices.Concat(bound.variable, parts[1:])
	}
	return parts
}
