package capture

import (
	"fmt"
	"os"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
)

// inheritance offers the trial that this one continues, and then those that it
// continued in turn. A continuation that was cut short has adopted only some of
// their packets, and the rest must not be observed a second time.
func (s *session) inheritance(workflow replay.Workflow) []Reuse {
	offers := []Reuse{{From: s.ContinueFrom}}
	isNew := func(unit *ledger.Unit) bool {
		return unit.Adoptable() && !slices.ContainsFunc(offers, func(offer Reuse) bool {
			nearer := offer.From.Trial.Unit(unit.Owner.Unit)
			return nearer != nil && nearer.Adoptable()
		})
	}
	seen := map[string]bool{s.Trial: true}
	for old := s.ContinueFrom.Trial.Header.ContinuedFrom; old != nil && !seen[old.Trial]; {
		seen[old.Trial] = true
		trial, err := s.referenced(old)
		if trial != nil && slices.ContainsFunc(trial.Units(), isNew) {
			var result *replay.Result
			if result, err = replay.Verify(trial, workflow, replay.Reader{}); err == nil {
				offers = append(offers, Reuse{From: result})
			}
		}
		if err != nil {
			s.Monitor.Warn(fmt.Sprintf("nothing is adopted from the earlier trial %s: %v", old.Trial, err))
		}
		if trial == nil {
			break
		}
		old = trial.Header.ContinuedFrom
	}
	return offers
}

// referenced opens the trial that a reference names. It is nil if the ledger has none, or another under that ID.
func (s *session) referenced(ref *ledger.Reference) (*ledger.Trial, error) {
	dir, err := s.Ledger.Find(ref.Trial)
	if err != nil || dir == "" {
		return nil, err
	}
	trial, err := ledger.Open(os.DirFS(dir))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if trial.Header.Plan != ref.Plan || ref.Receipt != "" && trial.ReceiptDigest != ref.Receipt {
		return nil, nil
	}
	return trial, nil
}
