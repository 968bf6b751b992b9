package claims

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// maxValueBytes keeps values that double each other, or are often quoted, from growing without bound.
const maxValueBytes = 200

// value is a line of [values].
type value struct {
	Expr   string `toml:"expr"`
	Format string `toml:"format"`

	name       string
	expression *expression
}

// formatPattern is one verb amid text: before, comma, precision, verb, after.
var formatPattern = regexp.MustCompile(`^((?:[^%]|%%)*)%(,?)(\+?\d{0,2}(?:\.\d{1,2})?)([dfegs])((?:[^%]|%%)*)$`)

func (f *File) readValues() error {
	if len(f.doc.Values) > maxValues {
		return f.toml.Errorf("values", "more than the limit of %d values; split the file", maxValues)
	}
	names := slices.Sorted(maps.Keys(f.doc.Values))
	uses := make(graph, len(names))
	for i, name := range names {
		v := f.doc.Values[name]
		v.name = name
		if err := f.readValue(v); err != nil {
			return f.toml.Errorf("values."+name, "value %.100s: %w", name, err)
		}
		for _, r := range v.expression.references() {
			if used, isValue := slices.BinarySearch(names, r.name); isValue {
				uses[i] = append(uses[i], used)
			}
		}
		slices.Sort(uses[i])
	}
	for _, component := range uses.components() {
		first := names[component[0]]
		if uses.isCyclic(component) {
			return f.toml.Errorf("values."+first, "value %s is defined by itself, through %s", first, abridge(pick(names, component), ", "))
		}
		f.values = append(f.values, f.doc.Values[first])
	}
	return nil
}

func (f *File) readValue(v *value) (err error) {
	_, taken := f.doc.Evidence[v.name]
	switch {
	case taken:
		return errors.New("[evidence] has that name too; rename one")
	case strings.TrimSpace(v.Expr) == "":
		return errors.New("it has no expr")
	case v.Format != "" && !formatPattern.MatchString(v.Format):
		return fmt.Errorf(`the format %.80q needs exactly one of %%d, %%f, %%e, %%g and %%s, as in "%%.1f%%%%" or "%%,d"`, v.Format)
	}
	if err := checkIdentifier(v.name); err != nil {
		return err
	}
	v.expression, err = f.cel.compile(strings.TrimSpace(v.Expr))
	return err
}

// text writes what the value's expression gave.
func (v *value) text(got any) (text string, err error) {
	number, isFraction := got.(float64)
	switch {
	case isFraction && (math.IsNaN(number) || math.IsInf(number, 0)):
		return "", fmt.Errorf("it gives %v, as a division by zero does", number)
	case v.Format != "":
		text, err = format(formatPattern.FindStringSubmatch(v.Format), got)
	case isFraction:
		text = strconv.FormatFloat(number, 'f', -1, 64)
	default:
		text = fmt.Sprint(got)
	}
	if raw, _ := got.(string); max(len(text), len(raw)) > maxValueBytes {
		return "", fmt.Errorf("it is longer than the limit of %d bytes", maxValueBytes)
	}
	return text, err
}

func format(parts []string, got any) (string, error) {
	before, comma, precision, verb, after := parts[1], parts[2], parts[3], parts[4], parts[5]
	number, isNumber := got.(float64)
	switch whole := got.(type) {
	case int64:
		number, isNumber = float64(whole), true
	case uint64:
		number, isNumber = float64(whole), true
	}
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

var leadingDigits = regexp.MustCompile(`\d+`)

func groupThousands(text string) string {
	if digits := leadingDigits.FindStringIndex(text); digits != nil {
		for at := digits[1] - 3; at > digits[0]; at -= 3 {
			text = text[:at] + "," + text[at:]
		}
	}
	return text
}

// shown is the value's text, or why it has none.
func (v Value) shown() string {
	if v.Problem != "" {
		return "unknown (" + v.Problem + ")"
	}
	return v.Text
}
