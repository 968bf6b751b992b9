// Package judge is the workflow of the command kind: every role runs every
// case, batch by batch. It is pure, and frozen once released.
package judge

import (
	"errors"
	"maps"
	"slices"
	"strconv"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/observer"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/recipes/internal/judge"
)

// Name is this workflow's in plans.
const Name = "command/v1"

// Spec is the command kind's part of a plan.
type Spec struct {
	Runtime string `json:"runtime"`
	Roles   []Role `json:"roles"`
	// Batches are the case tables, which all roles share.
	Batches []ledger.Digest `json:"batches"`
}

// Role is one way of building and running the subject.
type Role struct {
	Name  string            `json:"name"`
	Build [][]string        `json:"build"`
	Run   []string          `json:"run"`
	Env   map[string]string `json:"env"`
	// Model gives the role's cases a model, whose calls are recorded.
	Model bool `json:"model,omitzero"`
}

// unit is one role on one batch.
type unit struct {
	role  *Role
	batch ledger.Digest
}

// Workflow runs or replays a plan of the command kind.
func Workflow(w *capture.World) error {
	var spec Spec
	if err := errors.Join(w.Spec(&spec), w.Plan().RequireJudges(oracle.ExactOutput, oracle.PairClasses)); err != nil {
		return err
	}
	if len(spec.Roles) == 0 {
		return errors.New("plan.json: it has no role")
	}
	var units []unit
	for _, batch := range spec.Batches {
		for i := range spec.Roles {
			units = append(units, unit{&spec.Roles[i], batch})
		}
	}
	var names []string
	for _, role := range spec.Roles {
		names = append(names, role.Name)
	}
	board := judge.NewBoard(w, names)
	var byRole [][]judge.Judged // the present batch so far
	err := capture.Map(w, units,
		func(u unit) ([]judge.Judged, error) { return u.observe(w, spec.Runtime) },
		func(_ unit, verdicts []judge.Judged) error {
			if byRole = append(byRole, verdicts); len(byRole) < len(spec.Roles) {
				return nil
			}
			defer func() { byRole = nil }()
			return score(board, byRole)
		})
	board.Close()
	return err
}

func score(board *judge.Board, byRole [][]judge.Judged) error {
	verdicts := make([]judge.Judged, len(byRole))
	for i := range byRole[0] {
		for role := range byRole {
			verdicts[role] = byRole[role][i]
		}
		if _, err := board.Add("", verdicts); err != nil {
			return err
		}
	}
	return nil
}

func (u unit) observe(w *capture.World, runtime string) ([]judge.Judged, error) {
	table, err := w.Table(u.batch)
	if err != nil {
		return nil, err
	}
	work := &capture.Work{Runtime: runtime, Inputs: slices.Sorted(maps.Keys(w.Plan().Inputs)), Table: table}
	var needs []string
	for i, argv := range u.role.Build {
		name := "build-" + strconv.Itoa(i+1)
		work.Steps = append(work.Steps, observer.Step{Kind: oracle.Build, Role: u.role.Name, Name: name, Argv: argv, Env: u.role.Env, Needs: needs})
		needs = []string{name}
	}
	work.Each = []observer.Step{{Kind: oracle.Case, Role: u.role.Name, Argv: u.role.Run, Env: u.role.Env, Needs: needs}}
	if u.role.Model {
		work.Each[0] = capture.WithModel(work.Each[0])
	}

	verdicts := make([]judge.Judged, 0, len(table.Cases))
	var blocked any
	_, err = w.Observe(u.role.Name+"/"+u.batch.Encoded()[:16], work, func(step int, o *oracle.Observation) error {
		if step < len(work.Steps) {
			if blocked == nil && o != nil && !o.Succeeded() {
				blocked = capture.Blocked{Step: o}
			}
			return nil
		}
		c := &table.Cases[len(verdicts)]
		verdict := judge.Judged{Case: c.Name, Verdict: c.Expect.Judge(o), Executed: oracle.Executed(o)}
		if w.ShowsRows() {
			verdict.Shown = &judge.Shown{Observation: o, Expected: c.Expect, Detail: blocked}
		}
		verdicts = append(verdicts, verdict)
		return nil
	})
	return verdicts, err
}
