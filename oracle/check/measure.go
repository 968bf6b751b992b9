package check

import (
	"math/big"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/record"
)

// Measure says where a subject prints a number.
type Measure struct {
	Name string `json:"name"`
	// From is a source, as in Check.
	From string `json:"from"`
	// Pattern's last match holds the number, in its group if it has one.
	Pattern string `json:"pattern,omitzero"`
	// Pointer, in place of Pattern, is a JSON Pointer into the whole text or
	// else into the last line that has a number there.
	Pointer string `json:"pointer,omitzero"`
	// Thousands is what the subject prints between groups of three digits.
	Thousands string `json:"thousands,omitzero" since:"2"`
	// Raw gives Pattern the bytes as they were printed, and not the lines that a terminal showed.
	Raw bool `json:"raw,omitzero" since:"2"`
	// Measured says that the number varies from run to run, so that comparisons of outputs mask it.
	Measured bool `json:"measured,omitzero" since:"2"`
}

// measure reads every measure of a run.
func (x *Examiner) measure(o *record.Observation, f *Findings) error {
	for i := range x.Measures {
		m := &x.Measures[i]
		text, found, err := x.lastPrinted(m, o)
		if err != nil {
			return err
		}
		var value *big.Rat
		if x.Version < record.V2 {
			value = record.Number(text).Rat()
		} else if value = m.number(text); value == nil && found {
			f.Unreadable = append(f.Unreadable, m.Name)
		}
		f.Values = append(f.Values, value)
	}
	return nil
}

// lastPrinted is the last text that stands where the measure's number should.
func (x *Examiner) lastPrinted(m *Measure, o *record.Observation) (text string, found bool, err error) {
	pattern, err := x.compiled(m.Pattern)
	if err != nil {
		return "", false, err
	}
	pointer := jsontext.Pointer(m.Pointer)
	if x.Version >= record.V2 && m.Pattern == "" && o.Size(m.From) > windowBytes {
		// A window of one long document could take an inner object's line for the whole.
		content, err := o.Open(m.From)
		if err != nil {
			return "", false, err
		}
		defer content.Close()
		if text, found, err = valueAt(pointer, content); err == nil {
			return text, found, nil
		}
	}
	err = x.eachWindow(o, m.From, func(w window) {
		var printed string
		var present bool
		switch {
		case x.Version < record.V2 && m.Pattern == "":
			printed, present = lastAt(pointer, w.text), true
		case m.Pattern == "":
			printed, present = lastValue(pointer, w.text)
		case x.Version < record.V2 || m.Raw:
			printed, present = lastMatch(pattern, w.text)
		case w.fits(m.Pattern):
			printed, present = lastMatch(pattern, AsShown(w.text))
		}
		if present {
			text, found = printed, true
		}
	})
	return text, found, err
}

var (
	styling  = regexp.MustCompile(`\x1b\[[0-?]*[ -/]*[@-~]|\x08+`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
	grouped  = regexp.MustCompile(`^[-+]?\d{1,3}(_\d{2,3})*_\d{3}(\.\d*)?$`)
)

// AsShown makes a line of each state that a terminal showed, without colours.
func AsShown(text string) string {
	if strings.ContainsAny(text, "\x1b\x08") {
		text = styling.ReplaceAllLiteralString(text, "")
	}
	if strings.Contains(text, "\r") {
		text = lineEnds.Replace(text)
	}
	return strings.TrimPrefix(text, "\ufeff")
}

// number is nil for a text that is no number, such as NaN.
func (m *Measure) number(text string) *big.Rat {
	switch text = strings.Replace(text, "−", "-", 1); text {
	case "true", "True", "TRUE":
		text = "1"
	case "false", "False", "FALSE":
		text = "0"
	}
	if m.Thousands == "" {
		return record.Number(text).Rat()
	}
	separated := strings.Contains(text, m.Thousands)
	text = strings.ReplaceAll(text, m.Thousands, "_")
	if m.Thousands == "." {
		text = strings.Replace(text, ",", ".", 1)
	}
	if separated && !grouped.MatchString(text) {
		return nil
	}
	return record.Number(strings.ReplaceAll(text, "_", "")).Rat()
}

// lastMatch marks each match's number in a copy of the text, since a list of the
// matches takes a hundred bytes for each. To a pattern, all bytes outside UTF-8 are alike.
func lastMatch(pattern *regexp.Regexp, text string) (number string, found bool) {
	const mark = "\xff"
	template := [...]string{mark + "${0}" + mark, mark + "${1}" + mark}[min(1, pattern.NumSubexp())]
	marked := pattern.ReplaceAllString(strings.ReplaceAll(text, mark, "\xfe"), template)
	end := strings.LastIndex(marked, mark)
	marked = marked[:max(0, end)]
	return strings.TrimSpace(marked[strings.LastIndex(marked, mark)+1:]), end >= 0
}
