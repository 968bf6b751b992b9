// Package patch reads the operator's list of patches, and applies a diff to text
// in memory. It writes nothing, since what it handles is not masked.
package patch

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bluekeyes/go-gitdiff/gitdiff"
	"github.com/pelletier/go-toml/v2"

	"github.com/custody/custody/recipes/audit/internal/judge"
)

// List is the file that --patches names. Its host paths are relative to it.
type List struct {
	Image   string   `toml:"image"`
	Command []string `toml:"command"`
	// Packages is a folder for PYTHONPATH.
	Packages string   `toml:"packages"`
	Protect  []string `toml:"protect"`
	// Files maps paths in the repository to tests that are not committed there.
	Files   map[string]string `toml:"files"`
	Patches []Entry           `toml:"patch"`
}

// Entry is one [[patch]] table.
type Entry struct {
	Diff            string   `toml:"diff"`
	Finding         string   `toml:"finding"`
	File            string   `toml:"file"`
	Line            int      `toml:"line"`
	CWE             int      `toml:"cwe"`
	SecurityTests   []string `toml:"security_tests"`
	RegressionTests []string `toml:"regression_tests"`
}

// ParseList reads and checks a list.
func ParseList(data []byte) (*List, error) {
	list := new(List)
	err := toml.NewDecoder(bytes.NewReader(data)).DisallowUnknownFields().Decode(list)
	if at, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := at.Position()
		return nil, fmt.Errorf("line %d: %w; a [[patch]] has diff, finding or file and cwe, and the lists security_tests and regression_tests", line, at)
	} else if err != nil {
		return nil, err
	}
	if list.Command == nil {
		list.Command = []string{"python3", "-m", "pytest", "-q", "--junitxml=" + judge.ReportMark}
	}
	return list, list.check()
}

func (l *List) check() error {
	if len(l.Patches) == 0 {
		return errors.New("it has no [[patch]] table")
	}
	if !strings.Contains(strings.Join(l.Command, " "), judge.ReportMark) {
		return fmt.Errorf("command must write a JUnit report to %s, since an exit code cannot tell a failed test from a broken run", judge.ReportMark)
	}
	for _, pattern := range l.Protect {
		if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "**") {
			return fmt.Errorf("protect: %q is not a path or a pattern with * and ?; a folder covers all beneath it", pattern)
		}
	}
	for name := range l.Files {
		if !inside(name) {
			return fmt.Errorf("files: %q is not a plain path inside the repository", name)
		}
	}
	for i, entry := range l.Patches {
		switch {
		case entry.Diff == "":
			return fmt.Errorf("patch %d needs diff, the path of a unified diff", i+1)
		case (entry.Finding == "") == (entry.File == "" || entry.CWE < 1):
			return fmt.Errorf("patch %d needs either finding, an ID from result.json, or file and cwe", i+1)
		case len(entry.SecurityTests) == 0 || len(entry.RegressionTests) == 0:
			return fmt.Errorf("patch %d needs both security_tests and regression_tests", i+1)
		}
	}
	return nil
}

func inside(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.ContainsAny(name, "\\\x00") && !slices.Contains(strings.Split(name, "/"), ".git")
}

// Diff is a parsed unified diff.
type Diff []*gitdiff.File

// ParseDiff reads what git diff, git format-patch or diff -u wrote. Line ends become LF, as in the audited text.
func ParseDiff(data []byte) (Diff, error) {
	files, _, err := gitdiff.Parse(strings.NewReader(strings.ReplaceAll(string(data), "\r\n", "\n")))
	if err != nil {
		return nil, err
	}
	if len(files) == 0 {
		return nil, errors.New("it holds no unified diff; write one with git diff")
	}
	return files, nil
}

// Apply returns the new text of each file that the diff changes, and nil for one that it removes.
// The diff's paths may start with prefix, the way from the top of the checkout.
func (d Diff) Apply(texts map[string]string, prefix string) (map[string]*string, error) {
	changed := map[string]*string{}
	current := func(name string) (string, bool) {
		if text, again := changed[name]; again {
			return *cmp.Or(text, new("")), text != nil
		}
		text, held := texts[name]
		return text, held
	}
	for _, file := range d {
		from, to := locate(file.OldName, texts, prefix), locate(file.NewName, texts, prefix)
		text, held := current(from)
		_, taken := current(to)
		switch {
		case file.IsBinary || file.NewMode != 0 && file.NewMode&0o170000 != 0o100000:
			return nil, fmt.Errorf("%q would not be a text file", cmp.Or(to, from))
		case !file.IsNew && !held:
			return nil, fmt.Errorf("the snapshot has no text file %q", from)
		case !file.IsDelete && !inside(to):
			return nil, fmt.Errorf("%q is not a plain path inside the repository", to)
		case taken && to != from:
			return nil, fmt.Errorf("%q exists already", to)
		}
		var patched strings.Builder
		if gitdiff.Apply(&patched, strings.NewReader(text), file) != nil {
			return nil, fmt.Errorf("it does not fit %q exactly; make it again from the audited commit", cmp.Or(from, to))
		}
		if file.IsDelete || file.IsRename {
			changed[from] = nil
		}
		if !file.IsDelete {
			changed[to] = new(patched.String())
		}
	}
	return changed, checkFolders(texts, changed)
}

// checkFolders refuses a tree in which one path would be both a file and a folder.
func checkFolders(texts map[string]string, changed map[string]*string) error {
	isFile := func(name string) bool {
		_, held := texts[name]
		text, again := changed[name]
		return text != nil || held && !again
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(changed)), slices.Sorted(maps.Keys(texts))) {
		for dir := path.Dir(name); isFile(name) && dir != path.Dir(dir); dir = path.Dir(dir) {
			if isFile(dir) {
				return fmt.Errorf("%q would be both a file and a folder", dir)
			}
		}
	}
	return nil
}

// locate drops the a/ or b/ that a diff with no git header keeps, and the checkout's prefix.
func locate(name string, texts map[string]string, prefix string) string {
	if _, held := texts[name]; held {
		return name
	}
	if strings.HasPrefix(name, "a/") || strings.HasPrefix(name, "b/") {
		name = name[2:]
	}
	return strings.TrimPrefix(strings.TrimPrefix(name, "./"), path.Clean(prefix)+"/")
}
