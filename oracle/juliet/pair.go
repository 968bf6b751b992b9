// Package juliet holds the workflows of the juliet kind. The planner decides
// every command; these only ask for them and judge the records. They are pure,
// and frozen once released.
package juliet

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// PairName is the name in plans of the workflow Pair, before its version.
const PairName = "juliet-pair"

// PairKind says how to read its trials.
var PairKind = replay.Kind{Workflow: Pair, GroupNoun: "weakness"}

// PairSpec is the plan of two functions of one case, on a pool of inputs.
type PairSpec struct {
	Runtime string `json:"runtime"`
	// Roles are the suspect and the reference.
	Roles [2]PairRole `json:"roles"`
	Pool  []string    `json:"pool"`
}

// PairRole is one function of the case.
type PairRole struct {
	Name string `json:"name"`
	// Steps are the facts and builds, all of which must succeed before any case counts.
	Steps []record.Step `json:"steps"`
	Run   []string      `json:"run"`
}

// Pair runs or replays a PairSpec.
func Pair(w *replay.World) error {
	var spec PairSpec
	if err := errors.Join(w.Spec(&spec), w.Plan().RequireJudges(Uint32Add, check.ExactOutput, check.PairClasses)); err != nil {
		return err
	}
	expected, err := PoolExpectations(spec.Pool)
	if err != nil {
		return fmt.Errorf("plan.json: %w", err)
	}
	var byRole [][]check.Judged
	err = replay.Map(w, spec.Roles[:],
		func(role PairRole) ([]check.Judged, error) { return spec.observe(w, role, expected) },
		func(_ PairRole, verdicts []check.Judged) error {
			byRole = append(byRole, verdicts)
			return nil
		})
	if err != nil {
		return err
	}
	board := check.NewBoard(w, []string{spec.Roles[0].Name, spec.Roles[1].Name})
	for i := range spec.Pool {
		if _, err := board.Add("", []check.Judged{byRole[0][i], byRole[1][i]}); err != nil {
			return err
		}
	}
	board.Close()
	return nil
}

// PoolExpectations is what checked addition must print for each input.
func PoolExpectations(pool []string) ([]record.Expect, error) {
	expected := make([]record.Expect, len(pool))
	seen := map[string]bool{}
	for i, input := range pool {
		var err error
		if expected[i], err = CheckedAdd(input, "data value is too large to perform arithmetic safely."); err != nil {
			return nil, err
		}
		if seen[input] {
			return nil, fmt.Errorf("input %s is in the pool twice", input)
		}
		seen[input] = true
	}
	return expected, nil
}

func (s *PairSpec) observe(w *replay.World, role PairRole, expected []record.Expect) ([]check.Judged, error) {
	work := &replay.Work{Runtime: s.Runtime, Inputs: slices.Sorted(maps.Keys(w.Plan().Inputs)), Steps: slices.Clone(role.Steps), WholeStreams: true}
	work.Scope.Tools = slices.Sorted(maps.Keys(w.Plan().Runtimes[s.Runtime].Tools))
	var needs []string
	for _, step := range role.Steps {
		needs = append(needs, step.Name)
	}
	for _, input := range s.Pool {
		work.Steps = append(work.Steps, record.Step{
			Kind: record.KindCase, Role: role.Name, Name: input, Argv: role.Run, Stdin: record.Bytes(input + "\n"), Needs: needs,
		})
	}
	verdicts := make([]check.Judged, len(s.Pool))
	slot := func(i int) *check.Judged {
		if i < len(role.Steps) {
			return nil
		}
		return &verdicts[i-len(role.Steps)]
	}
	var blocked any
	err := check.Observe(w, role.Name, work, slot, func(i int, o *record.Observation) error {
		step := &work.Steps[i]
		if i < len(role.Steps) {
			if blocked == nil && failed(step, o) {
				blocked = replay.Blocked{Step: o}
				w.Unobserved("role "+role.Name, whyFailed(step, o))
			}
			return nil
		}
		expect := expected[i-len(role.Steps)]
		judged := check.Judged{Case: step.Name, Verdict: check.Exact(&expect, o), Executed: record.Executed(o)}
		if w.ShowsRows() {
			judged.Shown = &replay.Run{Observation: w.Shown(o), Expected: expect, Detail: blocked}
		}
		*slot(i) = judged
		return nil
	})
	return verdicts, err
}

// failed reports whether a fact or build was tried and did not succeed.
func failed(step *record.Step, o *record.Observation) bool {
	return o != nil && o.End != record.EndSkipped && !step.SucceededIn(o)
}

func whyFailed(step *record.Step, o *record.Observation) string {
	if o.Succeeded() {
		return fmt.Sprintf("the runtime's %s is %+.200q, and the plan needs %+q", step.Name, o.Stdout, *step.Want)
	}
	return fmt.Sprintf("%s %s failed (%s): %+.300q", step.Kind, step.Name, o.End, o.Note+string(o.Stderr))
}
