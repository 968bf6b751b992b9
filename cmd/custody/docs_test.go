//go:build linux

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var shellBlock = regexp.MustCompile("(?s)```sh\n(.*?)```")

// follow runs the shell blocks of a page of the manual in dir.
func follow(t *testing.T, page, dir string, env ...string) (output string, err error) {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../../docs", page))
	if err != nil {
		t.Fatal(err)
	}
	script := ""
	for _, block := range shellBlock.FindAllSubmatch(text, -1) {
		script += string(block[1])
	}
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "CUSTODY_CACHE="+t.TempDir(), "GORACE=atexit_sleep_ms=0")
	cmd.Env = append(cmd.Env, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestGuides(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, guide := range [][2]string{{"benchmark.md", "wrote sort.custody"}, {"checking.md", "signature +ok"}, {"claims.md", "2 of 2 claims supported"}} {
		if out, err := follow(t, "guides/"+guide[0], dir); err != nil || !regexp.MustCompile(guide[1]).MatchString(out) {
			t.Fatalf("%s: %v\n%s", guide[0], err, out)
		}
	}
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
		if out, err := follow(t, "format.md", dir); (err == nil) != (damaged == "") {
			t.Errorf("with %q damaged: %v\n%s", damaged, err, out)
		}
	}
}

func TestDocsLinkToFilesThatExist(t *testing.T) {
	pages, _ := filepath.Glob("../../docs/*.md")
	deeper, _ := filepath.Glob("../../docs/*/*.md")
	link := regexp.MustCompile(`\]\(([\w./-]+)[#)]`)
	for _, page := range append(append(pages, deeper...), "../../README.md") {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, match := range link.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), match[1])); err != nil {
				t.Errorf("%s links to %s", strings.TrimPrefix(page, "../../"), match[1])
			}
		}
	}
}

func TestReuseGuide(t *testing.T) {
	t.Parallel()
	if out, err := follow(t, "reuse.md", t.TempDir()); err != nil || !strings.Contains(out, "a retry of timeout") {
		t.Fatalf("%v\n%s", err, out)
	}
}
