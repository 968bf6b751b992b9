package command

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/userfile"
)

const (
	head    = "name = 'r'\nkind = 'command'\ninputs.d.path = 'd'\n"
	oneRole = "\n[[role]]\nname = 'a'\nrun = ['/scratch/a']\n"
)

// plan plans a recipe beside the table t.csv and the input d, which holds x.in.
func plan(t *testing.T, recipe, table string) (*capture.Draft, error) {
	t.Helper()
	dir, cache := t.TempDir(), t.TempDir()
	if err := os.Mkdir(filepath.Join(dir, "d"), 0o755); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"t.csv": table, "d/x.in": "x"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	draft := capture.NewDraft(cache)
	t.Cleanup(func() { _ = draft.Close() })
	return draft, Plan(t.Context(), &planner.Planner{Draft: draft, Dir: dir, Cache: cache, File: userfile.TOML{Name: "r.toml", Text: []byte(head + recipe)}})
}

func TestMistakesAreNamed(t *testing.T) {
	for _, c := range [][3]string{
		{"table = 't.csv'", "name,stdotu\na,1", `t.csv:2: nothing uses "stdotu"`},
		{"table = 't.csv'", "name\na\nb\na", `t.csv:4: a second case is named "a"`},
		{"table = 't.csv'\nargs = ['{nane}']", "name\na", `{nane} has no value: there are only "name"`},
		{"table = 't.csv'", "args\n-m 'two words'", "JSON list of strings"},
		{"table = 't.csv'", "exit\n256", "from 0 to 255"},
		{"table = 't.csv'\nexpect.tolerance.absolute = 1", "name;stdout\na;1,5", "would read as two numbers"},
		{"table = 't.csv'\nexpect.tolerance.absolute = 1", "name;stdout\na;1,234.5", "would read as two numbers"},
		{"table = 't.csv'", "name", "gives no case"},
		{"table = 'd'", "", "not a regular file"},
		{"glob = 'd/*.txt'", "", "gives no case"},
		{"glob = 'e/*'", "", `"e" is not among the recipe's [inputs]`},
		{"glob = 'd/*'\nexpect.stdout_file = '{dir}/{stem}.out'", "", `/inputs/d/x.in: input d has no regular file "x.out"`},
		{"matrix.n = [1]", "", `nothing uses "n"`},
		{"matrix.n = []", "", `gives "n" no value`},
		{"name = 'c'\nstdin = 'x'\nstdin_file = 'd/x.in'", "", "not both"},
		{"name = 'c'\noutputs = ['../x']", "", "inside the folder"},
		{"name = 'c'\nexpect.stdout_matches = '(?=x)'", "", "RE2"},
		{"name = 'c'\nexpect.tolerance.relative = 0.1", "", "needs an expected stdout"},
		{"name = 'c'\nexpect = { stdout = '1', tolerance.absolute = nan }", "", "not a number"},
		{"name = 'c'\nexpect.metrics.m.min = 1", "", "no [[metric]] declares"},
		{"name = 'c'\n[[metric]]\nname = 'passed'\njson = 'a'", "", "is taken"},
		{"name = 'c'\n[record]\nversions.cc = ['gcc --version']", "", "each word by itself"},
		{"name = 'c'\n[record]\npackages = ['npm']", "", "choose from apk, dpkg, python, rpm"},
	} {
		_, err := plan(t, oneRole+"[[case]]\n"+c[0], c[1])
		if err == nil || !strings.HasPrefix(err.Error(), "r.toml:") || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s: got %v, want %s", c[0], err, c[2])
		}
	}
}

func TestAnIgnoredColumnFillsNoKey(t *testing.T) {
	if _, err := plan(t, oneRole+"[[case]]\ntable = 't.csv'\nignore = ['name', 'Exit', 'env']\nargs = ['{name}']", "name,exit,env\na,north,lab\na,south,field"); err != nil {
		t.Error(err)
	}
}

// turns lists the units of a plan in the order that they run, each with its runs of a case.
func turns(t *testing.T, recipe string) (order string) {
	draft, err := plan(t, recipe+"[[case]]\nname = 'c'", "")
	if err != nil {
		t.Fatal(err)
	}
	open, err := capture.Plan(t.Context(), draft, judge.Workflow, capture.Options{Ledger: ledger.At(t.TempDir())})
	if err == nil {
		_, err = replay.Verify(open.Trial, judge.Workflow, replay.Reader{Effect: func(e replay.Effect) {
			each := e.Request.(*replay.Work).Each
			order += fmt.Sprint(each[0].Role, len(each), " ")
		}})
	}
	if err != nil {
		t.Fatal(err)
	}
	return order
}

func TestTimedRolesTakeTurns(t *testing.T) {
	const two = oneRole + "[[role]]\nname = 'b'\nrun = ['/scratch/a']\n"
	for recipe, want := range map[string]string{
		"repetitions = 3" + two:                                               "a3 b3 ",
		"timing = true" + oneRole:                                             "a11 ",
		"timing = true\nrepetitions = 3\nwarmup = 2" + two:                    "a3 b3 b1 a1 a1 b1 ",
		"timing = true\nrepetitions = 9" + two + "build = [['/scratch/b']]\n": "a4 b4 b3 a3 a3 b3 b3 a3 ",
	} {
		if got := turns(t, recipe); got != want {
			t.Errorf("%s: got %q, want %q", recipe, got, want)
		}
	}
}

func TestPlaceholders(t *testing.T) {
	for text, want := range map[string]string{
		"{a}{A}-{two words}":  "{b}.{b}.-2",
		`{"k": {"n": {b}}} }`: `{"k": {"n": 2}} }`,
		`\d{3} ${{HOME}} {`:   `\d{3} ${HOME} {`,
	} {
		v := &values{variables: []variable{{name: "a", text: "{b}."}, {name: "b", text: "2"}, {name: "two words", text: "2"}}}
		if got := v.fill(text); got != want || v.err != nil {
			t.Errorf("%s: got %s, %v", text, got, v.err)
		}
		if whole, part := v.fillPattern("{a}"), v.fillPattern("^{a}"); whole != "{b}." || part != `^\{b\}\.` {
			t.Errorf("as patterns: %s and %s", whole, part)
		}
	}
}

func FuzzPlaceholders(f *testing.F) {
	f.Add("{a} {{a}} {1} }{")
	f.Fuzz(func(t *testing.T, text string) {
		// A value that spells its own placeholder changes nothing, except for doubled braces.
		v := &values{variables: []variable{{name: "a", text: "{a}"}}}
		if got := v.fill(text); got != text && !strings.Contains(text, "{{") && !strings.Contains(text, "{A}") {
			t.Errorf("%q became %q", text, got)
		}
	})
}
