package ledger

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// Git is to show a ledger, since `git clean -x` deletes what it ignores with no
// notice. It ignores only what belongs to running processes, and converts no line end.
var gitFiles = [][2]string{
	{".gitignore", "/locks/\n/logs/\n/shards/\n"},
	{attributesFile, attributes},
}

// hideAll is the .gitignore that release 1 wrote.
const hideAll = "*\n"

var ledgerEntries = []string{".gitignore", attributesFile, "demo", "journal", "locks", "logs", "shards", signaturesDir, "trials"}

// writeGitFiles leaves alone a folder that also holds other things, such as a repository's root.
func (l *Ledger) writeGitFiles() error {
	entries, err := os.ReadDir(l.dir)
	foreign := func(entry fs.DirEntry) bool {
		return !slices.Contains(ledgerEntries, entry.Name()) && !leftByDesktop(entry.Name())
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
