package escape

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/custody/custody/transports/lazy"
)

var number = lazy.Regexp(`^-\d+(\.\d+)?\n?$`)

// isFormula reports whether a spreadsheet would run the text.
func isFormula(text string) bool {
	startsWithAny := func(text, characters string) bool { return text != "" && strings.IndexByte(characters, text[0]) >= 0 }
	return startsWithAny(text, "\t\r") || startsWithAny(strings.TrimLeft(text, " \t\n\f\r"), "=+-@")
}

func unprintable(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\r' && r != '\t' }

// Printable reports whether text is UTF-8 with no control characters but tabs and line ends.
func Printable(text string) bool {
	return utf8.ValidString(text) && !strings.ContainsFunc(text, unprintable)
}

// Spreadsheet puts an apostrophe before text that would run as a formula, and quotes text that is not printable.
func Spreadsheet(text string) string {
	if !Printable(text) {
		return strconv.Quote(text)
	}
	if isFormula(text) && !number().MatchString(text) {
		return "'" + text
	}
	return text
}
