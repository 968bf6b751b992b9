//go:build linux

package juliet_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes"
)

func TestEveryCaseLeftOutHasAReason(t *testing.T) {
	t.Parallel()
	s := newSuite()
	for name, bad := range map[string]string{
		"CWE1_A__kept_01": "", "CWE1_A__kept_03": "", "CWE1_A__kept_04": "", "CWE2_B__kept_01": "", "CWE1_A__w32_kept_01": "", "CWE1_A__other_01": "",
		"CWE1_A__kept_wide_01": "", "CWE1_Old__kept_01": "", "CWE1_A__kept_quiet_01": "socket(0, 0, 0);", "CWE1_A__kept_shell_01": "system(0);",
		"CWE1_A__kept_allowed_01": "if (0) fopen(0, 0);",
	} {
		s.c(name, "", bad, "")
	}
	s.file("CWE1_A__kept_lone_01", ".c", "void ID_bad() {}")
	s.file("CWE1_A__kept_plus_01", ".cpp", "")
	tr := run(t, sanitizer+byExit+`[select]
cwe = [1]
flow = [1]
language = ["c"]
include = ["kept"]
exclude = ["_wide_", "^CWE1_Old/s01/"]
allow = ["file"]
`, s.folder(t), nil)
	tr.wantMetrics(t, "subjects 2 left_out.total 11 left_out.other_flow 2")
	want := `family flows reason
CWE1_A__kept 03 04 other_flow
CWE1_A__kept_lone 01 no_good_role
CWE1_A__kept_plus 01 other_language
CWE1_A__kept_quiet 01 network
CWE1_A__kept_shell 01 command
CWE1_A__kept_wide 01 excluded
CWE1_A__other 01 not_included
CWE1_A__w32_kept 01 windows
CWE1_Old__kept 01 excluded
CWE2_B__kept 01 other_cwe
`
	if diff := cmp.Diff(want, strings.ReplaceAll(string(tr.Outputs["left-out.tsv"]), "\t", " ")); diff != "" {
		t.Error(diff)
	}
}

func TestASampleDependsOnlyOnSeedAndContent(t *testing.T) {
	t.Parallel()
	s := newSuite()
	for i := range 40 {
		s.c(fmt.Sprintf("CWE1_A__many_%02d", i), "", []string{"", "system(0);"}[i%2], "")
	}
	dir := s.folder(t)
	sample := func(location string, size, seed int) trial {
		return run(t, sanitizer+byExit+fmt.Sprintf("[select]\nsample = %d\nseed = %d\n", size, seed), location, planOnly)
	}
	five, ten := sample(dir, 5, 1), sample(dir, 10, 1)
	five.wantMetrics(t, "subjects 5 left_out.total 35")
	for row := range five.rows {
		if ten.rows[row] == nil {
			t.Errorf("the larger sample lacks %s", row)
		}
	}
	if sample(s.zip(t), 5, 1).Trial.Header.Plan != five.Trial.Header.Plan {
		t.Error("the ZIP and the folder give different plans")
	}
	if sample(dir, 5, 2).Summary.Verdicts == five.Summary.Verdicts {
		t.Error("another seed gives the same sample")
	}
}

func TestTheTemplatePlans(t *testing.T) {
	t.Parallel()
	text, err := recipes.Template("juliet")
	must(t, err)
	run(t, string(text), overflows().folder(t), planOnly).wantMetrics(t, "tool.asan.subjects 5 tool.ubsan.subjects 5")
}

func TestRefusals(t *testing.T) {
	t.Parallel()
	dir := overflows().folder(t)
	twice, huge := overflows(), overflows()
	twice.put("testcases/copy/CWE122_Heap__coin_12.c", "")
	huge.file("CWE1_A__huge_01", ".c", strings.Repeat(" ", 1<<20))
	notZip := filepath.Join(t.TempDir(), "juliet.tar")
	must(t, os.WriteFile(notZip, []byte("no archive"), 0o644))

	const tool = sanitizer + "[[tool]]\nname = \"a\"\n"
	for _, test := range []struct{ recipe, location, want string }{
		{head, dir, "oracle must be"},
		{sanitizer, dir, "at least one [[tool]]"},
		{tool + "[[tool]]\nname = \"a\"", dir, "recipe.toml:8: a second tool"},
		{tool + `build = "fast"`, dir, "recipe.toml:7: tool a: build must be"},
		{tool + `cc = "gcc -O2"`, dir, "arguments in flags"},
		{tool + `cc = "no-such-gcc"`, dir, "not in the host runtime"},
		{tool + `detect = "("`, dir, "missing closing )"},
		{tool + `cwe_env.401.A = "b"`, dir, "such as CWE401"},
		{tool + "[select]\nexclude = [\"*wide*\"]", dir, "not a regular expression"},
		{tool + "[select]\nlanguage = [\"go\"]", dir, "unknown language"},
		{tool + "[select]\nsample = 0", dir, "at least one case"},
		{tool + "[select]\ncwe = [9]", dir, "left out: other_cwe 5"},
		{tool + "[inputs]\njuliet = { path = \".\" }", dir, "the kind's own"},
		{sanitizer + "build = \"separate\"\n[[tool]]\nname = \"a\"\nbuild = \"tuned\"", dir, "give it in one place"},
		{tool, "", "--source juliet=PATH"},
		{tool, filepath.Join(dir, "testcases"), "holds testcases and testcasesupport"},
		{tool, notZip, "official ZIP"},
		{tool, twice.folder(t), "keep one copy"},
		{tool, huge.zip(t), "at most 1 MiB"},
	} {
		if _, err := start(t, test.recipe, test.location, nil); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want an error with %q", err, test.want)
		}
	}
}

type warnings []string

func (*warnings) Started(string, bool)  {}
func (*warnings) Progress(int, int)     {}
func (w *warnings) Warn(message string) { *w = append(*w, filepath.Base(message)) }

func TestWhatMatchesNothingGetsAWarning(t *testing.T) {
	t.Parallel()
	s := newSuite()
	s.c("CWE1_A__kept_01", "", "", "")
	s.c("CWE2_B__kept_01", "", "", "")
	s.c("CWE3_C__kept_01", "", "system(0);", "")
	dir := s.folder(t)
	for selection, want := range map[string]string{
		"cwe = [1, 2]\nsample = 1":           "",
		"cwe = [1, 3]":                       "cwe 3 matches no selected case (left out: command 1)",
		"cwe = [1, 9]":                       "cwe 9 matches no selected case (this copy has none)",
		"flow = [1, 99]":                     "flow 99 matches no selected case (this copy has none)",
		`include = ["_A_", "kpet"]`:          `include "kpet" matches no selected case (this copy has none)`,
		`exclude = ["_A_", "kpet"]`:          `exclude "kpet" matches no case of this copy`,
		"sample = 3":                         "the sample of 3 is the whole selection, which has 2",
		"cwe = [1]\n[[feed]]\nmatch = '_B_'": `match "_B_" matches no selected case (left out: other_cwe 1)`,
	} {
		var heard warnings
		run(t, sanitizer+byExit+"[select]\n"+selection, dir, func(opts *recipes.Options) { opts.Mode, opts.Monitor = capture.Plan, &heard })
		if _, got, _ := strings.Cut(strings.Join(heard, "\n"), ": "); got != want {
			t.Errorf("%s: got %q, want %q", selection, heard, want)
		}
	}
}

func TestATunedBuildWarnsOnTheProcessTransport(t *testing.T) {
	t.Parallel()
	s := newSuite()
	s.c("CWE1_A__kept_01", "", "", "")
	var heard warnings
	run(t, sanitizer+byExit+`build = "tuned"`, s.folder(t), func(opts *recipes.Options) {
		opts.Mode, opts.Monitor, opts.Transport = capture.Plan, &heard, "process"
	})
	if len(heard) != 1 || !strings.Contains(heard[0], "built separately") {
		t.Errorf("the warnings are %q", heard)
	}
}

func TestAPlanIsTakenUpAgainFromTheZIP(t *testing.T) {
	t.Parallel()
	s := overflows()
	planned := run(t, sanitizer+byExit, s.folder(t), planOnly)
	redraft := func() error {
		draft, err := recipes.Redraft(planned.Result, t.TempDir(), map[string]string{"juliet": s.zip(t)})
		if err != nil {
			return err
		}
		return draft.Close()
	}
	must(t, redraft())
	s.put("testcasesupport/io.c", "")
	if err := redraft(); err == nil || !strings.Contains(err.Error(), "not the plan's") {
		t.Errorf("another copy gave %v", err)
	}
}
