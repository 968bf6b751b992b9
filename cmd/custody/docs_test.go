//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// blocksOf joins the code blocks of one kind in a page of the manual.
func blocksOf(t *testing.T, page string, kind *regexp.Regexp) (blocks string) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range kind.FindAllSubmatch(text, -1) {
		blocks += string(block[1])
	}
	return blocks
}

// follow runs the shell blocks of a page in dir.
func follow(t *testing.T, page, dir string, env ...string) (output string, err error) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", blocksOf(t, page, shellBlock))
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CUSTODY_CACHE="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

var (
	outputBlock = regexp.MustCompile("(?s)```text\n(.*?)```")
	// varying is what differs between two runs: digests, IDs, and numbers with their units.
	varying = regexp.MustCompile(`sha256:\w+|\b[0-9a-f]{12}\b|\d{8}-\d{6}-\w+|\d[\d.,]*(e-\d+)?( ?(ms|µs|s|B|KiB|MiB)\b)?`)
	// ofThisMachine are the lines that another machine, or a busy one, words otherwise.
	ofThisMachine = regexp.MustCompile(`^(…|guards)|noise`)
)

func shapeOf(line string) string {
	return strings.Join(strings.Fields(varying.ReplaceAllString(line, "#")), " ")
}

// followGuide runs a page, and requires every line of output that it shows, in that order.
func followGuide(t *testing.T, page, dir string) {
	t.Helper()
	out, err := follow(t, page, dir)
	if err != nil {
		t.Fatalf("%s: %v\n%s", page, err, out)
	}
	var printed []string
	for line := range strings.Lines(out) {
		printed = append(printed, shapeOf(line))
	}
	shown := blocksOf(t, page, outputBlock)
	if shown == "" {
		t.Errorf("%s shows no output", page)
	}
	for line := range strings.Lines(shown) {
		if line == "\n" || ofThisMachine.MatchString(line) {
			continue
		}
		at := slices.Index(printed, shapeOf(line))
		if at < 0 {
			t.Fatalf("%s shows %q, which its commands did not print there:\n%s", page, line, out)
		}
		printed = printed[at+1:]
	}
}

// The guide to evaluations needs a harness and a server, so TestRealHarnesses runs it.
func TestGuides(t *testing.T) {
	t.Parallel()
	for _, names := range [][]string{{"benchmark", "checking", "paper"}, {"solvers"}, {"pipeline"}, {"audit"}} {
		t.Run(names[0], func(t *testing.T) {
			t.Parallel()
			if names[0] == "solvers" && exec.Command("sh", "-c", "command -v minisat && command -v cadical && command -v picosat").Run() != nil {
				lacking(t, "minisat, cadical and picosat")
			}
			dir := t.TempDir()
			for _, name := range names {
				followGuide(t, "guides/"+name+".md", dir)
			}
		})
	}
}

func TestReadme(t *testing.T) {
	t.Parallel()
	followGuide(t, "../README.md", t.TempDir())
}

func TestIntegrityCheckWithoutCustody(t *testing.T) {
	if exec.Command("sh", "-c", "command -v jq && command -v zstd").Run() != nil && os.Getenv("CI") == "" {
		t.Skip("needs jq and zstd")
	}
	for _, damaged := range []string{"", "plan.json", "receipt.json", "extra"} {
		dir := t.TempDir()
		if err := os.CopyFS(dir, os.DirFS("../../evidence/published/juliet-uint32-add-v1")); err != nil {
			t.Fatal(err)
		}
		if damaged != "" {
			text, _ := os.ReadFile(filepath.Join(dir, damaged))
			workbench{t, dir}.write(damaged, string(text)+" ")
		}
		if out, err := follow(t, "spec/format.md", dir); (err == nil) != (damaged == "") {
			t.Errorf("with %q damaged: %v\n%s", damaged, err, out)
		}
	}
}
