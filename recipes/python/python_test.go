//go:build cgo

package python_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/rogpeppe/go-internal/txtar"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python"
)

// A sample is an archive of Python files. Each line that must give a candidate ends in a
// comment such as "# trace: sql-injection", and no other line may give one. Files named
// *.toml are the operator's rules, and a file named routes is the expected surface.
type sample struct {
	files  []python.File
	opts   python.Options
	want   []string
	routes string
}

var expectation = regexp.MustCompile(`# (trace|match|suspicion|trusted): ([a-z-]+)`)

func samplePaths(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	return paths
}

func readSample(t testing.TB, path string) sample {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var s sample
	s.opts.TrustEnvironment = bytes.Contains(archive.Comment, []byte("--trust-environment"))
	for _, file := range archive.Files {
		switch {
		case file.Name == "routes":
			s.routes = string(file.Data)
		case strings.HasSuffix(file.Name, ".toml"):
			s.opts.Rules = append(s.opts.Rules, python.File{Path: file.Name, Data: file.Data})
		default:
			s.files = append(s.files, python.File{Path: file.Name, Data: file.Data})
			for i, line := range strings.Split(string(file.Data), "\n") {
				for _, m := range expectation.FindAllStringSubmatch(line, -1) {
					s.want = append(s.want, fmt.Sprintf("%s:%d %s %s", file.Name, i+1, m[1], m[2]))
				}
			}
		}
	}
	return s
}

// analyze also checks what the judge will: that every quote stands where it is said to.
func analyze(t testing.TB, files []python.File, opts python.Options) *candidate.Proposal {
	t.Helper()
	proposal, err := python.Analyze(t.Context(), files, opts)
	if err != nil {
		t.Fatal(err)
	}
	if skipped := fmt.Sprint(proposal.Skipped); strings.Contains(skipped, "internal error") {
		t.Error(skipped)
	}
	lines := map[string][]string{}
	for _, file := range files {
		lines[file.Path] = strings.Split(string(file.Data), "\n")
	}
	checkSteps := func(steps []candidate.Step) {
		for _, s := range steps {
			if s.Line < 1 || s.Line > len(lines[s.File]) || s.Quote == "" || len(s.Quote) > 204 || !utf8.ValidString(s.Quote+s.Note) ||
				!strings.Contains(lines[s.File][s.Line-1], s.Quote) {
				t.Errorf("step %+v is not in its file", s)
			}
		}
	}
	for _, c := range proposal.Candidates {
		checkSteps(c.Steps)
		if c.Line < 1 || c.EndLine < c.Line || c.EndLine > len(lines[c.File]) {
			t.Errorf("%+v is outside its file", c)
		}
		if c.Basis != candidate.Trace && c.Basis != candidate.Trusted {
			continue
		}
		if len(c.Steps) < 2 {
			t.Fatalf("%+v has no trace", c)
		}
		// The finding at a helper's caller has one more step, inside the helper.
		if !slices.ContainsFunc(c.Steps[len(c.Steps)-2:], func(s candidate.Step) bool { return s.File == c.File && c.Line <= s.Line && s.Line <= c.EndLine }) {
			t.Errorf("%+v does not end at its sink", c)
		}
	}
	for _, route := range proposal.Routes {
		checkSteps(route.Guards)
	}
	return proposal
}

func findings(p *candidate.Proposal) []string {
	var found []string
	for _, c := range p.Candidates {
		found = append(found, fmt.Sprintf("%s:%d %s %s", c.File, c.Line, c.Basis, c.Rule))
	}
	return found
}

func surface(p *candidate.Proposal) string {
	var lines []string
	for _, r := range p.Routes {
		line := fmt.Sprintf("%s %s %s %s", r.Framework, strings.Join(r.Methods, ","), r.Path, r.Handler)
		if r.Debug {
			line += " debug"
		}
		if r.Privileged {
			line += " privileged"
		}
		for _, guard := range r.Guards {
			line += " [" + guard.Note + "]"
		}
		lines = append(lines, line+"\n")
	}
	return strings.Join(lines, "")
}

func TestSamples(t *testing.T) {
	for _, path := range samplePaths(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			s := readSample(t, path)
			proposal := analyze(t, s.files, s.opts)
			got := findings(proposal)
			for _, want := range s.want {
				if !slices.Contains(got, want) {
					t.Errorf("missed %s", want)
				}
			}
			for _, found := range got {
				if !slices.Contains(s.want, found) {
					t.Errorf("unexpected %s", found)
				}
			}
			if len(proposal.Skipped) > 0 {
				t.Errorf("skipped %v", proposal.Skipped)
			}
			if diff := cmp.Diff(strings.Split(s.routes, "\n"), strings.Split(surface(proposal), "\n")); s.routes != "" && diff != "" {
				t.Errorf("routes (-want +got):\n%s", diff)
			}

			slices.Reverse(s.files)
			s.opts.Jobs = 7
			if diff := cmp.Diff(proposal, analyze(t, s.files, s.opts)); diff != "" {
				t.Errorf("the order of files or Jobs changed the result:\n%s", diff)
			}
		})
	}
}

func source(text string) []python.File { return []python.File{{Path: "app.py", Data: []byte(text)}} }

// The second call is answered from a summary of the first, and must still show its own source.
func TestTraceThroughSummary(t *testing.T) {
	proposal := analyze(t, append(source(`from flask import request
import os, helpers
def first():
    print(helpers.wrap(request.args["a"]))
def second():
    host = request.args["b"]
    os.system(helpers.wrap(host))
`), python.File{Path: "helpers.py", Data: []byte("def wrap(text):\n    return 'ping ' + text\n")}), python.Options{})
	want := []candidate.Step{
		{File: "app.py", Line: 6, Quote: `host = request.args["b"]`, Note: "reads a request parameter"},
		{File: "app.py", Line: 7, Quote: "os.system(helpers.wrap(host))", Note: "is passed to wrap"},
		{File: "helpers.py", Line: 2, Quote: "return 'ping ' + text", Note: "is returned by wrap"},
		{File: "app.py", Line: 7, Quote: "os.system(helpers.wrap(host))", Note: "reaches system"},
	}
	if len(proposal.Candidates) != 1 || proposal.Candidates[0].CWE != 78 {
		t.Fatalf("got %+v", proposal.Candidates)
	}
	if diff := cmp.Diff(want, proposal.Candidates[0].Steps); diff != "" {
		t.Error(diff)
	}
}

func TestAwkwardFiles(t *testing.T) {
	const fault = "eval(input())"
	nest := func(depth int, header string) string {
		var text strings.Builder
		for i := range depth {
			text.WriteString(strings.Repeat(" ", i) + header + "\n")
		}
		return text.String() + strings.Repeat(" ", depth)
	}
	var doubling strings.Builder
	for i := range 40 {
		fmt.Fprintf(&doubling, "def f%d(x):\n    return f%d(x + 'a') + f%d('b' + x)\n", i, i+1, i+1)
	}
	for _, test := range []struct {
		name, text string
		line       int // of the finding, or 0
		skip       string
	}{
		{"empty", "", 0, ""},
		{"byte order mark", "\ufeff" + fault, 1, ""},
		{"CRLF", "x = 1\r\n" + fault + "\r\n", 2, ""},
		{"CR only", "# note\rx = 1\r" + fault + "\r", 1, ""},
		{"Latin-1", "# coding: latin-1\nx = 'caf\xe9'; " + fault + " # \xe9\n", 2, ""},
		{"full-width name", "ｅｖａｌ(input())", 1, ""},
		{"long line", "x = '" + strings.Repeat("é", 5000) + "'; " + fault, 1, ""},
		{"Python 2", "print 'hello'\ncode = raw_input()\nexec code\n", 3, ""},
		{"Python 3.12", "type T = int\ndef f[A](a: A):\n    eval(f'{input('> ')}')\n", 3, ""},
		{"Python 3.13", "class A[T = int, *U = *tuple[int]]:\n    async def f[V = str](self):\n        " + fault, 3, ""},
		{"several exceptions", "try:\n    pass\nexcept A, B.C, D:\n    a = 1, 2\nexcept* E, F,:\n    " + fault, 6, ""},
		{"template string", "x = t'{a!r:>{w}}' Rt\"\"\"\n{" + fault + "}\"\"\"", 2, ""},
		{"dedent in brackets", "def f():\n    if x:\n        y = (a. # why\n  b +\nc)\n        " + fault, 6, ""},
		{"format specification", "x = f'{a:=^{w}}{b=:\\x20>3}{\nc # why\n}'\n" + fault, 4, ""},
		{"syntax error", fault + "\ndef broken(:\n", 1, "syntax error at line 2"},
		{"UTF-16", "\xff\xfee\x00v\x00", 0, "NUL bytes"},
		{"UTF-7", "# coding: utf-7\n# +AAo-" + fault, 0, "encoding utf-7"},
		{"too large", strings.Repeat("x = 1\n", 1<<20), 0, "larger than 4 MiB"},
		{"too deep", strings.Repeat("(", 20000) + "1" + strings.Repeat(")", 20000), 0, "levels deep"},
		{"long sum", "eval(input()" + strings.Repeat(" + 'a'", 2000) + ")", 1, ""},
		{"nested loops", nest(60, "for x in y:") + fault, 61, ""},
		{"nested while", nest(60, "while x:") + fault, 61, ""},
		{"doubling calls", doubling.String() + "def f40(x):\n    return x\neval(f0(input()))", 83, ""},
		{"recursion", "def f(x):\n    return f(x) if x else x\ndef g(x):\n    return g(x[1:]) + x\neval(g(input()))", 5, ""},
		{"growing list", "a = [input()]\n" + strings.Repeat("a = [a, a]\n", 200) + "eval(str(a))", 202, ""},
		{"endless comments", "def f():\n    x = 1\n" + strings.Repeat("    # "+strings.Repeat("c", 200)+"\n", 5000) + "    y = 2\n", 0, "far more work"},
	} {
		t.Run(test.name, func(t *testing.T) {
			proposal := analyze(t, source(test.text), python.Options{})
			var want []string
			if test.line > 0 {
				want = []string{fmt.Sprintf("app.py:%d trace code-injection", test.line)}
			}
			if got := findings(proposal); !slices.Equal(got, want) {
				t.Errorf("got %v, want %v", got, want)
			}
			if got := fmt.Sprint(proposal.Skipped); (test.skip == "") != (got == "[]") || !strings.Contains(got, test.skip) {
				t.Errorf("skipped %s, want %q", got, test.skip)
			}
		})
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := python.Analyze(ctx, source("x = 1"), python.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func FuzzAnalyze(f *testing.F) {
	for _, path := range samplePaths(f) {
		for _, file := range readSample(f, path).files {
			f.Add(file.Data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		analyze(t, source(string(data)), python.Options{})
		page := python.File{Path: "page.html", Data: data}
		analyze(t, append(source("import flask\nflask.render_template('page.html', **flask.request.args)"), page), python.Options{})
	})
}

func owasp(t testing.TB) (files []python.File, labels []byte) {
	t.Helper()
	dir := os.Getenv("OWASP_PYTHON_DIR")
	if dir == "" {
		t.Skip("OWASP_PYTHON_DIR is not set")
	}
	paths, _ := filepath.Glob(filepath.Join(dir, "*", "*.py"))
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, python.File{Path: filepath.Base(filepath.Dir(path)) + "/" + filepath.Base(path), Data: data})
	}
	labels, err := os.ReadFile(filepath.Join(dir, "expectedresults-0.1.csv"))
	if err != nil {
		t.Fatal(err)
	}
	return files, labels
}

func TestOWASPScore(t *testing.T) {
	files, labels := owasp(t)
	flagged := map[string]bool{}
	for _, c := range analyze(t, files, python.Options{}).Candidates {
		if c.Basis == candidate.Trace || c.Basis == candidate.Match {
			flagged[fmt.Sprint(strings.TrimSuffix(filepath.Base(c.File), ".py"), ",", c.CWE)] = true
		}
	}
	type group struct{ category, real string }
	cases, hits := map[group]float64{}, map[group]float64{}
	var categories []string
	for line := range strings.Lines(string(labels)) {
		if row := strings.Split(strings.TrimSpace(line), ","); len(row) == 4 && line[0] != '#' {
			categories = append(categories, row[1])
			if cases[group{row[1], row[2]}]++; flagged[row[0]+","+row[3]] {
				hits[group{row[1], row[2]}]++
			}
		}
	}
	slices.Sort(categories)
	categories = slices.Compact(categories)
	var mean float64
	for _, category := range categories {
		yes, no := group{category, "true"}, group{category, "false"}
		score := 100 * (hits[yes]/cases[yes] - hits[no]/cases[no])
		t.Logf("%-16s found %v of %v, false %v of %v: %.1f", category, hits[yes], cases[yes], hits[no], cases[no], score)
		mean += score / float64(len(categories))
	}
	if t.Logf("score %.1f", mean); mean < 95 {
		t.Error("the score is below 95")
	}
}

func BenchmarkOWASP(b *testing.B) {
	files, _ := owasp(b)
	for _, copies := range []int{1, 10} {
		var all []python.File
		for i := range copies {
			for _, file := range files {
				all = append(all, python.File{Path: fmt.Sprintf("copy%d/%s", i, file.Path), Data: file.Data})
			}
		}
		b.Run(fmt.Sprint(copies, "x"), func(b *testing.B) {
			for b.Loop() {
				if _, err := python.Analyze(b.Context(), all, python.Options{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
