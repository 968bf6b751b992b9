package diff

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
)

// What is masked can hide a result, so nothing is masked for looking like a time or an
// address. A recipe must have marked it, or it must stand in a tool's report as one.

// windowBytes is about how much of an output is masked at once. Windows end with a line.
const (
	windowBytes = 4 << 20
	// reportWindowBytes is enough where only tools' reports are masked, line by line.
	reportWindowBytes = 128 << 10
)

const (
	maskedReports  = "addresses and process IDs in the reports of sanitizers and Valgrind"
	maskedJUnit    = "the time, timestamp and hostname of JUnit reports"
	maskedNotebook = "the times at which a notebook's cells ran"
)

// masks hides what varies from run to run, and remembers what it hid.
type masks struct {
	// measures are the metrics that either recipe declares, and patterns goes with them.
	measures []check.Measure
	patterns []*regexp.Regexp
	// mu guards used, since the two sides of a difference are read at once.
	mu   sync.Mutex
	used map[string]bool
}

func masksOf(trials ...*evidence.Verified) (*masks, error) {
	m := &masks{used: map[string]bool{}}
	for _, trial := range trials {
		var spec struct {
			Measures []check.Measure `json:"measures"`
		}
		if err := json.Unmarshal(trial.Plan.Spec, &spec); err != nil {
			return nil, fmt.Errorf("%s: %w", trial.Source.Path, err)
		}
		for _, measure := range spec.Measures {
			if err := m.add(measure); err != nil {
				return nil, fmt.Errorf("%s: metric %s: %w", trial.Source.Path, measure.Name, err)
			}
		}
	}
	return m, nil
}

func (m *masks) add(measure check.Measure) error {
	if slices.Contains(m.measures, measure) {
		return nil
	}
	pattern, err := check.Pattern(measure.Pattern)
	m.measures, m.patterns = append(m.measures, measure), append(m.patterns, pattern)
	if measure.Measured {
		m.used[fmt.Sprintf("the measured metric %s (%s in %s)", measure.Name, cmp.Or(measure.Pattern, measure.Pointer), measure.From)] = true
	}
	return err
}

func (m *masks) names() []string { return slices.Sorted(maps.Keys(m.used)) }

// copy writes one source of a row, as record.Observation.Open names them, with what varies masked.
func (m *masks) copy(w io.Writer, row *evidence.Row, source string, content io.Reader) error {
	var reports toolReports
	junit := isJUnit(row, source)
	size := reportWindowBytes
	if junit || slices.ContainsFunc(m.measures, func(measure check.Measure) bool { return measure.Measured && measure.From == source }) {
		size = windowBytes
	}
	return eachWindow(content, size, func(text string) error {
		text = m.note(maskedReports, text, reports.mask(text))
		if junit {
			text = m.note(maskedJUnit, text, maskJUnit(text))
		}
		if strings.HasSuffix(source, ".ipynb") {
			text = m.note(maskedNotebook, text, cellTime().ReplaceAllString(text, `$1"<varies>"`))
		}
		for i, measure := range m.measures {
			switch mark := "<" + measure.Name + ">"; {
			case !measure.Measured || measure.From != source:
			case measure.Pattern != "":
				text = maskMatches(text, m.patterns[i], mark)
			default:
				text = maskPointer(text, jsontext.Pointer(measure.Pointer), mark)
			}
		}
		_, err := io.WriteString(w, text)
		return err
	})
}

func (m *masks) note(name, before, after string) string {
	if before != after {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.used[name] = true
	}
	return after
}

// eachWindow visits content in pieces of whole lines, but cuts a line that is longer than a window.
func eachWindow(content io.Reader, size int, visit func(string) error) error {
	pending := make([]byte, 0, 128) // most outputs are short
	for {
		n, err := io.ReadFull(content, pending[len(pending):cap(pending)])
		pending = pending[:len(pending)+n]
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return visit(string(pending))
		case err != nil:
			return err
		case len(pending) < size:
			pending = append(make([]byte, 0, min(32*len(pending), size)), pending...)
			continue
		}
		end := cmp.Or(bytes.LastIndexAny(pending, "\r\n")+1, len(pending))
		if err := visit(string(pending[:end])); err != nil {
			return err
		}
		pending = pending[:copy(pending, pending[end:])]
	}
}

// maskMatches masks a pattern wherever the metric would have read it, which includes
// a line that matches only as a terminal shows it.
func maskMatches(text string, pattern *regexp.Regexp, mark string) string {
	text = pattern.ReplaceAllLiteralString(text, mark)
	if !strings.ContainsAny(text, "\r\x1b\b\ufeff") {
		return text
	}
	var masked strings.Builder
	for line := range strings.Lines(text) {
		if shown := check.AsShown(line); shown != line && pattern.MatchString(shown) {
			line = pattern.ReplaceAllLiteralString(shown, mark)
		}
		masked.WriteString(line)
	}
	return masked.String()
}

// maskPointer masks the number at a JSON Pointer: in a text of JSON documents, or else in each line that is one.
func maskPointer(text string, pointer jsontext.Pointer, mark string) string {
	if masked, isJSON := maskNumbers(text, pointer, mark); isJSON {
		return masked
	}
	var masked strings.Builder
	for line := range strings.Lines(text) {
		shown := check.AsShown(line)
		if changed, _ := maskNumbers(shown, pointer, mark); changed != shown {
			line = changed
		}
		masked.WriteString(line)
	}
	return masked.String()
}

// nonFinite makes JSON of what Python writes for these numbers, and keeps every offset.
var nonFinite = strings.NewReplacer("NaN", "{ }", "-Infinity", "{       }", "Infinity", "{      }")

func maskNumbers(text string, pointer jsontext.Pointer, mark string) (_ string, isJSON bool) {
	depth := strings.Count(string(pointer), "/")
	decoder := jsontext.NewDecoder(strings.NewReader(nonFinite.Replace(text)), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	var masked strings.Builder
	for copied := 0; ; {
		token, err := decoder.ReadToken()
		if errors.Is(err, io.EOF) {
			return masked.String() + text[copied:], true
		}
		if err != nil {
			return text, false
		}
		if token.Kind() == '0' && decoder.StackDepth() == depth && decoder.StackPointer() == pointer {
			end := int(decoder.InputOffset())
			masked.WriteString(text[copied:end-len(token.String())] + mark)
			copied = end
		}
	}
}

// isJUnit reports whether the recipe declares the source to be a JUnit report.
func isJUnit(row *evidence.Row, source string) bool {
	_, hasNoChecks := row.Expected.(record.Expect)
	if hasNoChecks || source == record.Stderr || row.Expected == nil {
		return false
	}
	var expected struct {
		Checks []record.Check `json:"checks"`
	}
	encoded, _ := json.Marshal(row.Expected) // every kind's has a JSON form
	_ = json.Unmarshal(encoded, &expected)   // one of another shape has no checks
	return slices.ContainsFunc(expected.Checks, func(c record.Check) bool {
		return c.JUnit && (c.Of == source || doublestar.MatchUnvalidated(c.Of, source))
	})
}

var (
	junitElement   = lazy.Regexp(`<test(?:suites|suite|case)\s(?:[^>"']|"[^"]*"|'[^']*')*>`)
	junitAttribute = lazy.Regexp(`(\s(?:time|timestamp|hostname)=)(?:"[^"]*"|'[^']*')`)
)

// cellTime is a member of a cell's metadata.execution. The same text in a cell's output has its quotes escaped.
var cellTime = lazy.Regexp(`(?m)^(\s*"(?:iopub\.(?:execute_input|status\.\w+)|shell\.execute_reply(?:\.started)?)": )"[\dT:.Z+-]+"`)

func maskJUnit(text string) string {
	return junitElement().ReplaceAllStringFunc(text, func(element string) string {
		return junitAttribute().ReplaceAllString(element, `$1"<varies>"`)
	})
}
