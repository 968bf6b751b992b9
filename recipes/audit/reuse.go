package audit

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

// maxEarlier bounds the trials that are verified for their answers. Each trial
// holds a copy of every answer that it reused, so the newest few hold them all.
const maxEarlier = 16

// earlierAnswers offers the model calls of the newest audits that used one of these models.
// A trial that does not verify offers nothing.
func earlierAnswers(run capture.Options, clients clients) (offers []capture.Reuse) {
	dirs, err := run.Ledger.Trials()
	if err != nil {
		warn(&run, "no answers are reused: %v", err)
	}
	type earlier struct{ dir, begun string }
	var trials []earlier
	for _, dir := range dirs {
		if filepath.Base(filepath.Dir(dir)) == Kind && filepath.Base(dir) != run.Trial && clients.usedBy(dir) {
			trials = append(trials, earlier{dir, peek[ledger.Header](dir, "trial.json").Begun})
		}
	}
	slices.SortStableFunc(trials, func(a, b earlier) int { return strings.Compare(b.begun, a.begun) })
	for _, trial := range trials[:min(len(trials), maxEarlier)] {
		if verified, err := verify(trial.dir); err != nil {
			warn(&run, "no answers are reused from %s: %v", trial.dir, err)
		} else {
			offers = append(offers, answersOf(verified))
		}
	}
	return offers
}

// answersOf offers a verified audit's model calls, and nothing else of it.
func answersOf(trial *replay.Result) capture.Reuse {
	return capture.Reuse{From: trial, Accept: func(unit *ledger.Unit) bool { return unit.Owner.Effect == judge.ModelEffect }}
}

func verify(dir string) (*replay.Result, error) {
	trial, err := ledger.Open(os.DirFS(dir))
	if err != nil {
		return nil, err
	}
	return replay.Verify(trial, Workflow, replay.Reader{})
}

func (c clients) usedBy(dir string) bool {
	config := peek[struct {
		Spec judge.Spec `json:"spec"`
	}](dir, "plan.json").Spec.Config
	for _, client := range c {
		for _, used := range []*judge.Model{config.Model, config.Reviewer} {
			if used != nil && *used == judge.Model(client.Choice()) {
				return true
			}
		}
	}
	return false
}

// peek reads a trial's file unchecked, only to choose which trials are worth verifying.
func peek[T any](dir, name string) (document T) {
	if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
		_ = json.Unmarshal(data, &document)
	}
	return document
}
