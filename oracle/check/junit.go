package check

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
)

// maxNamedTests bounds the names that Tests keeps.
const maxNamedTests = 100

// Tests is what a JUnit XML report holds. Its test cases are counted one by
// one, since runners disagree on what the totals in a report include.
type Tests struct {
	Passed  int64 `json:"passed"`
	Failed  int64 `json:"failed"`
	Errors  int64 `json:"errors"`
	Skipped int64 `json:"skipped"`
	// Failing names the first tests that failed or had an error.
	Failing []string `json:"failing,omitzero"`
}

// Add adds other's counts.
func (t *Tests) Add(other *Tests) {
	t.Passed, t.Failed, t.Errors, t.Skipped = t.Passed+other.Passed, t.Failed+other.Failed, t.Errors+other.Errors, t.Skipped+other.Skipped
}

// Report sets a metric for each count, and "tests" for their sum.
func (t *Tests) Report(m record.Metrics, prefix string) {
	m[prefix+"tests"] = record.Int(t.Passed + t.Failed + t.Errors + t.Skipped)
	m[prefix+"passed"], m[prefix+"failed"] = record.Int(t.Passed), record.Int(t.Failed)
	m[prefix+"errors"], m[prefix+"skipped"] = record.Int(t.Errors), record.Int(t.Skipped)
}

// parseJUnit returns nil for anything but one whole report.
func parseJUnit(report string) *Tests {
	decoder := xml.NewDecoder(strings.NewReader(report))
	// Element names are ASCII in every declared encoding; other bytes must still be UTF-8.
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var (
		tests    *Tests
		open     []xml.StartElement
		children []string // of the test case that is open
	)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return tests
		} else if err != nil {
			return nil
		}
		switch element := token.(type) {
		case xml.StartElement:
			switch name := element.Name.Local; {
			case len(open) > 0:
				if open[len(open)-1].Name.Local == "testcase" {
					children = append(children, name)
				}
			case tests == nil && (name == "testsuites" || name == "testsuite"):
				tests = new(Tests)
			default:
				return nil
			}
			open = append(open, element)
		case xml.EndElement:
			if element.Name.Local == "testcase" {
				tests.count(open[len(open)-1], children)
				children = nil
			}
			open = open[:len(open)-1]
		}
	}
}

func (t *Tests) count(testcase xml.StartElement, children []string) {
	switch {
	case slices.Contains(children, "failure"):
		t.Failed++
	case slices.Contains(children, "error"):
		t.Errors++
	case slices.Contains(children, "skipped"):
		t.Skipped++
		return
	default:
		t.Passed++
		return
	}
	if len(t.Failing) < maxNamedTests {
		name := attribute(testcase, "classname") + "." + attribute(testcase, "name")
		t.Failing = append(t.Failing, strings.TrimPrefix(name, "."))
	}
}

func attribute(element xml.StartElement, name string) string {
	for _, attr := range element.Attr {
		if attr.Name.Local == name {
			return attr.Value
		}
	}
	return ""
}

// judge gives a report's verdict. A suite that ran no test has shown nothing.
func (t *Tests) judge() Verdict {
	switch {
	case t == nil:
		return Verdict{TestError, "junit_report", true}
	case t.Failed > 0:
		return Verdict{Status: AssertionFailed, Reason: "junit_failures"}
	case t.Errors > 0:
		return Verdict{Status: TestError, Reason: "junit_errors"}
	case t.Passed == 0:
		return Verdict{TestError, "junit_no_tests", true}
	}
	return Verdict{Status: Passed}
}
