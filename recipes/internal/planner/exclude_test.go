package planner

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestExcludeLeavesOutWhatGitIgnores(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("needs git")
	}
	dir := t.TempDir()
	for name := range strings.FieldsSeq("a.key .env data/x.csv data/keep.csv src/.env src/deep/b.key src/data/y.csv src/build build/out src/main.c") {
		check(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o644))
	}
	git := func(args ...string) []string {
		out, err := exec.Command("git", append([]string{"-C", dir}, args...)...).Output()
		check(t, err)
		return strings.Fields(string(out))
	}
	git("init")
	for _, line := range []string{
		"*.key .env", "data", "/data", "build/", "src/data", "**/data/*.csv", "*.csv !keep.csv", "data !keep.csv", "data/** !keep.csv", "src/**/*.key", "!a.key *.key",
	} {
		args := []string{"ls-files", "--others"}
		for glob := range strings.FieldsSeq(line) {
			args = append(args, "--exclude="+glob)
		}
		files, err := new(Planner).listFiles("in", dir, Input{Exclude: strings.Fields(line)}, nil)
		check(t, err)
		var got []string
		for _, file := range files {
			if file.Open != nil {
				got = append(got, file.Path)
			}
		}
		if want := git(args...); !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", line, got, want)
		}
	}
}
