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
	// Batches are version 1's case tables, which all roles share.
	Batches []ledger.Digest `json:"batches"`
	// Tables each hold all the cases, in the same batches. Roles that expect the same share one.
	Tables [][]Batch `json:"tables,omitempty" since:"2"`
	// Tags names those of all roles and cases.
	Tags []string `json:"tags,omitempty" since:"2"`
	// Rounds is empty where each case runs once.
	Rounds   []Round         `json:"rounds,omitempty"`
	Measures []check.Measure `json:"measures,omitempty"`
	// PerCase adds each case's own statistics to the metrics.
	PerCase bool `json:"per_case,omitzero"`
	// Records are what the trial keeps of the tools and packages around the subject.
	Records []Record `json:"records,omitempty"`
	// Recording is what the commands of the Records see.
	Recording View `json:"recording,omitzero" since:"2"`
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
	// Table is an index in the spec's Tables.
	Table int               `json:"table,omitzero" since:"2"`
	Sees  View              `json:"sees,omitzero" since:"2"`
	Tags  map[string]string `json:"tags,omitempty" since:"2"`
}

// View names those of the plan's inputs and host tools that some units see.
type View struct {
	Inputs []string `json:"inputs,omitempty"`
	Tools  []string `json:"tools,omitempty"`
}

// Batch is some cases, each a line in every one of its blobs. Only Cases and
// Parts are in a unit's request, so the others can change without a new run.
type Batch struct {
	// Cases is what each process is given, and Expect, if any case expects more than exit code 0, what it must do.
	Cases  ledger.Digest `json:"cases"`
	Expect ledger.Digest `json:"expect,omitzero"`
	// Tags, if any case has one, holds an object for each.
	Tags ledger.Digest `json:"tags,omitzero"`
	// Parts gives, for each per-case input, the manifest of the files that these cases name.
	Parts map[string]ledger.Digest `json:"parts,omitempty"`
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

// check refuses a spec that no planner writes, since a plan may be a stranger's. It makes a table of version 1's batches.
func (s *Spec) check() error {
	if len(s.Tables) == 0 {
		s.Tables = make([][]Batch, 1)
		for _, batch := range s.Batches {
			s.Tables[0] = append(s.Tables[0], Batch{Cases: batch})
		}
	}
	for _, role := range s.Roles {
		if role.Table < 0 || role.Table >= len(s.Tables) || len(s.Tables[role.Table]) != len(s.Tables[0]) {
			return errors.New("plan.json: a role has no table, or one of other batches")
		}
	}
	repetitions := 0
	for _, round := range s.rounds() {
		if round.Repetitions < 1 || round.Warmups < 0 || max(round.Repetitions, round.Warmups) > MaxRepetitions {
			return errors.New("plan.json: a round's counts are out of range")
		}
		repetitions += round.Repetitions
	}
	if len(s.Roles) == 0 || repetitions > MaxRepetitions || len(s.Roles)*len(s.Tables[0])*len(s.rounds()) > MaxUnits || len(s.Records) > MaxRecords {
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
