// Package ledger reads trials: plans, owner records, packets, receipts, the
// journal and bundles. Package ledger/store writes them.
//
// It knows nothing of what is observed. Reading takes no lock, writes nothing and reads no clock.
package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/custody/custody/ledger/internal/layout"
)

// Ledger is a folder of trials. Nothing is created until a trial is acquired.
type Ledger struct {
	dir string
}

// At returns the ledger in dir.
func At(dir string) *Ledger { return &Ledger{dir: dir} }

// Dir is the ledger's folder.
func (l *Ledger) Dir() string { return l.dir }

var namePattern = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9_-])?$`)

// CheckName refuses a name that could not be a folder's on every system.
// What says what is being named, for the message.
func CheckName(what, name string) error {
	if len(name) > 100 || !namePattern.MatchString(name) {
		return fmt.Errorf("%s %q is not allowed: use up to 100 ASCII letters, digits, '.', '_' and '-', starting with a letter or digit and not ending in '.'", what, name)
	}
	return nil
}

// Trials returns the folder of every trial, by recipe and ID.
func (l *Ledger) Trials() ([]string, error) {
	recipes, err := layout.Subfolders(filepath.Join(l.dir, "trials"))
	if err != nil {
		return nil, err
	}
	var all []string
	for _, recipe := range recipes {
		trials, err := layout.Subfolders(recipe)
		if err != nil {
			return nil, err
		}
		all = append(all, trials...)
	}
	return all, nil
}

// Find returns the folder of the trial with this ID, or "" if there is none.
// An ID is unique in the whole ledger.
func (l *Ledger) Find(id string) (string, error) {
	if err := CheckName("trial ID", id); err != nil {
		return "", err
	}
	recipes, err := layout.Subfolders(filepath.Join(l.dir, "trials"))
	if err != nil {
		return "", err
	}
	for _, recipe := range recipes {
		dir := filepath.Join(recipe, id)
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			return dir, err
		}
	}
	return "", nil
}
