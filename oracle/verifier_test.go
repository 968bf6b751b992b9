package oracle_test

import (
	"bytes"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/custody/custody"

// What a reviewer has to trust. Adding to either is a decision, not a side effect.
const maxVerifierLines = 14_000

var verifierModules = []string{
	"github.com/go-json-experiment/json",
	"github.com/klauspost/compress",
	"github.com/opencontainers/go-digest",
}

func TestTheVerifierStaysSmall(t *testing.T) {
	const format = `{{with .Module}}{{$m := .Path}}{{range $.GoFiles}}{{$m}} {{$.Dir}}/{{.}}{{"\n"}}{{end}}{{end}}`
	listing, err := exec.Command("go", "list", "-deps", "-f", format, "./internal/verifier").Output()
	if err != nil {
		t.Fatal(err)
	}
	modules, lines := map[string]bool{}, 0
	for line := range strings.Lines(string(listing)) {
		owner, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		if owner != module {
			modules[owner] = true
			continue
		}
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		lines += bytes.Count(source, []byte("\n"))
	}
	if got := slices.Sorted(maps.Keys(modules)); !slices.Equal(got, verifierModules) {
		t.Errorf("it links the modules %q", got)
	}
	if t.Logf("%d lines", lines); lines == 0 || lines > maxVerifierLines {
		t.Errorf("it links %d of custody's lines, and the limit is %d", lines, maxVerifierLines)
	}
}

// forgedBeside are the vectors whose trial is sound. What is forged is an upstream trial or a pack, which package capture checks.
var forgedBeside = []string{"stage-bytes.custody", "packed-note.custody"}

func TestTheVerifierAloneJudgesEveryFrozenAndPublishedTrial(t *testing.T) {
	program := filepath.Join(t.TempDir(), "verifier")
	if out, err := exec.Command("go", "build", "-o", program, "./internal/verifier").CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	expect := func(path string, valid bool, words string) {
		out, err := exec.Command(program, path).CombinedOutput()
		if (err == nil) != valid || !strings.Contains(string(out), words) {
			t.Errorf("%s: %v, %s; want %q", path, err, out, words)
		}
	}
	lists, _ := filepath.Glob("../evidence/testdata/v*/expected.txt")
	for _, path := range lists {
		list, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(list)) {
			if fields := strings.SplitN(strings.TrimSpace(line), " ", 4); line[0] != '#' {
				valid, words := fields[2] != "invalid", fields[3]
				if slices.Contains(forgedBeside, fields[0]) {
					valid, words = true, "complete"
				}
				expect(filepath.Join(filepath.Dir(path), fields[0]), valid, words)
			}
		}
	}
	bundles, _ := filepath.Glob("../evidence/published/*.custody")
	receipts, _ := filepath.Glob("../evidence/published/*/receipt.json")
	if len(lists) == 0 || len(bundles) == 0 || len(receipts) == 0 {
		t.Fatal("no evidence was found")
	}
	bundles = append(bundles, trialOfPaper(t, "../evidence/published/juliet-study/paper.custody", "evidence/study.custody"))
	for _, bundle := range bundles {
		expect(bundle, true, "complete sha256:")
	}
	for _, receipt := range receipts {
		expect(filepath.Dir(receipt), true, "complete sha256:")
	}
	// A field that only a later version of the plan has must not slip into the first.
	expect("testdata/later-field", false, `version 1 has no field "cpu_time_ns"`)
}

// trialOfPaper takes a trial's bundle out of a paper's.
func trialOfPaper(t *testing.T, paper, member string) string {
	folder := t.TempDir()
	if out, err := exec.Command("tar", "-xf", paper, "-C", folder, member).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return filepath.Join(folder, member)
}
