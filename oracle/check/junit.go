package check

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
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

// readReports sums up the reports in a source. From version 2 on that may be a glob, since some runners write one for each class.
func (x *Examiner) readReports(o *record.Observation, source string) (*Tests, error) {
	sources := []string{source}
	if x.Version >= record.V2 && strings.Contains(source, "*") {
		sources = nil
		for _, file := range o.Files {
			if record.Covers(strings.TrimPrefix(source, record.FilePrefix), file.Path) {
				sources = append(sources, record.FilePrefix+file.Path)
			}
		}
	}
	var all *Tests
	for _, source := range sources {
		report, _, err := x.whole(o, source, maxWholeBytes)
		tests := parseJUnit(report, x.Version)
		if err != nil || tests == nil {
			return nil, err
		}
		if all != nil {
			tests.Add(all)
			tests.Failing = slices.Concat(all.Failing, tests.Failing)
			tests.Failing = tests.Failing[:min(len(tests.Failing), maxNamedTests)]
		}
		all = tests
	}
	return all, nil
}

var (
	// notXML is what runners copy from a test's output into a report, and XML 1.0 forbids: colour codes, mostly.
	notXML = regexp.MustCompile(`(?i)<\?xml[^>]*\?>|[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]|&#(x0*(1?[0-9a-f]|fff[ef])|0*([12]?\d|3[01]|6553[45]));`)
)

// openElement is one whose end is still to come.
type openElement struct {
	xml.StartElement
	// faultsBefore counts the tests that had failed or had an error when it began.
	faultsBefore int64
}

// parseJUnit returns nil for anything but one whole report.
func parseJUnit(report string, version record.Version) *Tests {
	if version >= record.V2 {
		report = notXML.ReplaceAllLiteralString(strings.ToValidUTF8(report, "?"), " ")
	}
	decoder := xml.NewDecoder(strings.NewReader(report))
	// Element names are ASCII in every declared encoding; other bytes must still be UTF-8.
	decoder.CharsetReader = func(_ string, text io.Reader) (io.Reader, error) { return text, nil }
	var (
		tests    *Tests
		open     []openElement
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
					if attribute(element, "type") == "todo" {
						children = append(children, "todo")
					}
				}
			case tests == nil && isSuite(element):
				tests = new(Tests)
			default:
				return nil
			}
			open = append(open, openElement{element, tests.Failed + tests.Errors})
		case xml.Comment:
			if len(open) == 1 && version >= record.V2 {
				tests.raise(string(element))
			}
		case xml.EndElement:
			closed := open[len(open)-1]
			open = open[:len(open)-1]
			if version >= record.V2 {
				tests.close(closed, open, children)
			} else if element.Name.Local == "testcase" {
				tests.count(closed.StartElement, children)
			}
			if element.Name.Local == "testcase" {
				children = nil
			}
		}
	}
}

func isSuite(element xml.StartElement) bool {
	return element.Name.Local == "testsuites" || element.Name.Local == "testsuite"
}

// statusElements gives the child that a test case's status or result attribute stands for.
var statusElements = map[string]string{
	"notrun": "skipped", "disabled": "skipped", "suppressed": "skipped", "skipped": "skipped", "ignored": "skipped",
	"pending": "skipped", "fail": "failure", "failed": "failure", "error": "error",
}

// close counts an element as real runners mean it, which is by its attributes too.
func (t *Tests) close(element openElement, outer []openElement, children []string) {
	name := element.Name.Local
	value := func(key string) string { return attribute(element.StartElement, key) }
	switch {
	case name == "testcase" && len(element.Attr) == 1 && value("time") != "" && children == nil:
		// pytest leaves this of a test that was cut short.
	case name == "testcase" && slices.Contains(children, "todo"):
		t.Skipped++ // Node lets these fail
	case name == "testcase":
		t.count(element.StartElement, append(children, statusElements[strings.ToLower(value("status"))], statusElements[strings.ToLower(value("result"))]))
	case (name == "error" || name == "failure") && isSuite(outer[len(outer)-1].StartElement):
		t.Errors++
	case isSuite(element.StartElement):
		// A suite that could not start has no test case to carry its error.
		failures, _ := strconv.ParseUint(value("failures"), 10, 31)
		errs, _ := strconv.ParseUint(value("errors"), 10, 31)
		if t.Failed+t.Errors == element.faultsBefore {
			t.Errors += int64(failures + errs)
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

// raise reads the totals that Node leaves in comments. It writes a test that has subtests as a suite, and yet counts it.
func (t *Tests) raise(comment string) {
	name, number, _ := strings.Cut(strings.TrimSpace(comment), " ")
	total, _ := strconv.ParseUint(number, 10, 31)
	switch name {
	case "pass":
		t.Passed = max(t.Passed, int64(total))
	case "fail":
		t.Failed = max(t.Failed, int64(total))
	}
}
