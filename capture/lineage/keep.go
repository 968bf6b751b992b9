package lineage

import (
	"fmt"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
)

// Keep gives a ledger a bundle of each of these trials that it lacks, so that a trial
// there which rests on them can be verified and exported wherever they have gone by then.
func Keep(l *ledger.Ledger, trials []*Trial) error {
	for _, t := range trials {
		held, err := Locate(l, t.Trial.Reference())
		if held == "" && err == nil {
			err = t.keepIn(l)
		}
		if err != nil {
			return fmt.Errorf("keep trial %s in %s: %w", t.Trial.Header.Trial, l.Dir(), err)
		}
	}
	return nil
}

func (t *Trial) keepIn(l *ledger.Ledger) error {
	contents, err := t.contents()
	if err != nil {
		return err
	}
	members, err := contents.Members()
	if err != nil {
		return err
	}
	bundle := store.ReadBundle(members)
	defer bundle.Close()
	return store.KeepUpstream(l, t.Trial.ReceiptDigest, bundle)
}

// contents is the evidence alone. Inputs and images belong in the cache.
func (t *Trial) contents() (c store.Contents, err error) {
	c.Trial = t.Trial
	if t.Journal != nil && t.Journal.Tells(t.Trial) {
		c.Journal = t.Journal
	}
	c.Signatures, err = t.Signatures()
	return c, err
}

// Signatures returns those over the trial's receipt, unchecked.
func (t *Trial) Signatures() ([][]byte, error) {
	if t.Bundle != nil {
		return t.Bundle.Signatures, nil
	}
	if t.Ledger == nil {
		return nil, nil
	}
	return store.Signatures(t.Ledger, t.Trial.ReceiptDigest)
}

// Sources picks from the operator's host paths those for an upstream recipe's inputs, which are named RECIPE/INPUT.
// With no recipe, it picks those for the last one's.
func Sources(all map[string]string, recipe string) map[string]string {
	own := map[string]string{}
	for name, path := range all {
		owner, input, qualified := strings.Cut(name, "/")
		if !qualified {
			owner, input = "", name
		}
		if owner == recipe {
			own[input] = path
		}
	}
	return own
}
