package syntax

import (
	"bytes"
	"slices"
	"strings"
)

// This file rewrites what Python compiles and the grammar does not into what means the same to the
// analysis. Every byte keeps its offset, and lines are counted in the original.

// maxFieldDepth is Python's own limit on strings within the fields of strings.
const maxFieldDepth = 150

type respeller struct {
	text []byte
	at   int
}

// respelled returns source with each bracketed expression on one line, and without the syntax of Python 3.13 and 3.14.
func respelled(source []byte) []byte {
	r := &respeller{text: slices.Clone(source)}
	r.code(0)
	return r.text
}

func (r *respeller) blank(from, to int) {
	for i := from; i < to; i++ {
		r.text[i] = ' '
	}
}

func (r *respeller) ahead(text string) bool { return bytes.HasPrefix(r.text[r.at:], []byte(text)) }

func isWordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// code reads to the end of the text or, in a string's field, to the end of that field's expression.
func (r *respeller) code(fields int) {
	open, first, words := 0, "", 0 // of the logical line: its open brackets, its first word, and how many tokens it has had
	for r.at < len(r.text) {
		start, c := r.at, r.text[r.at]
		if fields > 0 && open == 0 && (c == '}' || c == ':') {
			return
		}
		r.at++
		joined := open > 0 || fields > 0
		switch {
		case c == '#':
			for r.at < len(r.text) && r.text[r.at] != '\n' {
				r.at++
			}
			r.blank(start, r.at)
		case c == '\\' && r.ahead("\n"):
			r.at++
			r.blank(start, r.at)
		case c == '\n' && joined:
			r.text[start] = ' '
		case c == '\n':
			first, words = "", 0
		case isWordByte(c), c == '"', c == '\'':
			r.at = start
			if word := r.word(fields); words == 0 && word != "async" {
				first, words = word, 1
			} else if word != "async" {
				words++
			}
		case c == '[' && open == 0 && words == 2 && (first == "def" || first == "class" || first == "type"):
			r.code(1 + fields) // type parameters say nothing that is followed
			r.blank(start, r.at)
		case c == '(', c == '[', c == '{':
			open, words = open+1, words+1
		case c == ']' && open == 0 && fields > 0:
			return
		case c == ')', c == ']', c == '}':
			open = max(0, open-1)
		case c == ',' && open == 0 && first == "except":
			r.respellComma(start)
		case c == ':' && open == 0:
			first = ""
		case c != ' ' && c != '\t':
			words++
		}
	}
}

// respellComma turns except A, B into except A| B.
func (r *respeller) respellComma(at int) {
	r.text[at] = '|'
	if bytes.HasPrefix(bytes.TrimLeft(r.text[at+1:], " \t"), []byte(":")) {
		r.text[at] = ' '
	}
}

// word reads a name or a number, and returns it; or it reads a string with its prefix.
func (r *respeller) word(fields int) string {
	start := r.at
	for r.at < len(r.text) && isWordByte(r.text[r.at]) {
		r.at++
	}
	word := string(r.text[start:r.at])
	prefix := strings.ToLower(word)
	if !r.ahead(`"`) && !r.ahead("'") || len(prefix) > 2 || strings.Trim(prefix, "rbuft") != "" {
		return word
	}
	if i := strings.IndexByte(prefix, 't'); i >= 0 {
		r.text[start+i] = templatePrefix
	}
	quote := string(r.text[r.at : r.at+1])
	if r.ahead(quote + quote + quote) {
		quote += quote + quote
	}
	r.at += len(quote)
	r.content(quote, strings.ContainsAny(prefix, "ft") && fields < maxFieldDepth, fields)
	return ""
}

// templatePrefix stands for the t of a template string. The lowering sees the original.
const templatePrefix = 'f'

func (r *respeller) content(quote string, formatted bool, fields int) {
	for r.at < len(r.text) {
		switch c := r.text[r.at]; {
		case r.ahead(quote):
			r.at += len(quote)
			return
		case c == '\n' && len(quote) == 1:
			return
		case c == '\\' && !r.ahead(`\{`), r.ahead("{{"):
			r.at = min(r.at+2, len(r.text))
		case c == '{' && formatted:
			r.at++
			r.code(fields + 1)
			r.specification(quote, fields)
		default:
			r.at++
		}
	}
}

// specification reads what follows the colon in a field. The grammar knows fewer forms than Python, and only its last letter matters.
func (r *respeller) specification(quote string, fields int) {
	for r.at < len(r.text) && r.text[r.at] != '}' && !r.ahead(quote) {
		c := r.text[r.at]
		switch {
		case c == '{' && fields+1 < maxFieldDepth:
			r.at++
			r.code(fields + 2)
			r.specification(quote, fields+1)
			continue
		case c == '\n', c == '=', c == '\\', c == '"', c == '\'':
			r.text[r.at] = ' '
		}
		r.at++
	}
	if r.ahead("}") {
		r.at++
	}
}
