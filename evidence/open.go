// Package evidence is what one does with a trial once it is recorded: verify
// it and read its rows. Its sub-packages sign, compare and present trials.
//
// Verifying opens no socket, starts no process, takes no lock, writes nothing
// and reads no clock.
package evidence

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/custody/custody/ledger"
)

// Source is where a trial's files are. Nothing about them is checked yet.
type Source struct {
	// Path is the trial's folder, or its bundle.
	Path string
	// Journal is that of the ledger around the trial, or nil. A bundle's is read by Verify.
	Journal *ledger.Journal

	// files is nil for a bundle.
	files fs.FS
	// ledger keeps the signatures of a trial that is not in a bundle. It may be nil.
	ledger *ledger.Ledger
	// openBundle is nil unless the bundle lies within another file.
	openBundle func() (*ledger.Bundle, error)
}

// Open finds one trial. The target is its folder, a bundle, or its ID in the ledger at ledgerDir.
func Open(target, ledgerDir string) (*Source, error) {
	if IsLedger(target) {
		return nil, fmt.Errorf("%s is a whole ledger; name one of its trials, which `custody log --ledger %[1]s` lists", target)
	}
	dir, err := locate(target, ledgerDir)
	if err != nil {
		return nil, err
	}
	if ledger.IsBundle(dir) && !isTrial(dir) {
		return &Source{Path: dir}, nil
	}
	source := &Source{Path: dir, files: os.DirFS(dir), ledger: ledger.At(ledgerDir)}
	absolute, err := filepath.Abs(dir)
	if trials := filepath.Dir(filepath.Dir(absolute)); err == nil && filepath.Base(trials) == "trials" && IsLedger(filepath.Dir(trials)) {
		source.ledger = ledger.At(filepath.Dir(trials))
		source.Journal, err = source.ledger.Journal()
	}
	return source, err
}

// FromFS is the trial in files, which messages call path.
func FromFS(path string, files fs.FS) *Source { return &Source{Path: path, files: files} }

// FromCollection is the bundle that is a file of c, which messages call by that name.
func FromCollection(c *ledger.Collection, name string) *Source {
	return &Source{Path: name, openBundle: func() (*ledger.Bundle, error) { return c.Bundle(name) }}
}

// Pinned is a source from FromCollection that opens only if its trial has this receipt.
func (s *Source) Pinned(receipt ledger.Digest) *Source {
	return &Source{Path: s.Path, openBundle: func() (*ledger.Bundle, error) {
		bundle, err := s.bundle()
		if err == nil && bundle.Trial.ReceiptDigest != receipt {
			return nil, fmt.Errorf("it does not have the receipt %.71s, which the paper pins", receipt)
		}
		return bundle, err
	}}
}

func (s *Source) bundle() (*ledger.Bundle, error) {
	if s.openBundle != nil {
		return s.openBundle()
	}
	return ledger.OpenBundle(s.Path)
}

// OpenLedger finds every trial of the ledger at dir, and checks its journal's chain.
func OpenLedger(dir string) ([]*Source, *ledger.Journal, error) {
	journal, err := ledger.At(dir).Journal()
	if err != nil {
		return nil, nil, err
	}
	dirs, err := ledger.At(dir).Trials()
	sources := make([]*Source, len(dirs))
	for i, trial := range dirs {
		sources[i] = &Source{Path: trial, Journal: journal, files: os.DirFS(trial), ledger: ledger.At(dir)}
	}
	return sources, journal, err
}

// IsLedger reports whether dir is a ledger rather than a trial or an unpacked bundle.
func IsLedger(dir string) bool {
	return holdsAny(dir, "journal", "trials") && !isTrial(dir) && !holdsAny(dir, ledger.BundleIndex, "trial")
}

// isTrial is generous, so that a trial with a file missing is told which.
func isTrial(dir string) bool { return holdsAny(dir, "plan.json", "trial.json", "receipt.json") }

func holdsAny(dir string, names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool {
		_, err := os.Lstat(filepath.Join(dir, name))
		return err == nil
	})
}

func locate(target, ledgerDir string) (string, error) {
	if isTrial(target) {
		return target, nil
	}
	if ledger.CheckName("trial ID", target) == nil {
		if dir, err := ledger.At(ledgerDir).Find(target); dir != "" || err != nil {
			return dir, err
		}
	}
	// An ID goes first, since a trial is often named after a file that lies beside the ledger.
	if ledger.IsBundle(target) {
		return target, nil
	}
	if isTrial(filepath.Join(target, "trial")) {
		return "", fmt.Errorf("%s looks like an unpacked bundle, and its %s is missing", target, ledger.BundleIndex)
	}
	if target == ledgerDir {
		return "", fmt.Errorf("no trial has begun in %s; name a trial's folder or a bundle, or another --ledger", target)
	}
	if _, err := os.Stat(target); err == nil {
		return "", fmt.Errorf("%s is not a trial: it holds no plan.json", target)
	}
	return "", fmt.Errorf("%q is neither a path nor a trial in %s; `custody log` lists the trials, and --ledger names another ledger", target, ledgerDir)
}
