package command

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/lazy"
)

var (
	sha256Pattern = lazy.Regexp(`^[0-9a-f]{64}$`)
	commaNumber   = lazy.Regexp(`^\s*[-+]?([\d.]+,\d+|\d{1,3}(,\d{3})+(\.\d+)?)\s*$`)
)

func (p *drafter) fillExpectation(e *expectation, v *values, c *record.Case) {
	c.Expect.Exit, c.Expect.OtherExits = e.fillExits(v)
	file := v.field("stdout_file", e.StdoutFile, v.fill)
	c.Expect.Stdout = p.expectedText(v, v.field("stdout", e.Stdout, v.fill), *cmp.Or(file, new(string)))
	if file != nil && c.Expect.Stdout == nil {
		v.failEmpty("stdout_file")
	}
	c.Expect.Stderr = (*record.Bytes)(v.field("stderr", e.Stderr, v.fill))
	matches := func(stream string, typed *string) {
		if pattern := v.field(stream+"_matches", typed, v.fillPattern); pattern != nil {
			c.Checks = append(c.Checks, record.Check{Of: stream, Matches: v.required(stream+"_matches", *pattern)})
		}
	}
	matches(record.Stdout, e.StdoutMatches)
	matches(record.Stderr, e.StderrMatches)
	if e.JUnit != "" {
		c.Checks = append(c.Checks, record.Check{Of: source(v.required("junit", v.fill(e.JUnit))), JUnit: true})
	}
	if len(e.Files)+len(e.Metrics) > 0 {
		c.Checks = slices.Concat(c.Checks, p.fileChecks(e, v), p.metricChecks(e, v))
	}
	if e.Tolerance != nil {
		e.applyTolerance(v, c)
	}
	for _, expected := range c.Checks {
		if expected.Matches != "" && expected.Matches != p.validPattern {
			if _, err := check.Pattern(expected.Matches); err != nil {
				v.fail("%w; patterns have RE2's syntax", err)
			}
			p.validPattern = expected.Matches
		}
	}
}

// source names a stream or an output file as checks do.
func source(name string) string {
	if name == record.Stdout || name == record.Stderr {
		return name
	}
	return record.FilePrefix + path.Clean(name)
}

// fillExits reads one exit code, or several with commas or spaces between them.
func (e *expectation) fillExits(v *values) (first int64, others []int64) {
	text := v.text("exit", e.exitText())
	if text == "" {
		return 0, nil
	}
	var codes []int64
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("[],;", r) }) {
		code, err := strconv.ParseUint(strings.TrimSuffix(word, ".0"), 10, 8) // as data frames write a column with gaps
		if err != nil {
			v.fail("exit is %.40q, not a whole number from 0 to 255, or a list of them", text)
		}
		codes = append(codes, int64(code))
	}
	slices.Sort(codes)
	switch codes = slices.Compact(codes); len(codes) {
	case 0:
		if strings.TrimSpace(text) != "" {
			v.fail("exit lists no code")
		}
		return 0, nil
	case 1:
		return codes[0], nil
	}
	return codes[0], codes[1:]
}

// required returns the text of a key that checks nothing when it is empty.
func (v *values) required(key, text string) string {
	if strings.TrimSpace(text) == "" {
		v.failEmpty(key)
	}
	return text
}

func (v *values) failEmpty(key string) {
	v.fail("%s is empty, so any output would pass; fill it in, or give this row a [[case]] without it", key)
}

// expectedText is the given text, or the content of the given input file, or nil.
func (p *drafter) expectedText(v *values, text *string, file string) *record.Bytes {
	if file == "" {
		return (*record.Bytes)(text)
	}
	if text != nil && *text != "" {
		v.fail("an output is expected to be both a text and the file %s; keep one", file)
	}
	content, err := p.readInput(file)
	if err != nil {
		v.fail("%w", err)
	}
	return content
}

func (p *drafter) fileChecks(e *expectation, v *values) (checks []record.Check) {
	for _, name := range slices.Sorted(maps.Keys(e.Files)) {
		file := e.Files[name]
		if file.Equals != nil {
			file.Equals = new(v.fill(*file.Equals))
		}
		check := record.Check{
			Of:     record.FilePrefix + path.Clean(v.fill(name)),
			Equals: p.expectedText(v, file.Equals, v.fill(file.EqualsFile)), Matches: v.fillPattern(file.Matches),
		}
		if file.Matches != "" {
			v.required("matches", check.Matches)
		}
		if file.EqualsFile != "" && check.Equals == nil {
			v.failEmpty("equals_file")
		}
		if file.SHA256 != "" {
			sum := strings.ToLower(strings.TrimPrefix(v.fill(file.SHA256), "sha256:"))
			check.Digest = "sha256:" + sum
			if !sha256Pattern().MatchString(sum) {
				v.fail("sha256 is %.80q, not 64 hexadecimal digits", sum)
			}
		}
		checks = append(checks, check)
	}
	return checks
}

func (p *drafter) metricChecks(e *expectation, v *values) (checks []record.Check) {
	for _, name := range slices.Sorted(maps.Keys(e.Metrics)) {
		bound := e.Metrics[name]
		check := record.Check{Of: record.MetricPrefix + name, Min: v.number("min", bound.Min), Max: v.number("max", bound.Max)}
		if !p.hasMetric(name) {
			v.fail("expect.metrics names %q, which no [[metric]] declares", name)
		} else if check.Min != "" && check.Max != "" && check.Min.Rat().Cmp(check.Max.Rat()) > 0 {
			v.fail("the min of %s is above its max", name)
		}
		checks = append(checks, check)
	}
	return checks
}

// applyTolerance loosens the expected stdout and the expected files.
func (e *expectation) applyTolerance(v *values, c *record.Case) {
	tolerance := record.Tolerance{Absolute: v.number("absolute", e.Tolerance.Absolute), Relative: v.number("relative", e.Tolerance.Relative)}
	if tolerance == (record.Tolerance{}) || strings.HasPrefix(string(tolerance.Absolute), "-") || strings.HasPrefix(string(tolerance.Relative), "-") {
		v.fail("a tolerance needs absolute or relative, and neither may be negative")
	}
	if c.Expect.Stdout != nil {
		c.Checks, c.Expect.Stdout = slices.Insert(c.Checks, 0, record.Check{Of: record.Stdout, Equals: c.Expect.Stdout}), nil
	}
	if !e.rolesTolerance && !slices.ContainsFunc(c.Checks, func(check record.Check) bool { return check.Equals != nil }) {
		v.fail("a tolerance needs an expected stdout or file to compare numbers with")
	}
	for i, check := range c.Checks {
		if check.Equals == nil {
			continue
		}
		c.Checks[i].Tolerance = tolerance
		for _, x := range v.variables {
			if commaNumber().MatchString(x.text) && strings.Contains(string(*check.Equals), x.text) {
				v.fail("%s is %q, which a tolerance would read as two numbers; write a decimal point and no other separator, or a space after the comma", x.name, x.text)
			}
		}
	}
}
