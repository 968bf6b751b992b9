package audit

import (
	"fmt"
	"strings"
)

// markdown writes a page in which text from a repository or a model stays text.
type markdown struct{ strings.Builder }

// printf escapes every argument that is a string.
func (m *markdown) printf(format string, args ...any) {
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			args[i] = EscapeMarkdown(text)
		}
	}
	fmt.Fprintf(m, format, args...)
}

// rows returns a printf that writes heading before its first row, so that an empty table is left out.
func (m *markdown) rows(heading string) func(format string, args ...any) {
	return func(format string, args ...any) {
		m.WriteString(heading)
		m.printf(format, args...)
		heading = ""
	}
}

func (m *markdown) code(text string) { m.WriteString("\n" + fenced(strings.Map(harmless, text))) }

// EscapeMarkdown returns text as one line that renders as itself, with no link, mention or markup.
func EscapeMarkdown(text string) string {
	text = oneLine(text)
	var escaped strings.Builder
	for i, c := range []byte(text) {
		rest := text[i:]
		switch {
		case c == '_' && i > 0 && len(rest) > 1 && wordByte(text[i-1]) && wordByte(rest[1]) && text[i-1] != '_' && rest[1] != '_':
			// Inside a word it is no emphasis.
		case c == '@':
			escaped.WriteString("@&#8203;") // a backslash does not stop a mention
			continue
		case strings.IndexByte("\\`*_[]<>|&#~$", c) >= 0, strings.HasPrefix(rest, "://"), c == '.' && strings.HasSuffix(text[:i], "www"):
			escaped.WriteByte('\\')
		}
		escaped.WriteByte(c)
	}
	return escaped.String()
}

func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '\n' || r == '\t' {
			return ' '
		}
		return harmless(r)
	}, text)
}

// harmless replaces what steers a terminal or reorders text. The ranges are
// spelled out because Unicode's tables change with Go's version.
func harmless(r rune) rune {
	if r < ' ' && r != '\n' && r != '\t' || 0x7f <= r && r <= 0x9f || 0x2028 <= r && r <= 0x202e || 0x2066 <= r && r <= 0x2069 {
		return '\uFFFD'
	}
	return r
}
