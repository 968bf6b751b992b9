package report

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

// expectation is what any kind asked of a run.
type expectation struct {
	Exact  record.Expect  `json:",embed"`
	Checks []record.Check `json:"checks"`
	// Lines are those that an arithmetic test case must print.
	Lines []string `json:"lines"`
}

func expectationOf(expected any) (expectation, error) {
	if exact, is := expected.(record.Expect); is {
		return expectation{Exact: exact}, nil
	}
	return recode[expectation](expected)
}

// texts gives every expected text as a check.
func (e expectation) texts() []record.Check {
	all := []record.Check{{Of: record.Stdout, Equals: e.Exact.Stdout}, {Of: record.Stderr, Equals: e.Exact.Stderr}}
	if len(e.Lines) > 0 {
		all[0].Equals = new(record.Bytes(strings.Join(e.Lines, "\n") + "\n"))
	}
	return slices.DeleteFunc(append(all, e.Checks...), func(c record.Check) bool { return c.Equals == nil })
}

// facts gives the rest.
func (e expectation) facts() (facts []fact) {
	add := func(name, value string) {
		if value != "" {
			facts = append(facts, fact{name, value})
		}
	}
	if e.Exact.Exit != 0 || len(e.Exact.OtherExits) > 0 {
		add("exit code", strings.ReplaceAll(strings.Trim(fmt.Sprint(append([]int64{e.Exact.Exit}, e.Exact.OtherExits...)), "[]"), " ", " or "))
	}
	for _, c := range e.Checks {
		of := strings.TrimPrefix(sourceTitle(c.Of), record.MetricPrefix)
		add(of+" matches", c.Matches)
		add(of+" has the digest", c.Digest)
		add(of+" is at least", string(c.Min))
		add(of+" is at most", string(c.Max))
		add(of+" may be off by", string(c.Tolerance.Absolute))
		add(of+" may be off by the share", string(c.Tolerance.Relative))
		if c.JUnit {
			add(of, "a test report in which some test passes and none fails")
		}
	}
	return facts
}

// describeDifference shows where a source first departs from what was expected, however far in that is. It is empty if it does not.
func (f *filler) describeDifference(o *record.Observation, c record.Check) ([]block, error) {
	want := string(*c.Equals)
	// Within a tolerance, numbers may be longer than the expected ones.
	got, err := o.Head(c.Of, int64(4*len(want)+shownBytes))
	if errors.Is(err, record.ErrDigestOnly) || errors.Is(err, record.ErrAbsent) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	line, wantAt, gotAt := firstUnlikeLine(want, got, c.Tolerance)
	if line == 0 {
		return nil, nil
	}
	f.guard.check(placeOf(o, c.Of), got[max(gotAt-shownBytes/2, 0):gotAt]+startOf(got[gotAt:], len(want)-wantAt+shownBytes/2))
	expected, observed := contrast(want, got, wantAt, gotAt)
	observed.Gap += o.Size(c.Of) - int64(len(got))
	return []block{{Kind: besideBlock, Title: fmt.Sprintf("%s first differs at line %s", sourceTitle(c.Of), number(line)), Blocks: []block{
		{Kind: textBlock, Title: "Expected", Tone: "good", Text: expected.spelled()},
		{Kind: textBlock, Title: "Observed", Tone: "bad", Text: observed.spelled()},
	}}}, nil
}

// firstUnlikeLine returns its number, or 0, and where it starts in each text.
func firstUnlikeLine(want, got string, tolerance record.Tolerance) (line, wantAt, gotAt int) {
	for line = 1; wantAt < len(want) || gotAt < len(got); line++ {
		wantLine, gotLine := firstLine(want[wantAt:]), firstLine(got[gotAt:])
		if wantLine != gotLine && !near(wantLine, gotLine, tolerance) {
			return line, wantAt, gotAt
		}
		wantAt += len(wantLine)
		gotAt += len(gotLine)
	}
	return 0, 0, 0
}

func firstLine(rest string) string {
	if end := strings.IndexByte(rest, '\n'); end >= 0 {
		return rest[:end+1]
	}
	return rest
}

// near asks the judge itself whether two lines are within a tolerance.
func near(want, got string, tolerance record.Tolerance) bool {
	if tolerance == (record.Tolerance{}) {
		return false
	}
	checks := []record.Check{{Of: record.Stdout, Equals: new(record.Bytes(want)), Tolerance: tolerance}}
	printed := &record.Observation{End: record.EndExit, ExitCode: new(int64), Stdout: record.Bytes(got)}
	found, err := (&check.Examiner{Version: record.V2}).Examine(new(record.Expect), checks, printed)
	return err == nil && found.Verdict.Status == check.Passed
}

// How much stands around a difference, and how much of it is marked.
const (
	contextLines = 3
	contextBytes = 200
	markedBytes  = 400
)

// contrast marks the words in which two texts differ, on the lines that start at these offsets.
func contrast(a, b string, aAt, bAt int) (first, second text) {
	lineA, lineB := firstLine(a[aAt:]), firstLine(b[bAt:])
	start := 0
	for start < min(len(lineA), len(lineB)) && lineA[start] == lineB[start] {
		start++
	}
	end := 0
	for end < min(len(lineA), len(lineB))-start && lineA[len(lineA)-1-end] == lineB[len(lineB)-1-end] {
		end++
	}
	// A whole word is easier to read than a part of one, and is no part of a character either.
	for back := 0; back < contextBytes && start > 0 && inWord(lineA[start-1]); back++ {
		start--
	}
	for on := 0; on < contextBytes && end > 0 && inWord(lineA[len(lineA)-end]); on++ {
		end--
	}
	return around(a, aAt+start, aAt+len(lineA)-end), around(b, bAt+start, bAt+len(lineB)-end)
}

func inWord(b byte) bool {
	return b >= utf8.RuneSelf || unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b))
}

// around marks a part of a text, and keeps a few lines before and after it.
func around(whole string, from, to int) (t text) {
	t.Lead, t.Mark = endOf(whole[:from], contextBytes), startOf(whole[from:to], markedBytes)
	for strings.Count(t.Lead, "\n") > contextLines {
		_, t.Lead, _ = strings.Cut(t.Lead, "\n")
	}
	rest := whole[from+len(t.Mark):]
	t.Head = startOf(rest, contextBytes)
	for strings.Count(t.Head, "\n") > contextLines {
		t.Head = t.Head[:strings.LastIndexByte(t.Head, '\n')]
	}
	t.Gap = int64(len(rest) - len(t.Head))
	if skipped := whole[:from-len(t.Lead)]; strings.HasSuffix(skipped, "\n") {
		t.Before = counted(strings.Count(skipped, "\n"), "line") + " before"
	} else if skipped != "" {
		t.Before = counted(len(skipped), "byte") + " before"
	}
	t.Differs = true
	return t
}
