// Package escape keeps text from users, subjects and models as text in a
// spreadsheet, in Markdown and in LaTeX.
package escape

import (
	"strings"

	"github.com/custody/custody/transports/userfile"
)

// Markdown stops whatever could become markup, a link, an emoji or mathematics in a line that custody begins.
func Markdown(text string) string {
	text = userfile.Visible(text, "")
	isWord := func(i int) bool { return i >= 0 && i < len(text) && strings.IndexByte(wordBytes, text[i]) >= 0 }
	var out strings.Builder
	for i, c := range []byte(text) {
		var active bool
		switch c {
		case '_':
			active = !isWord(i-1) || !isWord(i+1)
		case ':':
			active = i+1 < len(text) && text[i+1] != ' '
		case '.':
			active = i >= 3 && strings.EqualFold(text[i-3:i], "www")
		default:
			active = strings.IndexByte("\\`*[]<>|&#~$", c) >= 0
		}
		if active {
			out.WriteByte('\\')
		}
		if out.WriteByte(c); c == '@' {
			out.WriteString("&#8203;") // a backslash stops neither a mention nor a mail link
		}
	}
	return out.String()
}

const wordBytes = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz"
