package check

import (
	"fmt"
	"math/big"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
)

// OutputChecks names the judge Examiner in plans.
const OutputChecks = "output-checks/v1"

// Pattern compiles a regular expression in RE2's syntax, in which ^ and $ hold at every line.
func Pattern(text string) (*regexp.Regexp, error) {
	if _, err := syntax.Parse(text, syntax.Perl); err != nil {
		return nil, err // quotes the text as it was written
	}
	return regexp.Compile("(?m)" + text)
}

// Examiner judges observations by the rules of a plan's version. It is not for concurrent use.
type Examiner struct {
	Version  record.Version
	Measures []Measure

	patterns map[string]*regexp.Regexp
}

// Findings is what an Examiner made of one observation.
type Findings struct {
	Verdict Verdict
	// Values go with the Measures; one that was not printed is nil. There are
	// none unless the process exited as expected, or wrote a report that says why not.
	Values []*big.Rat
	// Unreadable names the measures for which it printed something that is no number.
	Unreadable []string
	// Tests is the JUnit report, if one was expected and could be read.
	Tests *Tests
}

// Examine judges o by the exact expectation, its declared files and the checks,
// in that order. An error means that the plan is not well formed.
func (x *Examiner) Examine(expect *record.Expect, checks []record.Check, o *record.Observation) (f Findings, err error) {
	if f.Verdict = Exact(expect, o); f.Verdict.Status != Passed && (f.Verdict.Broken || o.End != record.EndExit) {
		return f, nil
	}
	if i := slices.IndexFunc(checks, func(c record.Check) bool { return c.JUnit }); i >= 0 {
		if f.Tests, err = x.readReports(o, checks[i].Of); err != nil {
			return f, err
		}
		// Runners exit with a failure when a test fails, so the report explains the exit code.
		if v := f.Tests.judge(); v.Status != Passed {
			f.Verdict = v
		}
	}
	if f.Verdict.Status == TestError {
		return f, nil
	}
	if err = x.measure(o, &f); err != nil || f.Verdict.Status != Passed {
		return f, err
	}
	f.Verdict = judgeFiles(o.Files)
	for i := 0; i < len(checks) && f.Verdict.Status == Passed; i++ {
		holds, err := x.holds(&checks[i], o, f.Values)
		if err != nil {
			return f, err
		} else if !holds {
			f.Verdict = Verdict{Status: AssertionFailed, Reason: checks[i].Of}
		}
	}
	return f, nil
}

func judgeFiles(files []record.OutputFile) Verdict {
	for _, file := range files {
		if file.Problem == "too large" {
			return Verdict{TestError, record.EndOutputLimit, true}
		} else if file.Problem != "" {
			return Verdict{Status: AssertionFailed, Reason: record.FilePrefix + file.Path}
		}
	}
	return Verdict{Status: Passed}
}

func (x *Examiner) holds(c *record.Check, o *record.Observation, values []*big.Rat) (bool, error) {
	if name, isMetric := strings.CutPrefix(c.Of, record.MetricPrefix); isMetric {
		i := slices.IndexFunc(x.Measures, func(m Measure) bool { return m.Name == name })
		least, most := c.Min.Rat(), c.Max.Rat()
		if i < 0 || (least == nil) != (c.Min == "") || (most == nil) != (c.Max == "") {
			return false, fmt.Errorf("the check of %.80q has no such metric, or a bound that is no number", c.Of)
		}
		value := values[i]
		return value != nil && (least == nil || value.Cmp(least) >= 0) && (most == nil || value.Cmp(most) <= 0), nil
	}
	if c.JUnit && x.Version >= record.V2 {
		return true, nil // its reports have been judged
	}
	if _, err := x.compiled(c.Matches); err != nil || !has(o, c) {
		return false, err
	}
	if c.Equals != nil {
		want := string(*c.Equals)
		text, ok, err := x.whole(o, c.Of, min(windowBytes+32*int64(len(want)), maxWholeBytes))
		if !ok || text != want && (c.Tolerance == record.Tolerance{} || !near(c.Tolerance, text, want)) {
			return false, err
		}
	}
	if c.Matches == "" {
		return true, nil
	}
	pattern, found := x.patterns[c.Matches], false
	err := x.eachWindow(o, c.Of, func(w window) { found = found || w.fits(c.Matches) && pattern.MatchString(w.text) })
	if found || err != nil || x.Version < record.V2 || o.Size(c.Of) <= windowBytes {
		return found, err
	}
	text, ok, err := x.whole(o, c.Of, maxWholeBytes) // the match may be longer than the windows' overlap
	return ok && pattern.MatchString(text), err
}

// maxWholeBytes bounds the texts that cannot be judged in windows.
const maxWholeBytes = 64 << 20

// has reports whether the run left what the check is of, with the digest that it asks for.
func has(o *record.Observation, c *record.Check) bool {
	if c.Of == record.Stdout || c.Of == record.Stderr {
		return c.Digest == ""
	}
	return slices.ContainsFunc(o.Files, func(f record.OutputFile) bool {
		return record.FilePrefix+f.Path == c.Of && f.Problem == "" && (c.Digest == "" || f.Digest == c.Digest)
	})
}

func (x *Examiner) compiled(text string) (pattern *regexp.Regexp, err error) {
	if pattern = x.patterns[text]; pattern != nil {
		return pattern, nil
	}
	if x.patterns == nil {
		x.patterns = map[string]*regexp.Regexp{}
	}
	x.patterns[text], err = Pattern(text)
	return x.patterns[text], err
}
