// Package judge holds what the workflows of several kinds share. Like the
// oracle it is pure, and frozen once released.
package judge

import (
	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle"
)

// Judged is one role's verdict on one case.
type Judged struct {
	Case    string
	Verdict oracle.Verdict
	// Executed says that the subject's process ran.
	Executed bool
	// Shown is nil unless someone reads the rows.
	Shown *Shown
}

// Shown is what a row shows beside its verdict.
type Shown struct {
	Observation      *oracle.Observation
	Expected, Detail any
}

// Board emits verdicts and counts them. Two roles are classed as suspect and reference.
type Board struct {
	world *capture.World
	roles []string
	cases int64
	all   oracle.Tally
	// byRole and executed go with roles.
	byRole   []oracle.Tally
	executed []bool
}

// NewBoard starts the count for these roles.
func NewBoard(w *capture.World, roles []string) *Board {
	return &Board{world: w, roles: roles, byRole: make([]oracle.Tally, len(roles)), executed: make([]bool, len(roles))}
}

// Add emits one case's verdicts, one for each role in order, and returns its class.
func (b *Board) Add(group string, verdicts []Judged) (class string, err error) {
	if b.cases++; len(verdicts) == 2 {
		class = oracle.Classify(verdicts[0].Verdict, verdicts[1].Verdict)
		b.all.Count(class)
	}
	var row capture.Row
	for i := range verdicts {
		v := &verdicts[i]
		b.all.Count(v.Verdict.Status)
		b.byRole[i].Count(v.Verdict.Status)
		b.executed[i] = b.executed[i] || v.Executed
		row = capture.Row{Role: b.roles[i], Case: v.Case, Status: v.Verdict.Status, Reason: v.Verdict.Reason, Class: class, Group: group}
		if v.Shown != nil {
			row.Observation, row.Expected, row.Detail = v.Shown.Observation, v.Shown.Expected, v.Shown.Detail
		}
		if err := b.world.Emit(&row); err != nil {
			return "", err
		}
	}
	return class, nil
}

// Close sets the metrics. A role with no executed case makes the trial incomplete.
func (b *Board) Close() {
	metrics := b.world.Metrics()
	metrics["cases"] = oracle.Int(b.cases)
	b.all.Statuses(metrics, "")
	if len(b.roles) == 2 {
		b.all.Classes(metrics, "")
	}
	for i, role := range b.roles {
		b.byRole[i].Statuses(metrics, "role."+role+".")
		if !b.executed[i] {
			b.world.Unobserved("role "+role, "no case was executed")
		}
	}
}
