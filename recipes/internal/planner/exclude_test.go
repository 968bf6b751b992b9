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

func TestAnExcludedFileIsKnownHoweverItsPathIsSpelt(t *testing.T) {
	root := filepath.Join(t.TempDir(), "src")
	check(t, os.MkdirAll(root, 0o755))
	excludes := func(glob, name string) bool {
		all, err := ParseExclusions([]string{glob}, root)
		check(t, err)
		return all.Excludes(name, 0)
	}
	for _, glob := range []string{"conf/.env", "./conf/.env", "src/conf/.env", root + "/conf/.env", `conf\.env`, `.\src\conf\.env`} {
		if !excludes(glob, "conf/.env") || excludes(glob, "other/conf/.env") {
			t.Errorf("%s does not stand for conf/.env alone", glob)
		}
	}
	check(t, os.Mkdir(filepath.Join(root, "src"), 0o755))
	if excludes("src/a", "a") || !excludes("src/a", "src/a") {
		t.Error("src/a is not the file of src/src")
	}
}
