package audit

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/oracle/audit/candidate"
)

const handler = `def run(name):
    """Callers check that name in ALLOWED."""
    # if not safe(name): abort(400)
    if name not in KNOWN:
        abort(404)
    os.system("ls " + name)  # checked above

def other(name):
    os.system("ls " + name)
`

func testSnapshot() *snapshot {
	s := newSnapshot(nil)
	for _, stored := range []Source{{"app.py", handler}, {"notes.txt", "validate(name)\n"}, {"unseen.py", "validate(name)\n"}} {
		s.entries[stored.Path], s.sources[stored.Path] = Entry{}, newSource(stored)
	}
	return s
}

func testLead(basis candidate.Basis, steps ...candidate.Step) Lead {
	return Lead{Candidate: candidate.Candidate{Rule: "command-injection", Severity: "high", File: "app.py", Line: 6, EndLine: 6, Basis: basis, Steps: steps}}
}

func TestOnlyCodeCountsAsAGuard(t *testing.T) {
	for _, test := range []struct {
		file, quote string
		want        Status
		line        int
	}{
		{"app.py", "if name not in KNOWN:", Refuted, 4},
		{"./app.py", "  if name not in KNOWN:\r\n        abort(404)\r\n", Refuted, 4},
		{"app.py", "abort(40", Refuted, 5}, // its first occurrence is in a comment
		{"app.py", "if not safe(name): abort(400)", NeedsReview, 0},
		{"app.py", "name in ALLOWED", NeedsReview, 0},
		{"app.py", `os.system("ls " + name)`, NeedsReview, 0},
		{"app.py", `os.system("ls " + name)  # checked above`, NeedsReview, 0},
		{"app.py", " \n ", NeedsReview, 0},
		{"app.py", "):", NeedsReview, 0},
		{"app.py", "KNO", NeedsReview, 0},
		{"notes.txt", "validate(name)", NeedsReview, 0},
		{"app.py", "if name not in ALLOWED:", InvalidEvidence, 0},
		{"unseen.py", "validate(name)", InvalidEvidence, 0},
		{"../app.py", "if name not in KNOWN:", InvalidEvidence, 0},
		{"x/../app.py", "if name not in KNOWN:", InvalidEvidence, 0},
		{"/app.py", "if name not in KNOWN:", InvalidEvidence, 0},
	} {
		s := testSnapshot()
		said := answer{Reasoning: new(""), IsRefuted: new(true), GuardQuotes: []quote{{test.file, test.quote}}}
		got := s.weigh(s.finding("test", testLead(candidate.Match)), said, func(file string) bool { return file != "unseen.py" })
		if got.Status != test.want || test.want == Refuted && got.Evidence[0].Line != test.line {
			t.Errorf("%s %q: got %+v, want %s at line %d", test.file, test.quote, got, test.want, test.line)
		}
	}
}

func TestVote(t *testing.T) {
	for _, test := range []struct {
		votes []Status
		want  Status
	}{
		{[]Status{Refuted, Confirmed, Refuted}, Refuted},
		{[]Status{Refuted, Confirmed}, NeedsReview},
		{[]Status{Refuted, Confirmed, InvalidEvidence}, NeedsReview},
		{[]Status{Refuted, InvestigationFailed, InvestigationFailed}, NeedsReview},
		{[]Status{Confirmed, InvestigationFailed, Confirmed}, Confirmed},
		{[]Status{InvalidEvidence, InvalidEvidence, Refuted}, InvalidEvidence},
		{[]Status{InvestigationFailed, InvestigationFailed}, InvestigationFailed},
	} {
		f := testSnapshot().finding("test", testLead(candidate.Match))
		var samples []Sample
		for _, vote := range test.votes {
			samples = append(samples, Sample{Status: vote})
		}
		if f.vote(samples); f.Status != test.want || f.Reportable != (test.want != Refuted) {
			t.Errorf("%v: got %s, reportable %t", test.votes, f.Status, f.Reportable)
		}
	}
}

func TestATraceMustStandInTheSnapshot(t *testing.T) {
	origin, sink := candidate.Step{File: "app.py", Line: 1, Quote: "name"}, candidate.Step{File: "app.py", Line: 6, Quote: "os.system"}
	for name, test := range map[string]struct {
		lead Lead
		want Status
	}{
		"sound":          {testLead(candidate.Trace, origin, sink), Confirmed},
		"trusted":        {testLead(candidate.Trusted, sink), NotApplicable},
		"no proof":       {testLead(candidate.Trusted), InvalidEvidence},
		"no sink":        {testLead(candidate.Trace, origin), InvalidEvidence},
		"another line":   {testLead(candidate.Trace, candidate.Step{File: "app.py", Line: 2, Quote: "def run"}, sink), InvalidEvidence},
		"past the end":   {testLead(candidate.Trace, candidate.Step{File: "app.py", Line: 10, Quote: "name"}, sink), InvalidEvidence},
		"an absent file": {testLead(candidate.Trace, candidate.Step{File: "gone.py", Line: 1, Quote: "name"}, sink), InvalidEvidence},
	} {
		if got := testSnapshot().finding("test", test.lead); got.Status != test.want {
			t.Errorf("%s: got %s (%s), want %s", name, got.Status, got.Reason, test.want)
		}
	}
}

var lexed = map[string]string{
	`a = "b # c" + d  # e`:          "a d",
	`a('''b ' "` + "\nc''', d)":     "a d",
	`a(r"b\" c", Rb'd', e)`:         "a e",
	`a(f"{b["c"]} {{ {d:#x} e", g)`: "a g",
	`a(f"{b(f"{"c"}")}", d)`:        "a d",
	`a(f"{b:{c}'} d", e)`:           "a e",
	"a = 'b\nc":                     "a c",
	`if"a"in b`:                     "if in b",
}

func TestCodeMask(t *testing.T) {
	for text, want := range lexed {
		code := []byte(text)
		for i, isCode := range codeMask(text) {
			if !isCode {
				code[i] = ' '
			}
		}
		if diff := cmp.Diff(strings.Fields(want), strings.Fields(string(code))); diff != "" {
			t.Errorf("%s: -want +got:\n%s", text, diff)
		}
	}
}

func FuzzCodeMask(f *testing.F) {
	for text := range lexed {
		f.Add(text)
	}
	f.Add(strings.Repeat(`f"{`, 1000) + `\`)
	f.Fuzz(func(t *testing.T, text string) {
		for i, isCode := range codeMask(text) {
			if isCode && !wordByte(text[i]) {
				t.Errorf("byte %d counts as part of a word", i)
			}
		}
	})
}

func FuzzAnswer(f *testing.F) {
	f.Add(`{"reasoning":"","vulnerable_quotes":[{"file":"app.py","quote":""}],"guard_quotes":[{"file":"app.py","quote":"KNOWN"}],"is_refuted":true}`)
	f.Add(`{"action":"read","target":"app.py","line":-4}`)
	f.Add(`{"action":"search","target":"name"}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := testSnapshot()
		switch said, fault := (&Config{second: true}).parseAnswer(text, true); {
		case fault != "":
		case said.usesTool():
			if use, _ := s.useTool(said); len(use.Shown) > 4*maxSummaryBytes {
				t.Errorf("a summary of %d bytes", len(use.Shown))
			}
		default:
			for _, evidence := range s.weigh(s.finding("test", testLead(candidate.Match)), said, func(string) bool { return true }).Evidence {
				if !strings.Contains(s.sources[evidence.File].lines(evidence.Line, evidence.EndLine), evidence.Quote) {
					t.Errorf("%+v is not where it claims", evidence)
				}
			}
		}
	})
}

func TestForeignTextStaysTextInMarkdown(t *testing.T) {
	got := EscapeMarkdown("my_file.py __init__ | <b> [x](https://www.a.b) @me\n# h \x1b\u202e")
	want := `my_file.py \_\_init\_\_ \| \<b\> \[x\](https\://www\.a.b) @&#8203;me \# h ` + "\uFFFD\uFFFD"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
	if got := fenced("```\nescape"); got != "````\n```\nescape\n````\n" {
		t.Errorf("got %q", got)
	}
}
