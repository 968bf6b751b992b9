package pages

import (
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/transports/lazy"
)

// The limits on one template.
const (
	maxOutputs = 128
	maxAliases = 64
	maxParts   = 8
	maxQuote   = 200
)

// Each is the part of a Variable that stands for any element.
const Each = "*"

// Output is a place where a template prints a variable.
type Output struct {
	// Variable is a name in the template's context, followed by the attributes and keys that are read from it.
	Variable []string
	Step     candidate.Step
	// Marked: the template says not to escape it.
	Marked bool
	// inCode: it stands in a script and outside its strings, where escaping for HTML is no help.
	// escaped: the template says to escape it.
	inCode, escaped bool
}

// Unescaped reports whether the value can become markup or code, in an engine that escapes by default or does not.
func (o Output) Unescaped(escaping bool) bool { return o.Marked || o.inCode || !escaping && !o.escaped }

var (
	// A name that is called is a function, whose result is unknown.
	variable = lazy.Regexp(`^[A-Za-z_]\w*(\.\w+|\[["']?\w+["']?\])*\(?`)
	word     = lazy.Regexp(`\w+`)
	marked   = lazy.Regexp(`\|\s*safe\b`)
	harmless = lazy.Regexp(`\|\s*(e|\w*(escape|sanit|clean|bleach|json|encode|strip_?tags|slug)\w*|int|float\w*|length|count|date|time)\b`)
	binding  = lazy.Regexp(`^([\w, ()]+?)\s*(=|\bin\b)\s*(.*)`)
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
	inScript  bool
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
	if p.read {
		return
	}
	p.read = true
	s, text, line, counted := scanner{page: p}, string(p.data), 1, 0
	for at, tag := range tags(text) {
		s.passOver(text[counted:at])
		line, counted = line+strings.Count(text[counted:at], "\n"), at
		inner, printed, output := strings.Trim(tag[2:len(tag)-2], "-+ \t\n"), "", Output{Marked: true}
		switch block := len(s.unescaping) - 1; {
		case tag[1] == '%':
			keyword := word().FindString(inner)
			printed = s.statement(keyword, strings.TrimSpace(strings.TrimPrefix(inner, keyword)))
		case tag[1] == '#', s.skipUntil != "":
		case marked().MatchString(inner), block >= 0 && s.unescaping[block], strings.HasPrefix(inner, "!"): // the last is Bottle's
			printed = strings.TrimLeft(inner, "! ")
		default:
			printed, output = inner, Output{inCode: s.inScript && !inQuotes(text[:at]), escaped: block >= 0}
		}
		if output.Variable = s.resolve(printed); output.Variable == nil || len(p.outputs) >= maxOutputs && (!output.Marked || len(p.outputs) >= 2*maxOutputs) {
			continue
		}
		quote, _, _ := strings.Cut(tag[:min(len(tag), maxQuote)], "\n")
		if !utf8.ValidString(quote) {
			quote = tag[:2]
		}
		output.Step = candidate.Step{File: p.path, Line: line, Quote: strings.TrimSpace(quote), Note: "is printed"}
		p.outputs = append(p.outputs, output)
	}
}

// passOver reads the HTML between two tags.
func (s *scanner) passOver(html string) {
	opens, closes := strings.LastIndex(html, "<script"), strings.LastIndex(html, "</script")
	if opens != closes {
		s.inScript = opens > closes && !strings.Contains(html[opens:], "text/template") && !strings.Contains(html[opens:], "json")
	}
}

// inQuotes reports whether the last line of text leaves a string open.
func inQuotes(text string) bool {
	text = text[max(0, len(text)-maxQuote):]
	line := text[strings.LastIndexByte(text, '\n')+1:]
	return strings.Count(line, `"`)%2 == 1 || strings.Count(line, "'")%2 == 1 || strings.Count(line, "`")%2 == 1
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
	names := word().FindAllString(groups[1], maxAliases-len(s.aliases))
	for i, name := range names {
		bound := alias{name, v}
		if v != nil && len(names) > 1 && !strings.Contains(groups[3], ".items") {
			bound.variable = append(slices.Clip(v), strconv.Itoa(i))
		}
		s.aliases = append(s.aliases, bound)
	}
}

// resolve returns the variable with which an expression starts; nil if there is none, or a filter makes it harmless.
func (s *scanner) resolve(expression string) []string {
	head := variable().FindString(expression)
	parts := word().FindAllString(head, maxParts)
	if strings.HasSuffix(head, "(") {
		if last := len(parts) - 1; last > 0 && slices.Contains([]string{"get", "items", "values", "all"}, parts[last]) {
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
