package propose

import (
	"strings"

	"github.com/opencontainers/go-digest"

	judge "github.com/custody/custody/oracle/audit"
)

// Moved returns the earlier path of each file that has moved since a baseline and had findings there; nil if there is none.
// A file that is gone became a new one with its content or, if it was edited too, with one of its flagged lines.
// A wrong guess hides nothing: the judge pairs only findings of one rule on the same code.
func (t *Tree) Moved(before []judge.Entry, past []*judge.Finding) map[string]string {
	gone, old := map[string]digest.Digest{}, map[string]bool{}
	for _, entry := range before {
		gone[entry.Path], old[entry.Path] = entry.Version(), true
	}
	added := map[string][]string{}
	for _, entry := range t.Manifest.Files {
		delete(gone, entry.Path)
	}
	if len(gone) == 0 {
		return nil
	}
	for _, entry := range t.Manifest.Files {
		if !old[entry.Path] {
			t.indexAdded(added, entry)
		}
	}
	var moved map[string]string
	for _, f := range past {
		version, isGone := gone[f.File]
		heirs := added[string(version)]
		if len(heirs) == 0 && len(f.Evidence) > 0 {
			flagged, _, _ := strings.Cut(f.Evidence[0].Quote, "\n")
			heirs = added[flagged]
		}
		if heir := choose(heirs, f.File, moved); isGone && heir != "" {
			if moved == nil {
				moved = map[string]string{}
			}
			moved[heir] = f.File
			delete(gone, f.File)
		}
	}
	return moved
}

// indexAdded files a path under its digest and under each of its lines.
func (t *Tree) indexAdded(index map[string][]string, entry judge.Entry) {
	note := func(key string) {
		if paths := index[key]; key != "" && (paths == nil || paths[len(paths)-1] != entry.Path) {
			index[key] = append(paths, entry.Path)
		}
	}
	note(string(entry.Version()))
	if file := t.byPath[entry.Path]; file != nil {
		for line := range strings.SplitSeq(file.Text, "\n") {
			note(line)
		}
	}
}

// choose returns, of the paths that are not taken, the one whose end is most like the earlier path's.
func choose(paths []string, earlier string, taken map[string]string) (best string) {
	longest := -1
	for _, path := range paths {
		shared := 0
		for shared < min(len(path), len(earlier)) && path[len(path)-1-shared] == earlier[len(earlier)-1-shared] {
			shared++
		}
		if taken[path] == "" && shared > longest {
			best, longest = path, shared
		}
	}
	return best
}
