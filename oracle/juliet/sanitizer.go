package juliet

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

// SanitizerReport names the judge Detector.Judge in plans.
const SanitizerReport = "sanitizer-report/v1"

// Detection says how a tool tells that it has found a flaw.
type Detection struct {
	// Pattern is a regular expression on either stream, whose first group, if it
	// has one, is the report's kind. Without it the sanitizers' reports count.
	Pattern string `json:"pattern,omitzero"`
	// Exit makes any non-zero exit or signal count, with or without a report.
	Exit bool `json:"exit,omitzero"`
	// KindGroup names the groups of Pattern that together, in place of its first, give the kind.
	KindGroup string `json:"kind_group,omitzero" since:"2"`
	// Report, in place of Pattern, is where the tool writes SARIF: "stdout", "stderr", a file or a glob.
	Report string `json:"report,omitzero" since:"2"`
	// Kinds gives the groups, such as "CWE415", that each kind of report stands for. Without it, any kind stands for all.
	Kinds map[string][]string `json:"kinds,omitempty" since:"2"`
	// GaveUp lists the kinds by which the tool says that it could not analyse the subject. They report no flaw.
	GaveUp []string `json:"gave_up,omitempty" since:"2"`
}

// Detector judges runs under a tool. A run passes if the tool has nothing to say.
type Detector struct {
	Detection
	pattern *regexp.Regexp
}

// Detector compiles the detection. It refuses a pattern that silence would match.
func (d Detection) Detector() (*Detector, error) {
	if d.Pattern == "" {
		return &Detector{Detection: d}, nil
	}
	pattern, err := regexp.Compile(d.Pattern)
	if err != nil {
		return nil, err
	}
	if pattern.MatchString("") {
		return nil, fmt.Errorf("the pattern %q matches empty output, so every run would count as a detection", d.Pattern)
	}
	return &Detector{d, pattern}, nil
}

// Judge gives AssertionFailed, with the first report's kind as the reason, for a run
// that the tool reported. A crash with no report is breakage unless exits count:
// a sanitizer that could not start also exits with 1.
func (d *Detector) Judge(o *record.Observation) check.Verdict {
	v, _ := d.verdict(o)
	return v
}

func (d *Detector) verdict(o *record.Observation) (_ check.Verdict, kinds []string) {
	if v, broken := check.Breakage(o); broken {
		return v, nil
	}
	all, readable := d.reports(o)
	kinds = slices.DeleteFunc(all, func(kind string) bool { return slices.Contains(d.GaveUp, kind) })
	switch {
	case len(kinds) > 0:
		return check.Verdict{Status: check.AssertionFailed, Reason: kinds[0]}, kinds
	case o.End == record.EndSignal:
		return check.Verdict{Status: check.TestError, Reason: "signal", Broken: !d.Exit}, nil
	case *o.ExitCode != 0:
		return check.Verdict{Status: check.TestError, Reason: "exit_code", Broken: !d.Exit}, nil
	case len(all) > 0:
		return check.Verdict{Status: check.TestError, Reason: "gave_up", Broken: true}, nil
	case !readable:
		return check.Verdict{Status: check.TestError, Reason: "unreadable_report", Broken: true}, nil
	}
	return check.Verdict{Status: check.Passed}, nil
}

// A sanitizer's own failures have no colon after its name, or no level before it.
var reportHead = regexp.MustCompile(`(?:ERROR|WARNING): [A-Za-z]+Sanitizer: (.*)`)

// phrases gives the kind of the reports that do not begin with it.
var phrases = [...]struct{ start, kind string }{
	{"attempting double-free", "double_free"},
	{"attempting free on address", "bad_free"},
	{"attempting to call", "bad_allocator_call"},
	{"detected memory leaks", "memory_leak"},
	{"requested allocation size", "allocation_size_too_big"},
	{"calloc parameters overflow", "calloc_overflow"},
	{"data race", "data_race"},
	// These tell of the machine or of the sanitizer, not of the subject.
	{"allocator is out of memory", ""},
	{"out of memory", ""},
	{"specified RSS limit", ""},
	{"unexpected memory mapping", ""},
	{"memory layout is incompatible", ""},
}

// sanitizerKinds lists the kinds of the sanitizers' reports.
func sanitizerKinds(stderr string) (kinds []string) {
	for line := range strings.Lines(stderr) {
		if strings.Contains(line, ": runtime error: ") {
			kinds = append(kinds, "undefined_behavior")
			continue
		}
		if !strings.Contains(line, "Sanitizer: ") {
			continue
		}
		if head := reportHead.FindStringSubmatch(line); head != nil {
			if kind := headKind(head[1]); kind != "" {
				kinds = append(kinds, kind)
			}
		}
	}
	return kinds
}

func headKind(head string) string {
	for _, phrase := range phrases {
		if strings.HasPrefix(head, phrase.start) {
			return phrase.kind
		}
	}
	word, _, _ := strings.Cut(head, " ")
	return KindName(word)
}

// KindName makes a subject's words fit to be part of a metric's name.
func KindName(text string) string {
	const longest = 48
	var name []byte
	for i := 0; i < len(text) && len(name) < longest; i++ {
		switch b := text[i]; {
		case 'a' <= b && b <= 'z', '0' <= b && b <= '9':
			name = append(name, b)
		case 'A' <= b && b <= 'Z':
			name = append(name, b+'a'-'A')
		case len(name) == 0 || name[len(name)-1] != '_':
			name = append(name, '_')
		}
	}
	return cmp.Or(strings.Trim(string(name), "_"), "report")
}
