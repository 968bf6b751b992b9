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
)

func inside(name string) bool {
	return fs.ValidPath(name) && name != "." && !strings.ContainsAny(name, "\\\x00") && !slices.Contains(strings.Split(name, "/"), ".git")
}

// Diff is a parsed unified diff.
type Diff []*gitdiff.File

// ParseDiff reads what git diff, git format-patch or diff -u wrote.
func ParseDiff(data []byte) (Diff, error) {
	files, _, err := gitdiff.Parse(bytes.NewReader(data))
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
			return nil, fmt.Errorf("the snapshot has no text file %q; both of a diff's paths must start at the repository, or at a/ and b/", from)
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
