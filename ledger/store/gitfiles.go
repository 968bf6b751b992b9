package store

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/custody/custody/ledger/internal/layout"
)

// Git is to show a ledger, since `git clean -x` deletes what it ignores with no
// notice. It ignores only what belongs to running processes, and converts no line end.
var gitFiles = [][2]string{
	{".gitignore", "/locks/\n/logs/\n/shards/\n"},
	{layout.AttributesFile, layout.Attributes},
}

// hideAll is the .gitignore that release 1 wrote.
const hideAll = "*\n"

var ledgerEntries = []string{".gitignore", layout.AttributesFile, "demo", "journal", "locks", "logs", "shards", layout.SignaturesDir, "trials"}

// writeGitFiles leaves alone a folder that also holds other things, such as a repository's root.
func (l book) writeGitFiles() error {
	entries, err := os.ReadDir(l.dir)
	foreign := func(entry fs.DirEntry) bool {
		return !slices.Contains(ledgerEntries, entry.Name()) && !layout.LeftByDesktop(entry.Name())
	}
	if err != nil || slices.ContainsFunc(entries, foreign) {
		return err
	}
	for _, file := range gitFiles {
		path := filepath.Join(l.dir, file[0])
		if old, _ := os.ReadFile(path); len(old) > 0 && string(old) != hideAll {
			continue
		}
		if err := os.WriteFile(path, []byte(file[1]), 0o644); err != nil {
			return err
		}
	}
	return nil
}
