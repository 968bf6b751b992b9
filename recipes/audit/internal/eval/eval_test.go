package eval

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	judge "github.com/custody/custody/oracle/audit"
)

const table = "# name, category, real, cwe\r\nA,sqli,true,89\r\nB,sqli,TRUE,89\r\nC,sqli,false,89\r\nD,sqli,false,89\r\nE,sqli,false,89\r\n,,,\r\nF,xss,true,79\r\nG,xss,false,79\r\n"

func finding(file string, cwe int, status judge.Status) *judge.Finding {
	return &judge.Finding{File: file, Line: 3, EndLine: 4, CWE: cwe, Status: status, Reportable: status == judge.Confirmed}
}

func read(t *testing.T, name, text string) (*Truth, error) {
	t.Helper()
	name = filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
	return ReadTruth(name)
}

func TestALabelTableAsPeopleSaveIt(t *testing.T) {
	want := []Label{{"A", 0, 89, "sqli", true}, {"B", 0, 89, "sqli", false}}
	for name, text := range map[string]string{
		"semicolons.csv": "\ufeff# name; category; real; cwe\r\nA;sqli;TRUE;89\r\n;;;\r\nB;sqli;FALSE;89\r\n",
		"tabs.tsv":       "A\tsqli\ttrue\t89\nB\tsqli\tfalse\t89",
		"comment.csv":    "# name, \"category\", real, cwe\nA;sqli;true;89\nB;sqli;false;89\n",
		"quoted.txt":     "\"# name, category\"\t\t\t\nA\tsqli\ttrue\t89\nB\tsqli\tfalse\t89\n",
		"numbers.csv":    "A,sqli,1,CWE-89\nB,sqli,0,89.0\n",
		"sep.csv":        "sep=;\nA;sqli;true;89\nB;sqli;false;89\n",
		"heading.CSV":    "name, category, real, CWE\nA, sqli, true, 89\nB, sqli, false, 89\n",
	} {
		if truth, err := read(t, name, text); err != nil {
			t.Error(err)
		} else if diff := cmp.Diff(want, truth.Labels); diff != "" {
			t.Errorf("%s: -want +got:\n%s", name, diff)
		}
	}
}

func TestRealVulnLabelsAreScoredByF2(t *testing.T) {
	label := func(vulnerable bool, class, file string, from, to int, cwes string) string {
		return fmt.Sprintf(`{"is_vulnerable":%t,"vulnerability_class":%q,"file":%q,"location":{"start_line":%d,"end_line":%d},"acceptable_cwes":[%s],"other":1}`, vulnerable, class, file, from, to, cwes)
	}
	truth, err := read(t, "labels.JSON", "\ufeff"+`{"findings":[`+strings.Join([]string{
		label(true, "xss", "./a.py", 13, 13, `"CWE-79","CWE-80"`), label(true, "xss", "a.py", 1, 1, `"CWE-79"`), // the first must leave line 3 to the second
		label(true, "sql", "b.py", 14, 20, `"CWE-89"`), label(true, "sql", `c\d.py`, 3, 3, `"CWE-89"`), label(true, "ssrf", "e.py", 3, 3, `"CWE-918"`),
		label(false, "sql", "f.py", 3, 3, `"CWE-89"`),
	}, ",")+`]}`)
	if err != nil {
		t.Fatal(err)
	}
	far := finding("a.py", 80, judge.Confirmed)
	far.Line = 23
	e := truth.Evaluate(&judge.Result{Status: judge.Complete, Findings: []*judge.Finding{
		finding("a.py", 79, judge.Confirmed), far, finding("b.py", 89, judge.Confirmed), finding("c/d.py", 89, judge.Confirmed), finding("c/d.py", 89, judge.Confirmed),
		finding("e.py", 918, judge.Refuted), finding("f.py", 89, judge.NotApplicable),
	}})
	want := []any{
		&Retrieval{F2: "60", Precision: "0.6", Recall: "0.6", Matched: 3, TrueLabels: 5, Reportable: 5},
		[]Category{{Name: "sql", TruePositives: 1, FalseNegatives: 1, Score: "50"}, {Name: "ssrf", FalseNegatives: 1, Score: "0"}, {Name: "xss", TruePositives: 2, Score: "100"}},
		Dismissals{FalseRemoved: 1}, Dismissals{TrueWronglyDismissed: 1}, 2,
	}
	if diff := cmp.Diff(want, []any{e.Retrieval, e.Categories, e.ByCode, e.ByModel, len(e.FalseAlarms)}); diff != "" {
		t.Error(diff)
	}
	for text, want := range map[string]string{
		`{"findings":[{"file":"a.py"}]}`: "label 1", `[]`: "not labels", `{"findings":[]}`: "no label",
		`{"findings":[` + label(true, "x", "a.py", 1, 1, `"XSS"`) + `]}`: `"XSS"`, `{"findings":[` + label(false, "x", "a.py", 1, 1, `"CWE-1"`) + `]}`: "",
	} {
		if _, err := read(t, "t.json", text); (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestALabelTableIsScoredByCategory(t *testing.T) {
	truth, err := read(t, "t.csv", table)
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
	truth, err := read(t, "t.toml", "[[fault]]\nfile = './a.py'\nline = 4\ncwe = 89\n")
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
	for _, test := range []struct{ name, text, want string }{
		{"t.csv", "A,sqli,true,89\nB;sqli;true;89\n", "t.csv:2"},
		{"t.csv", "A,sqli,true,89\nA,sqli,false,89\n", "twice"},
		{"t.csv", "A,sqli,true,89\nB,SQLI,false,89\n", "spell it one way"},
		{"t.csv", "A,sqli,ture,89\nB,sqli,true,89\n", "t.csv:1"},
		{"t.csv", "# only a heading\n", "no label"},
		{"t.toml", "[[fault]]\nfile = 'a.py'\ncew = 89\n", "t.toml:3"},
		{"t.toml", "[[safe]]\nfile = 'a.py'\n", "t.toml:1: the table needs a file, a cwe"},
	} {
		if _, err := read(t, test.name, test.text); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q: got %v, want %q", test.text, err, test.want)
		}
	}
}

func FuzzLabelTable(f *testing.F) {
	f.Add([]byte(table))
	f.Fuzz(func(t *testing.T, data []byte) {
		if truth, err := read(t, "t.csv", string(data)); err == nil && truth.Evaluate(&judge.Result{}).Score != "0" {
			t.Error("an empty result has a score")
		}
	})
}
