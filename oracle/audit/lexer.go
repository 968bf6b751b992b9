package audit

import "strings"

// codeMask tells, for each byte of Python source, whether it belongs to a name,
// keyword or number outside every comment and string. An f-string counts as a
// string throughout.
func codeMask(text string) []bool {
	mask := make([]bool, len(text))
	for at := 0; at < len(text); {
		end, word := skipToken(text, at, 0)
		for ; at < end; at++ {
			mask[at] = word
		}
	}
	return mask
}

// maxNesting is Python's own limit on f-strings within f-strings.
const maxNesting = 150

// skipToken returns the end of the comment, string, word or other byte at an offset.
func skipToken(text string, at, depth int) (end int, word bool) {
	if text[at] == '#' {
		if length := strings.IndexByte(text[at:], '\n'); length >= 0 {
			return at + length, false
		}
		return len(text), false
	}
	for end = at; end < len(text) && wordByte(text[end]); {
		end++
	}
	prefix := text[at:end]
	if end < len(text) && (text[end] == '"' || text[end] == '\'') && len(prefix) <= 2 && strings.Trim(prefix, "rRbBuUfFtT") == "" {
		return skipString(text, end, strings.ContainsAny(prefix, "fFtT") && depth < maxNesting, depth), false
	}
	return max(end, at+1), end > at
}

func wordByte(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

func skipString(text string, at int, formatted bool, depth int) int {
	quote := text[at : at+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(text[at:], triple) {
		quote = triple
	}
	for at += len(quote); at < len(text); {
		switch rest := text[at:]; {
		case strings.HasPrefix(rest, quote):
			return at + len(quote)
		case rest[0] == '\n' && len(quote) == 1:
			return at
		case rest[0] == '\\' && !strings.HasPrefix(rest, `\{`), strings.HasPrefix(rest, "{{"):
			at += 2
		case rest[0] == '{' && formatted:
			at = skipField(text, at+1, depth+1)
		default:
			at++
		}
	}
	return len(text)
}

// skipField passes the expression in an f-string's field, where Python 3.12
// allows any quote. It stops at the format specification, which is text again.
func skipField(text string, at, depth int) int {
	for open := 0; at < len(text); at, _ = skipToken(text, at, depth) {
		switch c := text[at]; {
		case open == 0 && (c == '}' || c == ':'):
			return at + 1
		case c == '(' || c == '[' || c == '{':
			open++
		case c == ')' || c == ']' || c == '}':
			open--
		}
	}
	return at
}
