package check

import (
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Judged is one role's verdict on one case.
type Judged struct {
	Case    string
	Verdict Verdict
	// Executed says that the subject's process ran.
	Executed bool
	// Unit holds the observation, if there is one.
	Unit string
	// Earlier is the attempt that this one superseded, or nil.
	Earlier *Judged
	// Shown is nil unless someone reads the rows.
	Shown *replay.Run
}

// Board emits verdicts and counts them. Two roles are classed as suspect and reference.
type Board struct {
	world *replay.World
	roles []string
	cases int64
	all   Tally
	// byRole and executed go with roles.
	byRole   []Tally
	executed []bool
	// row is used again for each verdict, which saves an allocation.
	row replay.Row
}

// NewBoard starts the count for these roles.
func NewBoard(w *replay.World, roles []string) *Board {
	return &Board{world: w, roles: roles, byRole: make([]Tally, len(roles)), executed: make([]bool, len(roles))}
}

// Add emits one case's verdicts, one for each role in order, and returns its class.
func (b *Board) Add(group string, verdicts []Judged) (class string, err error) {
	if b.cases++; len(verdicts) == 2 {
		class = Classify(verdicts[0].Verdict, verdicts[1].Verdict)
		b.all.Count(class)
	}
	for i := range verdicts {
		v := &verdicts[i]
		b.all.Count(v.Verdict.Status)
		b.byRole[i].Count(v.Verdict.Status)
		b.executed[i] = b.executed[i] || v.Executed
		b.row = replay.Row{Role: b.roles[i], Case: v.Case, Class: class, Group: group}
		if v.Shown != nil {
			b.row.Run = *v.Shown
		}
		if err := v.Emit(b.world, &b.row); err != nil {
			return "", err
		}
	}
	return class, nil
}

// Close sets the metrics. A role with no executed case makes the trial incomplete.
func (b *Board) Close() {
	metrics := b.world.Metrics()
	metrics["cases"] = record.Int(b.cases)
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
