package audit

import (
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// maxEarlier bounds the trials that are verified for their answers. Each trial
// holds a copy of every answer that it reused, so the newest few hold them all.
const maxEarlier = 16

// earlierAnswers offers the model calls of the newest audits that used one of these models.
func earlierAnswers(run capture.Options, clients clients) (offers []capture.Reuse) {
	history := capture.History{Ledger: run.Ledger, Workflow: judge.Run}
	dirs, err := history.Newest(Kind, clients.usedBy)
	if err != nil {
		warn(&run, "no answers are reused: %v", err)
	}
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return filepath.Base(dir) == run.Trial })
	for _, dir := range dirs[:min(len(dirs), maxEarlier)] {
		if verified, err := history.Verify(dir); err != nil {
			warn(&run, "no answers are reused from %s: %v", dir, err)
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

func (c clients) usedBy(plan *record.Plan) bool {
	var spec judge.Spec
	_ = json.Unmarshal(plan.Spec, &spec) // one that cannot be read names no model
	config := spec.Config
	for _, client := range c {
		for _, used := range []*judge.Model{config.Model, config.Reviewer} {
			if used != nil && *used == judge.Model(client.Choice()) {
				return true
			}
		}
	}
	return false
}
