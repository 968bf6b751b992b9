package check

import (
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/custody/custody/oracle/record"
)

func printed(code int64, stdout string, files ...record.OutputFile) *record.Observation {
	return &record.Observation{End: record.EndExit, ExitCode: &code, Stdout: record.Bytes(stdout), Files: files}
}

func TestTolerance(t *testing.T) {
	for _, c := range []struct {
		got, want string
		tolerance record.Tolerance
		near      bool
	}{
		{"0.4", "0.3", record.Tolerance{Absolute: "0.1"}, true}, // false in floating point
		{"0.40000000000000000001", "0.3", record.Tolerance{Absolute: "0.1"}, false},
		{"-101", "-100", record.Tolerance{Relative: "0.01"}, true},
		{"100", "99", record.Tolerance{Relative: "0.01"}, false},
		{"1e-9", "0", record.Tolerance{Relative: "1"}, false},
		{"1e-9", "0", record.Tolerance{Relative: "1", Absolute: "1e-9"}, true},
		{"x = 1.0e3,\ty=+.5 \r\n", "x = 1000, y=0.5", record.Tolerance{Absolute: "0"}, true},
		{"x = 1", "y = 1", record.Tolerance{Absolute: "9"}, false},
		{"1 2", "1", record.Tolerance{Absolute: "9"}, false},
		{"1", "1 2", record.Tolerance{Absolute: "9"}, false},
		{"nan", "1", record.Tolerance{Absolute: "9"}, false},
		{"1e999999999", "1", record.Tolerance{Absolute: "9"}, false},
	} {
		if near(c.tolerance, c.got, c.want) != c.near {
			t.Errorf("%+v", c)
		}
	}
}

func TestExamine(t *testing.T) {
	report := func(body string) record.OutputFile {
		return record.OutputFile{Path: "r", Data: record.Bytes(`<?xml version="1.0" encoding="ISO-8859-1"?><testsuite tests="99">` + body + `</testsuite>`)}
	}
	const pass, fail = `<testcase><system-out>failure</system-out></testcase>`, `<testcase name="f"><failure/><error/></testcase>`
	junit, score := record.Check{Of: "file:r", JUnit: true}, record.Check{Of: "metric:score", Min: "0.5", Max: "1"}
	for _, c := range []struct {
		check record.Check
		seen  *record.Observation
		want  string
	}{
		{record.Check{Of: record.Stdout, Matches: `^b$`}, printed(0, "a\nb\n"), "passed "},
		{record.Check{Of: record.Stdout, Matches: `\Ab`}, printed(0, "a\nb\n"), "assertion_failed stdout"},
		{record.Check{Of: record.Stdout, Matches: `b`}, printed(1, "b"), "test_error exit_code"},
		{record.Check{Of: "file:r", Digest: "d"}, printed(0, "", record.OutputFile{Path: "r", Digest: "d"}), "passed "},
		{record.Check{Of: "file:r", Digest: "d"}, printed(0, "", record.OutputFile{Path: "r", Digest: "e"}), "assertion_failed file:r"},
		{record.Check{Of: "file:r", Equals: new(record.Bytes)}, printed(0, "", record.OutputFile{Path: "r", Problem: "missing"}), "assertion_failed file:r"},
		{record.Check{Of: "file:r"}, printed(0, "", record.OutputFile{Path: "r", Problem: "too large"}), "test_error output_limit broken"},
		{score, printed(0, "score 0\nscore 0.5"), "passed "},
		{score, printed(0, "score 1.0000000000000000001"), "assertion_failed metric:score"},
		{score, printed(0, "score 0.7\nscore nan"), "assertion_failed metric:score"},
		{junit, printed(0, "", report(pass)), "passed "},
		{junit, printed(1, "", report(pass)), "test_error exit_code"},
		{junit, printed(0, "", report(pass+`<testsuite>`+fail+`</testsuite>`)), "assertion_failed junit_failures"},
		{junit, printed(1, "", report(fail)), "assertion_failed junit_failures"},
		{junit, printed(2, "", report(`<testcase><error/></testcase>`)), "test_error junit_errors"},
		{junit, printed(0, "", report(`<testcase><skipped/></testcase>`)), "test_error junit_no_tests broken"},
		{junit, printed(0, "", report(pass+`<testcase>`)), "test_error junit_report broken"},
		{junit, printed(0, "", record.OutputFile{Path: "r", Data: `<html>` + pass + `</html>`}), "test_error junit_report broken"},
		{junit, &record.Observation{End: record.EndTimeout, Files: []record.OutputFile{report(pass)}}, "timeout timeout broken"},
		{junit, nil, "interrupted not_observed broken"},
	} {
		examiner := Examiner{Measures: []Measure{{Name: "score", From: record.Stdout, Pattern: `score (\S+)`}}}
		f, err := examiner.Examine(new(record.Expect), []record.Check{c.check}, c.seen)
		got := f.Verdict.Status + " " + f.Verdict.Reason
		if f.Verdict.Broken {
			got += " broken"
		}
		if got != c.want || err != nil {
			t.Errorf("%+v on %+v: got %q, %v; want %q", c.check, c.seen, got, err, c.want)
		}
	}
}

func TestNumberInJSON(t *testing.T) {
	for text, want := range map[string]record.Number{
		"{\n \"b\": 1,\n \"a\": {\"b\": [0, 2.50]}\n}":                        "2.5",
		"epoch 1\n{\"a\":{\"b\":[0,1]}}\n{\"a\":{\"b\":[0,3e1]}}\n{}\ndone\n": "30",
		`{"a":{"b":[0,"7"]}}`: "",
	} {
		var got record.Number
		if value := record.Number(lastAt("/a/b/1", text)).Rat(); value != nil {
			got = record.Exact(value)
		}
		if got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func summarise(values ...record.Number) record.Metrics {
	var sample Sample
	for _, value := range values {
		sample.Add(value.Rat())
	}
	m := record.Metrics{}
	sample.Report(m, "")
	return m
}

func TestSample(t *testing.T) {
	want := record.Metrics{"count": "4", "sum": "9007199254740993.7", "mean": "2251799813685248.425", "min": "0.1", "max": "9007199254740993", "median": "0.3", "mad": "0.15"}
	if diff := cmp.Diff(want, summarise("0.4", "9007199254740993", "1e-1", "0.2")); diff != "" {
		t.Error(diff)
	}
	if got := summarise("1", "0", "1")["mean"]; got != "0.666667" {
		t.Errorf("the mean is %s", got)
	}
	if got := summarise(slices.Repeat([]record.Number{"1"}, maxRanked+2)...); got["median"] != "" || got["sum"] != record.Int(maxRanked+2) {
		t.Errorf("past the limit: %v", got)
	}
}

func TestHalfTheValuesLieOnEachSideOfTheMedian(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.SliceOfN(rapid.Map(rapid.Int64(), record.Int), 1, 20).Draw(t, "values")
		sides, middle := map[int]int{}, summarise(values...)["median"].Rat()
		for _, value := range values {
			sides[value.Rat().Cmp(middle)]++
		}
		if 2*max(sides[-1], sides[1]) > len(values) {
			t.Fatalf("%v around %v", sides, middle)
		}
	})
}

func FuzzSubjectOutput(f *testing.F) {
	for _, seed := range []string{`<testsuites><testsuite><testcase name="a"><failure/></testcase></testsuite></testsuites>`, `{"a":-1.5e3}`, "x 1. .5e+1"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if tests := parseJUnit(text, record.V1); tests != nil && tests.Passed+tests.Failed+tests.Errors+tests.Skipped > int64(strings.Count(text, "testcase")) {
			t.Errorf("invented tests: %+v", tests)
		}
		if !near(record.Tolerance{Absolute: "0"}, text, text) {
			t.Error("a text is not near itself")
		}
		for _, value := range []*big.Rat{record.Number(lastAt("/a", text)).Rat(), record.Number(text).Rat()} {
			if value != nil {
				if again, _ := new(big.Rat).SetString(string(record.Exact(value))); again.Cmp(value) != 0 {
					t.Errorf("%v was written as %s", value, record.Exact(value))
				}
			}
		}
	})
}
