// Package command is the workflow of the command kind: every role runs every
// case, batch by batch. It is pure, and frozen once released.
package command

import (
	"errors"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/replay"
)

// Name is this workflow's in plans, before its version.
const Name = "command"

// Kind says how to read its trials.
var Kind = replay.Kind{Workflow: Workflow}

// The limits on a plan, which planner and workflow share.
const (
	MaxRepetitions = 1000
	MaxUnits       = 100_000
	// MaxRuns bounds the processes of one role on one batch.
	MaxRuns = 10_000
	// MaxRecords bounds the versions and lists of packages.
	MaxRecords       = 100
	maxRecordedBytes = 16 << 20
)

// Spec is the command kind's part of a plan.
type Spec struct {
	Runtime string `json:"runtime"`
	Roles   []Role `json:"roles"`
	// Batches are the case tables, which all roles share.
	Batches []ledger.Digest `json:"batches"`
	// Rounds is empty where each case runs once.
	Rounds   []Round         `json:"rounds,omitempty"`
	Measures []check.Measure `json:"measures,omitempty"`
	// PerCase adds each case's own statistics to the metrics.
	PerCase bool `json:"per_case,omitzero"`
	// Records are what the trial keeps of the tools and packages around the subject.
	Records []Record `json:"records,omitempty"`
}

// Role is one way of building and running the subject.
type Role struct {
	Name  string            `json:"name"`
	Build [][]string        `json:"build"`
	Run   []string          `json:"run"`
	Env   map[string]string `json:"env"`
	// Model gives the role's cases a model, whose calls are recorded.
	Model bool `json:"model,omitzero"`
	// Setup comes before the builds, and makes Dir where that is a copy.
	Setup [][]string `json:"setup,omitempty"`
	// Dir is where builds and cases start, if not in their usual folders.
	Dir string `json:"dir,omitzero"`
}

// Round is one turn of every role at a batch, each in a container of its own.
type Round struct {
	// Warmups is how often a case runs first without being counted.
	Warmups     int `json:"warmups"`
	Repetitions int `json:"repetitions"`
}

// Record is a file that `custody replay` writes: what a command printed in the runtime, or a blob of the plan.
type Record struct {
	Name string        `json:"name"`
	Argv []string      `json:"argv,omitempty"`
	Blob ledger.Digest `json:"blob,omitzero"`
}

// check refuses a spec that no planner writes, since a plan may be a stranger's.
func (s *Spec) check() error {
	repetitions := 0
	for _, round := range s.rounds() {
		if round.Repetitions < 1 || round.Warmups < 0 || max(round.Repetitions, round.Warmups) > MaxRepetitions {
			return errors.New("plan.json: a round's counts are out of range")
		}
		repetitions += round.Repetitions
	}
	if len(s.Roles) == 0 || repetitions > MaxRepetitions || len(s.Roles)*len(s.Batches)*len(s.rounds()) > MaxUnits || len(s.Records) > MaxRecords {
		return errors.New("plan.json: it has no role, or too many repetitions, units or records")
	}
	return nil
}

func (s *Spec) rounds() []Round {
	if len(s.Rounds) == 0 {
		return []Round{{Repetitions: 1}}
	}
	return s.Rounds
}
