package eval

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/recipes/audit/internal/judge"
)

const table = "# name, category, real, cwe\r\nA,sqli,true,89\r\nB,sqli,TRUE,89\r\nC,sqli,false,89\r\nD,sqli,false,89\r\nE,sqli,false,89\r\n,,,\r\nF,xss,true,79\r\nG,xss,false,79\r\n"

func finding(file string, cwe int, status judge.Status) *judge.Finding {
	return &judge.Finding{File: file, Line: 3, EndLine: 4, CWE: cwe, Status: status, Reportable: status == judge.Confirmed}
}

func TestALabelTableIsScoredByCategory(t *testing.T) {
	truth, err := ParseTable([]byte(table))
	if err != nil {
		t.Fatal(err)
	}
	got := truth.Evaluate(&judge.Result{Status: judge.Complete, Findings: []*judge.Finding{
		finding("t/A.py", 89, judge.Confirmed), finding("t/A.py", 89, judge.Refuted), finding("t/B.py", 89, judge.Refuted),
		finding("t/C.py", 89, judge.Confirmed), finding("t/D.py", 89, judge.Refuted), finding("t/E.py", 89, judge.NotApplicable),
		finding("t/F.py", 79, judge.Confirmed), finding("t/G.py", 80, judge.Confirmed),
	}})
	want := &Evaluation{
		AuditStatus: judge.Complete, Score: "58.3",
		Categories: []Category{{"sqli", 1, 1, 1, 2, "16.7"}, {"xss", 1, 0, 0, 1, "100"}},
		ByCode:     Dismissals{FalseRemoved: 1}, ByModel: Dismissals{FalseRemoved: 1, TrueWronglyDismissed: 1},
		Missed:      []Label{{"B", 0, 89, "sqli", true}},
		FalseAlarms: []Label{{"C", 0, 89, "sqli", false}},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestAnExpectedFileMatchesOnlyACompleteAndExactResult(t *testing.T) {
	truth, err := ParseExpected([]byte("[[fault]]\nfile = './a.py'\nline = 4\ncwe = 89\n"))
	if err != nil {
		t.Fatal(err)
	}
	fault := finding("a.py", 89, judge.Confirmed)
	for i, result := range []*judge.Result{
		{Status: judge.Complete, Findings: []*judge.Finding{fault}},
		{Status: judge.Partial, Findings: []*judge.Finding{fault}},
		{Status: judge.Complete, Findings: []*judge.Finding{fault, finding("b.py", 89, judge.Confirmed)}},
		{Status: judge.Complete},
	} {
		if got := truth.Evaluate(result); got.Matches != (i == 0) {
			t.Errorf("result %d: %+v", i, got)
		}
	}
}

func TestBadTruthIsRefusedWithItsCause(t *testing.T) {
	for _, test := range []struct {
		parse      func([]byte) (*Truth, error)
		text, want string
	}{
		{ParseTable, "A,sqli,true,89\nB;sqli;true;89\n", "line 2"},
		{ParseTable, "A,sqli,true,89\nA,sqli,false,89\n", "twice"},
		{ParseTable, "A,sqli,true,89\nB,SQLI,false,89\n", "spell it one way"},
		{ParseTable, "# only a heading\n", "no label"},
		{ParseExpected, "[[fault]]\nfile = 'a.py'\ncew = 89\n", "line 3"},
		{ParseExpected, "[[safe]]\nfile = 'a.py'\n", "needs a file, a cwe"},
	} {
		if _, err := test.parse([]byte(test.text)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func FuzzParseTable(f *testing.F) {
	f.Add([]byte(table))
	f.Fuzz(func(t *testing.T, data []byte) {
		if truth, err := ParseTable(data); err == nil && truth.Evaluate(&judge.Result{}).Score != "0" {
			t.Error("an empty result has a score")
		}
	})
}
