package query

import (
	"errors"
	"fmt"
	"slices"

	"github.com/custody/custody/ledger"
)

// ErrSameTrial is one trial given twice.
var ErrSameTrial = errors.New("are the same trial, whose rows would count twice")

// sharingRuns names the verified trials that may hold the same runs, since one
// adopted from another, or both from a third. It refuses two that are one trial.
func sharingRuns(trials []*trial) ([]string, error) {
	named, holder, shares := map[ledger.Digest]string{}, map[ledger.Reference]string{}, map[string]bool{}
	for _, t := range trials {
		receipt := t.verified.Trial.ReceiptDigest
		if other, twice := named[receipt]; twice && receipt != "" {
			return nil, fmt.Errorf("%s and %s %w", other, t.name, ErrSameTrial)
		}
		named[receipt] = t.name
		for _, origin := range append(slices.Clone(t.verified.Summary.AdoptedFrom), t.verified.Trial.Reference()) {
			if other, held := holder[origin]; held {
				shares[other], shares[t.name] = true, true
			}
			holder[origin] = t.name
		}
	}
	names := []string{}
	for _, t := range trials {
		if shares[t.name] {
			names = append(names, t.name)
		}
	}
	return names, nil
}
