package planner

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/transports/userfile"
)

// project has the input src, beside the installation tool, which is an input only if mounted.
func project(t *testing.T, mounted bool) (*Planner, *Common) {
	t.Helper()
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("PATH", dir+"/tool/bin")
	for name, text := range map[string]string{
		"src/job.sh": "#!/usr/bin/env bash\nset -e\n. ./lib.sh\nprepare | sort\n./job.sh", "src/lib.sh": "prepare() { cut -f1; }",
		"src/venv/pyvenv.cfg": "home = " + dir + "/tool/bin\n", "src/venv/bin/pytest": "#!" + dir + "/tool/bin/python\n",
		"tool/bin/python": "\x7fELF", "src/windows.sh": "#!/bin/sh\r\ntrue\r\n",
	} {
		path := filepath.Join(dir, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		check(t, os.WriteFile(path, []byte(text), 0o755))
	}
	check(t, os.Symlink(dir+"/tool/bin/python", dir+"/src/venv/bin/python"))
	check(t, os.Symlink(dir+"/tool/bin/python", dir+"/src/linked"))
	check(t, os.Symlink("/usr/bin/sort", dir+"/src/order"))
	c := &Common{Inputs: map[string]Input{"src": {Path: "src"}}}
	if mounted {
		c.Inputs["tool"] = Input{Path: "tool", Mount: "same"}
	}
	cache := t.TempDir()
	p := &Planner{Draft: capture.NewDraft(cache), Dir: dir, Cache: cache, File: userfile.TOML{Name: "r.toml"}, Worked: map[string]bool{"src": true}}
	t.Cleanup(func() { _ = p.Draft.Close() })
	_, err := p.AddInputs(t.Context(), c)
	check(t, err)
	return p, c
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// programsOf spells the programs of a command whose words are separated by bars, and then its refusal or warnings.
func programsOf(p *Planner, c *Common, line string) string {
	p.Warnings, p.programWarnings = nil, nil
	argv := strings.Split(strings.ReplaceAll(line, "DIR", p.Dir), "¦")
	programs, err := p.HostPrograms(c, Command{Argv: argv, Dir: "/scratch/src", Env: map[string]string{"FILTER": "uniq -c"}})
	got := strings.Join(programs, " ")
	if err != nil {
		got += "refused: " + err.Error()
	}
	for _, warning := range p.Warnings {
		got += "; " + warning
	}
	return strings.ReplaceAll(got, p.Dir, "DIR")
}

func TestEveryProgramThatACommandNamesIsFound(t *testing.T) {
	p, c := project(t, false)
	for line, want := range map[string]string{
		"sh¦-c¦sort --version": "sh sort",
		`bash¦-eo¦pipefail¦-c¦if true; then echo "$(wc -l <x)" | 'tr' a b; fi`: "bash tr wc",
		"env¦A=1¦timeout¦-s¦KILL¦5¦nice¦sort":                                  "env nice sort timeout",
		`sh¦-ec¦T=tac; exec $T; $FILTER; no-such-program; "$1"/own`:            "sh tac uniq",
		`sh¦-c¦sh -c 'xargs head'`:                                             "head sh xargs",
		"./job.sh":                                                             "/usr/bin/env bash cut sort",
		"sh¦/inputs/src/lib.sh":                                                "cut sh",
		"./order":                                                              "/usr/bin/sort",
		"./windows.sh":                                                         "refused: windows.sh has Windows' line ends, so its first line names no program; save it with LF",
		"./built-later":                                                        "",
		`sh¦-c¦X='sh -c "$X"'; sh -c "$X"`:                                     "sh",
	} {
		if got := programsOf(p, c, line); got != want {
			t.Errorf("%s: got %q, want %q", line, got, want)
		}
	}
	if _, err := p.HostPrograms(c, Command{Argv: []string{"built"}, Dir: "/scratch/src", Env: map[string]string{"PATH": "/scratch/src:/usr/bin"}}); err != nil {
		t.Errorf("a program that a build may put on the PATH: %v", err)
	}
	_, err := p.HostPrograms(c, Command{Argv: []string{"sort"}, Env: map[string]string{"PATH": "/usr/bin:$PATH"}})
	if got := strings.Join(p.Warnings, ""); err != nil || !strings.Contains(got, "$PATH there names no folder") {
		t.Errorf("a PATH as a shell's: %v, %s", err, got)
	}
	for _, line := range []string{`sh¦-c¦for s in tac sort; do $s; done`, `sh¦-c¦eval "$1"`, "sh¦-c", "timeout¦5", "sh¦-c¦if"} {
		if got := programsOf(p, c, line); !strings.Contains(got, "list them as tools") {
			t.Errorf("%s: no warning: %s", line, got)
		}
	}
}

func TestAProgramFromElsewhereGetsTheLineThatMountsIt(t *testing.T) {
	p, c := project(t, false)
	for _, line := range []string{"venv/bin/python", "venv/bin/pytest", "./linked", "sh¦-c¦PATH=/usr/lib; python", "sh¦-c¦venv/bin/python x.py"} {
		if got := programsOf(p, c, line); !strings.Contains(got, `add to [inputs]: python = { path = "DIR/tool", mount = "same" }`) {
			t.Errorf("%s: %s", line, got)
		}
	}
	p, c = project(t, true)
	for _, line := range []string{"venv/bin/python", "venv/bin/pytest", "./linked", "DIR/tool/bin/python"} {
		if got := programsOf(p, c, line); got != "" {
			t.Errorf("%s, with that line: %s", line, got)
		}
	}
	if plan := p.Draft.Plan; plan.Inputs["tool"].Mount != p.Dir+"/tool" || len(plan.OutsideLinks) != 1 {
		t.Errorf("only the link to sort is not pinned: %+v", plan)
	}
}
