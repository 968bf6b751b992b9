package claims

import (
	"fmt"
	"math"
	"strings"

	"github.com/custody/custody/transports/lazy"
)

// formatPattern is one verb amid text: before, comma, precision, verb, after.
var formatPattern = lazy.Regexp(`^((?:[^%]|%%)*)%(,?)(\+?\d{0,2}(?:\.\d{1,2})?)([dfegs])((?:[^%]|%%)*)$`)

// checkFormat takes "" too, which stands for no format.
func checkFormat(pattern string) error {
	if pattern != "" && !formatPattern().MatchString(unmark(pattern)) {
		return fmt.Errorf(`the format %.80q needs exactly one of %%d, %%f, %%e, %%g and %%s, as in "%%.1f%%%%" or "%%,d"`, pattern)
	}
	return nil
}

// typedInFormat returns the numbers that a format would print beside the one it is given.
func typedInFormat(pattern string) []string {
	parts := formatPattern().FindStringSubmatch(markedNumber().ReplaceAllString(pattern, " "))
	if parts == nil {
		return nil
	}
	return typedNumbers(parts[1] + " " + parts[5])
}

// format writes a number or a text in a format that checkFormat took.
func format(pattern string, got any) (string, error) {
	parts := formatPattern().FindStringSubmatch(unmark(pattern))
	before, comma, precision, verb, after := parts[1], parts[2], parts[3], parts[4], parts[5]
	number, isNumber := asFraction(got)
	switch _, isFraction := got.(float64); {
	case verb == "s":
		got = fmt.Sprint(got)
	case !isNumber:
		return "", fmt.Errorf("%%%s needs a number, and it gives %.40q", verb, fmt.Sprint(got))
	case verb != "d":
		got = number
	case number != math.Trunc(number):
		return "", fmt.Errorf("%%d needs a whole number, and it gives %v; %%.0f rounds", number)
	case isFraction:
		precision, verb = strings.Split(precision, ".")[0]+".0", "f"
	}
	text := fmt.Sprintf("%"+precision+verb, got)
	if comma != "" {
		text = groupThousands(text)
	}
	return strings.ReplaceAll(before, "%%", "%") + text + strings.ReplaceAll(after, "%%", "%"), nil
}

var leadingDigits = lazy.Regexp(`\d+`)

func groupThousands(text string) string {
	if digits := leadingDigits().FindStringIndex(text); digits != nil {
		for at := digits[1] - 3; at > digits[0]; at -= 3 {
			text = text[:at] + "," + text[at:]
		}
	}
	return text
}
