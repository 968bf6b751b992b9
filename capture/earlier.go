package capture

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Reuse offers one trial's packets for unchanged requests.
type Reuse struct {
	From *replay.Result
	// Accept narrows the offer; nil offers every adoptable unit.
	Accept func(*ledger.Unit) bool
}

// History finds the earlier trials of a ledger. Nothing is taken from one that does not verify.
type History struct {
	Ledger   *ledger.Ledger
	Workflow replay.Workflow
}

// Verify opens and verifies the trial in dir.
func (h History) Verify(dir string) (*replay.Result, error) {
	trial, err := ledger.Open(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	return replay.Verify(trial, h.Workflow, replay.Reader{})
}

// find verifies the trial that a reference names. It is nil if the ledger has none, or another under that ID.
func (h History) find(ref *ledger.Reference) (*replay.Result, error) {
	dir, err := h.Ledger.Find(ref.Trial)
	if err != nil || dir == "" {
		return nil, err
	}
	found, err := h.Verify(dir)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", dir, err)
	}
	if found.Trial.Header.Plan != ref.Plan || ref.Receipt != "" && found.Trial.ReceiptDigest != ref.Receipt {
		return nil, nil
	}
	return found, nil
}

// findFollowed is find for the trial that a plan follows.
func (h History) findFollowed(named *record.Earlier) (*replay.Result, error) {
	return h.find(&ledger.Reference{Trial: named.Trial, Plan: named.Plan, Receipt: named.Receipt})
}

// Newest lists the folders of a recipe's trials whose plans fit, newest first.
func (h History) Newest(recipe string, fits func(*record.Plan) bool) ([]string, error) {
	dirs, err := h.Ledger.Trials()
	dirs = slices.DeleteFunc(dirs, func(dir string) bool {
		return filepath.Base(filepath.Dir(dir)) != recipe || !fits(Peek[record.Plan](dir, "plan.json"))
	})
	begun := map[string]string{}
	for _, dir := range dirs {
		begun[dir] = Peek[ledger.Header](dir, "trial.json").Begun
	}
	slices.SortStableFunc(dirs, func(a, b string) int { return strings.Compare(begun[b], begun[a]) })
	return dirs, err
}

// Peek reads a file of the trial in dir unchecked, only to choose which trials are worth verifying.
func Peek[T any](dir, name string) *T {
	document := new(T)
	if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
		_ = json.Unmarshal(data, document)
	}
	return document
}

// continued offers the trial that this one continues, and then those that it
// continued in turn. A continuation that was cut short has adopted only some of
// their packets, and the rest must not be observed a second time.
func (s *session) continued() (offers []Reuse) {
	seen := map[string]bool{s.Trial: true}
	for old := s.ContinueFrom; old != nil; {
		offers = append(offers, Reuse{From: old})
		ref := old.Trial.Header.ContinuedFrom
		if ref == nil || seen[ref.Trial] {
			break
		}
		seen[ref.Trial] = true
		var err error
		if old, err = s.history.find(ref); err != nil {
			s.Monitor.Warn(fmt.Sprintf("nothing is adopted from the earlier trial %s: %v", ref.Trial, err))
		}
	}
	return offers
}

// followed lists the trials that this one continues, and then the one that its plan follows.
func (s *session) followed() (trials []*replay.Result, err error) {
	if s.shard != nil && s.shard.Trial.Header.ContinuedFrom != nil {
		if s.ContinueFrom, err = s.history.find(s.shard.Trial.Header.ContinuedFrom); err != nil {
			return nil, err
		}
	}
	add := func(old *replay.Result) {
		if old != nil && !slices.ContainsFunc(trials, func(r *replay.Result) bool { return r.Trial.Reference() == old.Trial.Reference() }) {
			trials = append(trials, old)
		}
	}
	for _, offer := range slices.Concat(s.continued(), s.Reuse) {
		add(offer.From)
	}
	if named := s.containers.plan.Earlier; named != nil && s.shard != nil {
		old, err := s.history.findFollowed(named)
		add(old)
		return trials, err
	}
	return trials, nil
}

// offered finds a packet to adopt for the effect.
func (s *session) offered(e replay.Effect, request ledger.Digest) (*ledger.Trial, *ledger.Unit) {
	for _, offer := range s.Reuse {
		from := offer.From.Trial
		unit := from.Unit(e.Unit)
		switch {
		case unit == nil || !unit.Adoptable() || unit.Owner.Effect != e.Kind || unit.Owner.Request != request:
		case e.Kind == record.V1.Of("run") && from.Header.Plan != s.recorder.Trial.Header.Plan: // its request names inputs, not their content
		case offer.Accept == nil || offer.Accept(unit):
			return from, unit
		}
	}
	return nil, nil
}
