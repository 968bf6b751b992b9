//go:build linux

package juliet_test

import (
	"archive/zip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

// suite is a few cases of our own in the shape of Juliet's.
type suite fstest.MapFS

func newSuite() suite {
	s := suite{}
	s.put("testcasesupport/std_testcase.h", `#ifndef SUPPORT
#define SUPPORT
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#ifdef __cplusplus
extern "C"
#endif
int globalReturnsTrueOrFalse(void);
#endif
`)
	// Our coin always takes the safe branch, so only forcing it shows a flaw.
	s.put("testcasesupport/io.c", "#include \"std_testcase.h\"\nint globalReturnsTrueOrFalse(void) { return 0; }\n")
	return s
}

func (s suite) put(path, text string) {
	s[path] = &fstest.MapFile{Data: []byte(strings.ReplaceAll(text, "\n", "\r\n"))}
}

// file adds a case's file, in which ID stands for the case's name.
func (s suite) file(name, suffix, text string) {
	folder, _, _ := strings.Cut(name, "__")
	s.put("testcases/"+folder+"/s01/"+name+suffix, "#include \"std_testcase.h\"\n"+strings.ReplaceAll(text, "ID", name)+"\n")
}

func roles(bad, good string) string {
	return fmt.Sprintf("#ifndef OMITBAD\n%s\n#endif\n#ifndef OMITGOOD\n%s\n#endif\n", bad, good)
}

// c adds a case of one C file.
func (s suite) c(name, top, bad, good string) {
	s.file(name, ".c", top+"\n"+roles("void ID_bad() { "+bad+" }", "static void goodB2G() { "+good+" }\nvoid ID_good() { goodB2G(); }"))
}

func (s suite) folder(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	must(t, os.CopyFS(dir, fstest.MapFS(s)))
	return dir
}

// zip packs the suite as NIST does, under C.
func (s suite) zip(t *testing.T) string {
	t.Helper()
	packed := fstest.MapFS{"C/testcases/main.cpp": {}}
	for path, file := range s {
		packed["C/"+path] = file
	}
	file, err := os.Create(filepath.Join(t.TempDir(), "juliet.zip"))
	must(t, err)
	defer file.Close()
	archive := zip.NewWriter(file)
	must(t, archive.AddFS(packed))
	must(t, archive.Close())
	return file.Name()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const head = "schema = \"custody/recipe/v1\"\nname = \"own\"\nkind = \"juliet\"\n"

// start runs a recipe's text on the suite at location.
func start(t *testing.T, text, location string, change func(*recipes.Options)) (*replay.Result, error) {
	t.Helper()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "recipe.toml"), []byte(text), 0o644))
	recipe, err := recipes.Load(filepath.Join(dir, "recipe.toml"))
	must(t, err)
	opts := recipes.Options{Cache: filepath.Join(dir, "cache"), Sources: map[string]string{"juliet": location}}
	opts.Ledger = ledger.At(filepath.Join(dir, "ledger"))
	if change != nil {
		change(&opts)
	}
	return recipe.Run(t.Context(), opts)
}

func planOnly(opts *recipes.Options) { opts.Mode = capture.Plan }

// trial is a verified run, with its rows by "ROLE CASE".
type trial struct {
	*replay.Result
	rows map[string]*evidence.Row
}

func run(t *testing.T, text, location string, change func(*recipes.Options)) trial {
	t.Helper()
	result, err := start(t, text, location, change)
	must(t, err)
	source, err := evidence.Open(result.Dir, "")
	must(t, err)
	verified, err := source.Verify()
	must(t, err)
	rows := map[string]*evidence.Row{}
	must(t, verified.Rows(func(row *evidence.Row) error {
		rows[row.Role+" "+row.Case] = row
		return nil
	}))
	return trial{result, rows}
}

// wantMetrics takes pairs of name and value, with spaces between.
func (tr trial) wantMetrics(t *testing.T, pairs string) {
	t.Helper()
	for words := strings.Fields(pairs); len(words) > 0; words = words[2:] {
		if got := string(tr.Summary.Metrics[words[0]]); got != words[1] {
			t.Errorf("metric %s is %q, want %s (unobserved: %v)", words[0], got, words[1], tr.Summary.Unobserved)
		}
	}
}

func (tr trial) wantReason(t *testing.T, row, reason string) {
	t.Helper()
	if got := tr.rows[row]; got == nil || got.Reason != reason {
		t.Errorf("row %s is %+v, want the reason %q", row, got, reason)
	}
}

func (tr trial) interventions() (names []string) {
	for _, intervention := range tr.Plan.Interventions {
		names = append(names, intervention.Name)
	}
	return names
}

// needSanitizer skips unless the compiler can link a program with AddressSanitizer.
func needSanitizer(t *testing.T, compiler string) {
	t.Helper()
	link := exec.Command(compiler, "-fsanitize=address", "-o", filepath.Join(t.TempDir(), "a"), "-x", "c", "-")
	link.Stdin = strings.NewReader("int main(void) { return 0; }")
	if output, err := link.CombinedOutput(); err != nil {
		if os.Getenv("CI") != "" {
			t.Fatalf("%s: %v: %s", compiler, err, output)
		}
		t.Skipf("needs %s with AddressSanitizer: %v", compiler, err)
	}
}
