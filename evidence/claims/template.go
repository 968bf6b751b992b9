package claims

import (
	"fmt"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// unknown stands in a text for a number that the evidence does not give.
const unknown = "??"

// template is a claim's text or limits, with its white space folded.
type template []piece

// piece is text, or a reference to fill in.
type piece struct {
	text string
	// meant says that the text is no result, whatever digits it holds.
	meant     bool
	reference *reference
}

var braces = lazy.Regexp(`\{\{|\}\}|\{[^{}]*\}|[{}]`)

func (f *File) parseTemplate(text string) (t template, err error) {
	text = strings.Join(strings.Fields(text), " ")
	done := 0
	for _, match := range braces().FindAllStringIndex(text, -1) {
		p, err := f.parseBraces(text[match[0]:match[1]])
		if err != nil {
			return nil, fmt.Errorf("%w; write {{ and }} for braces themselves", err)
		}
		t, done = append(t, piece{text: text[done:match[0]]}, p), match[1]
	}
	return append(t, piece{text: text[done:]}), nil
}

func (f *File) parseBraces(token string) (piece, error) {
	switch token {
	case "{{", "}}":
		return piece{text: token[:1]}, nil
	case "{", "}":
		return piece{}, fmt.Errorf("a %s has no partner", token)
	}
	inner := strings.TrimSpace(token[1 : len(token)-1])
	if literal, meant := strings.CutPrefix(inner, "="); meant {
		return piece{text: literal, meant: true}, nil
	}
	var r reference
	r.name, r.metric, _ = strings.Cut(inner, ".")
	if _, isEvidence := f.doc.Evidence[r.name]; isEvidence && r.metric == "" {
		return piece{}, fmt.Errorf("%s names no metric, as {%s.cases} would", token, r.name)
	}
	return piece{reference: &r}, f.checkReference(r)
}

func (t template) references() (all []reference) {
	for _, p := range t {
		if p.reference != nil {
			all = append(all, *p.reference)
		}
	}
	return all
}

func (t template) fill(lookUp func(reference) string) string {
	var text strings.Builder
	for _, p := range t {
		if text.WriteString(p.text); p.reference != nil {
			text.WriteString(lookUp(*p.reference))
		}
	}
	return text.String()
}

// numbers returns those that the author typed: unmarked, and marked as no result.
func (t template) numbers() (typed, marked []string) {
	for _, p := range t {
		if p.meant {
			marked = append(marked, p.text)
		} else {
			typed = append(typed, typedNumbers(p.text)...)
		}
	}
	return typed, marked
}
