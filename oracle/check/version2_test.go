package check

import (
	"fmt"
	"strings"
	"testing"

	"github.com/custody/custody/oracle/record"
)

func TestJUnitAsRunnersWriteIt(t *testing.T) {
	const pass = `<testcase name="p"/>`
	for report, want := range map[string]string{
		`<testsuite><testcase name="n" status="notrun" result="suppressed"/></testsuite>`:                               "junit_no_tests {0 0 0 1 []}",
		`<testsuites><testsuite>` + pass + `</testsuite><testsuite name="b" tests="0" errors="1"/></testsuites>`:        "junit_errors {1 0 1 0 []}",
		`<testsuites errors="2"><testsuite errors="2"><error/></testsuite>` + pass + `</testsuites>`:                    "junit_errors {1 0 1 0 []}",
		`<testsuite><testcase name="f" status="FAILED"/><testcase name="p" status="pending"/></testsuite>`:              "junit_failures {0 1 0 1 [f]}",
		`<testsuite failures="1"><testcase name="f" status="fail"/></testsuite>`:                                        "junit_failures {0 1 0 0 [f]}",
		`<testsuite>` + pass + `<testcase time="0.000"/></testsuite>`:                                                   " {1 0 0 0 []}",
		`<testsuite><testcase name="p"><flakyFailure/></testcase></testsuite>`:                                          " {1 0 0 0 []}",
		"<?xml version='1.1'?><testsuite><testcase name='\x1b[0m\xff'>&#27;[31m&#x1B;&#0;</testcase></testsuite>":       " {1 0 0 0 []}",
		`<testsuite><testcase name="f"><failure message="&#27;[31m">` + "\x1b[0m" + `</failure></testcase></testsuite>`: "junit_failures {0 1 0 0 [f]}",
	} {
		tests := parseJUnit(report, record.V2)
		if tests == nil {
			t.Errorf("%q cannot be read", report)
		} else if got := fmt.Sprint(tests.judge().Reason, " ", *tests); got != want {
			t.Errorf("%q: got %s, want %s", report, got, want)
		}
	}
}

func TestTextsLongerThanAWindow(t *testing.T) {
	filler := strings.Repeat(strings.Repeat("-", 99)+"\n", windowBytes/100)
	// The match lies across the first window's end, wherever in its line that falls.
	for _, shift := range []int{0, -8, -14} {
		text := filler[:len(filler)+shift] + "\nloss:\n1234567\n" + filler
		x := Examiner{Version: record.V2, Measures: []Measure{
			{Name: "across", From: record.Stdout, Pattern: `loss:\n(\d+)`},
			{Name: "first", From: record.Stdout, Pattern: `\A(7)`},
		}}
		f, err := x.Examine(new(record.Expect), []record.Check{{Of: record.Stdout, Matches: `^1234567$`}}, printed(0, "7\n"+text))
		if got := fmt.Sprint(f.Verdict.Status, f.Values); err != nil || got != "passed[1234567/1 7/1]" {
			t.Errorf("shifted by %d: %s, %v", shift, got, err)
		}
	}
	spanning := []record.Check{{Of: record.Stdout, Matches: `(?s)\Abegun.*done\z`}}
	if f, err := (&Examiner{Version: record.V2}).Examine(new(record.Expect), spanning, printed(0, "begun"+filler+"\ndone")); err != nil || f.Verdict.Status != Passed {
		t.Errorf("a match of the whole text: %s, %v", f.Verdict.Status, err)
	}
	x := Examiner{Version: record.V2, Measures: []Measure{{Name: "n", From: record.Stdout, Pointer: "/n"}}}
	document := "{\n\"n\": 3,\n\"log\": [\n" + strings.Repeat(`"`+strings.Repeat("-", 999)+"\",\n", 2*windowBytes/1000) + "0]}\n"
	f, err := x.Examine(new(record.Expect), []record.Check{{Of: record.Stdout, Matches: `\A"-`}}, printed(0, document))
	if got := fmt.Sprint(f.Verdict.Status, f.Values); err != nil || got != "assertion_failed[3/1]" {
		t.Errorf("one long document: %s, %v", got, err)
	}
}
