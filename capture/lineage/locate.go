package lineage

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/attempts"
	"github.com/custody/custody/ledger/store"
)

// LedgerAround returns the ledger that holds a trial's folder, or nil.
func LedgerAround(dir string) *ledger.Ledger {
	absolute, err := filepath.Abs(dir)
	trials := filepath.Dir(filepath.Dir(absolute))
	if dir == "" || err != nil || filepath.Base(trials) != "trials" {
		return nil
	}
	return ledger.At(filepath.Dir(trials))
}

func (t *Trial) locate(ref ledger.Reference) (*Trial, error) {
	if outer := cmp.Or(t.outer, t); outer.Bundle != nil {
		name := ledger.UpstreamName(ref.Receipt)
		nested, err := outer.Bundle.Upstream(ref.Receipt)
		switch {
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case nested == nil:
		case nested.Trial.ReceiptDigest != ref.Receipt:
			return nil, fmt.Errorf("%s holds a trial with another receipt than its name", name)
		default:
			return &Trial{Path: filepath.Join(outer.Path, name), Bundle: nested, Ledger: t.Ledger, outer: outer}, nil
		}
	}
	if t.Ledger == nil {
		return nil, nil
	}
	path, err := Locate(t.Ledger, ref)
	if path != "" || err != nil {
		return &Trial{Path: path, Ledger: t.Ledger}, err
	}
	return nil, t.checkNotRewritten(ref)
}

// Locate returns the folder or the kept bundle that has the reference's receipt in a ledger, or "".
func Locate(l *ledger.Ledger, ref ledger.Reference) (string, error) {
	dir, err := l.Find(ref.Trial)
	if err != nil {
		return "", err
	}
	if receipt, _ := os.ReadFile(filepath.Join(dir, "receipt.json")); dir != "" && ledger.Sum(receipt) == ref.Receipt {
		return dir, nil
	}
	if kept := store.KeptUpstream(l, ref.Receipt); ledger.IsBundle(kept) {
		return kept, nil
	}
	return "", nil
}

// checkNotRewritten tells an upstream that was changed in place from one that was removed, or that
// ran elsewhere: only of the first does the ledger hold both this trial and that attempt, under its ID and plan.
func (t *Trial) checkNotRewritten(ref ledger.Reference) error {
	dir, err := t.Ledger.Find(ref.Trial)
	if dir == "" || t.Bundle != nil || t.Journal == nil || !t.Journal.Tells(t.Trial) {
		return err
	}
	for _, attempt := range attempts.In(t.Journal) {
		if attempt.Trial == ref.Trial && attempt.Plan == ref.Plan {
			if attempt.Replaced {
				return nil
			}
			return fmt.Errorf("%s was changed: it does not have the receipt %s that trial.json names", dir, ref.Receipt)
		}
	}
	return nil
}
