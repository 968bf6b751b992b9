package secrets

import (
	"strings"

	"github.com/custody/custody/transports/lazy"
)

const (
	// maxCommandBytes is how far a command's words are followed.
	maxCommandBytes = 2000
	// maxLeadBytes is how far back on its line the string around a command may begin.
	maxLeadBytes = 300
)

// word is a literal word of a command, at its offset in the text. It is empty where the code computes one.
type word struct {
	text  string
	start int
	// inString says that the word stands in a string literal, and so is no code.
	inString bool
}

func (w word) from(offset int) word { return word{w.text[offset:], w.start + offset, w.inString} }

// unquoted drops the quotes around a word, escaped or not.
func (w word) unquoted() word {
	w = w.from(len(w.text) - len(strings.TrimLeft(w.text, `\"'`)))
	w.text = strings.TrimRight(w.text, `\"'`)
	return w
}

var (
	// nextLiteral leads from the end of one string to the start of the next, in a list or a concatenation.
	nextLiteral = lazy.Regexp(`^["']\s*[,+]?\s*[rbf]?["']`)
	// pastComputed does the same across items that are no literals.
	pastComputed = lazy.Regexp(`^["']\s*[,+]\s*[^\n"'\]]{1,80}[,+]\s*[rbf]?["']`)
)

// commandWords reads up to most words of the command that begins at an offset: a line
// of shell, which may stand in a string literal, or a list of string literals.
func commandWords(text string, at, most int) (words []word) {
	text = text[:min(len(text), at+maxCommandBytes)]
	for open := enclosingQuote(text, at); at < len(text) && len(words) < most; {
		switch c := text[at]; {
		case c == ' ' || c == '\t':
			at++
		case strings.HasPrefix(text[at:], "\\\n") || strings.HasPrefix(text[at:], "\\\r\n"):
			at += strings.IndexByte(text[at:], '\n') + 1
		case c == '\n' || c == '\r' || c == '|' || c == ';' || c == '&' || c == '`':
			return words
		case c == open && open != 0:
			gap := nextLiteral().FindString(text[at:])
			if gap == "" {
				gap, words = pastComputed().FindString(text[at:]), append(words, word{start: at})
			}
			if gap == "" {
				return words
			}
			at, open = at+len(gap), gap[len(gap)-1]
		default:
			end := wordEnd(text, at, open)
			words, at = append(words, word{text[at:end], at, open != 0}), end
		}
	}
	return words
}

// enclosingQuote is the quote of the string in which an offset stands, as far as its line tells, or 0.
func enclosingQuote(text string, at int) (open byte) {
	line := text[max(0, at-maxLeadBytes):at]
	line = line[strings.LastIndexByte(line, '\n')+1:]
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\':
			i++
		case c == open:
			open = 0
		case open == 0 && (c == '"' || c == '\''):
			open = c
		}
	}
	return open
}

// wordEnd takes in the quoted parts of a word, and at least one byte.
func wordEnd(text string, start int, open byte) int {
	for at := start; at < len(text); at++ {
		c := text[at]
		ends := c == open || strings.IndexByte(" \t\r\n`", c) >= 0 || strings.HasPrefix(text[at:], `\n`) || strings.HasPrefix(text[at:], "\\\n")
		if ends && at > start {
			return at
		}
		quote := text[at : at+1]
		if c == '\\' {
			quote = text[at:min(at+2, len(text))]
		}
		if !strings.ContainsAny(quote, `"'`) {
			continue
		}
		at += len(quote)
		inside, _, closed := strings.Cut(text[at:], quote)
		if !closed || strings.ContainsAny(inside, "\r\n") || open != 0 && len(quote) == 1 && strings.IndexByte(inside, open) >= 0 {
			return max(at-len(quote), start+1)
		}
		at += len(inside) + len(quote) - 1
	}
	return len(text)
}
