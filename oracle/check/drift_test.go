package check

import (
	"strings"
	"testing"
	"unicode"

	"github.com/custody/custody/oracle/record"
)

// Released judges rest on Go's XML reader, its regular expressions and its Unicode
// tables. A failure here means that a newer Go would change old receipts.

func TestXMLEdgeCasesDoNotDrift(t *testing.T) {
	const unreadable = -1
	for report, want := range map[string]int64{
		`<?xml version="1.0" encoding="ISO-8859-1"?><testsuite><testcase/></testsuite>`: 1,
		`<?xml version="1.1"?><testsuite><testcase/></testsuite>`:                       unreadable,
		"\ufeff<testsuite><testcase/></testsuite>":                                      1,
		`<!DOCTYPE a [<!ENTITY e "x">]><testsuite><testcase/></testsuite>`:              1,
		`<!DOCTYPE a [<!ENTITY e "x">]><testsuite><testcase name="&e;"/></testsuite>`:   unreadable,
		`<j:testsuite><j:testcase/></j:testsuite>`:                                      1,
		`<testsuite><testcase name="a" name="b"/></testsuite>`:                          1,
		`<testsuite><testcase name=a/></testsuite>`:                                     unreadable,
		`<testsuite><testcase>&#27;</testcase></testsuite>`:                             unreadable,
		`<testsuite><testcase>&#xD800;</testcase></testsuite>`:                          1,
		`<testsuite><testcase>&nbsp;</testcase></testsuite>`:                            unreadable,
		"<testsuite><testcase>\xff</testcase></testsuite>":                              unreadable,
		"<testsuite><!-- \x01 --><testcase/></testsuite>":                               1,
		`<testsuite><!-- a -- b --><testcase/></testsuite>`:                             unreadable,
		`<testsuite><testcase>]]></testcase></testsuite>`:                               unreadable,
		`<testsuite><testcase><![CDATA[<failure/>]]></testcase></testsuite>`:            1,
		`before<testsuite><testcase/></testsuite>after`:                                 1,
		`<testsuite><testcase/></testsuite><?xml version="1.0"?>`:                       1,
	} {
		got := int64(unreadable)
		if tests := parseJUnit(report, record.V1); tests != nil {
			got = tests.Passed
		}
		if got != want {
			t.Errorf("%q: %d tests passed, want %d", report, got, want)
		}
	}
}

func TestPatternEdgeCasesDoNotDrift(t *testing.T) {
	for _, c := range []struct{ pattern, text, want string }{
		{`a|ab`, "ab", "a"},
		{`a.$`, "a\r\n", "a\r"},
		{`^b`, "a\rb", ""},
		{`\d+`, "٣3", "3"},
		{`\w+\b`, "aé", "a"},
		{`\s+`, "\v\u00a0 ", " "},
		{`(?i)k+`, "\u212aK", "\u212aK"},
		{`(?i)ß`, "ssẞ", "ẞ"},
		{`\x{fffd}`, "\xff", "\xff"},
		{`a{,2}`, "aa{,2}", "a{,2}"},
		{`(?<n>a)\Q.\E`, "a.", "a."},
	} {
		pattern, err := Pattern(c.pattern)
		if err != nil {
			t.Fatal(err)
		}
		if got := pattern.FindString(c.text); got != c.want {
			t.Errorf("%s in %q: got %q, want %q", c.pattern, c.text, got, c.want)
		}
	}
	for _, refused := range []string{`a{1001}`, `(?=a)`, `\1`, `a**`, `\Z`, `\C`} {
		if _, err := Pattern(refused); err == nil {
			t.Errorf("%s compiles", refused)
		}
	}
}

// Classes such as \pL, case folding and %q all follow these tables.
func TestUnicodeTablesDoNotDrift(t *testing.T) {
	if unicode.Version != "15.0.0" {
		t.Errorf("Go now has Unicode %s; released judges need the tables of 15.0.0", unicode.Version)
	}
	if got := strings.Fields("a\u0085b\u180ec\u200bd\u3000e"); len(got) != 3 {
		t.Errorf("the words are %q", got)
	}
}
