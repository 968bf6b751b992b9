// Package reuse says what a trial takes over from the one that it follows, and why it runs the rest.
package reuse

import (
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
)

// Account is true of an open trial as of a sealed one.
type Account struct {
	// From is the ID of the earlier trial.
	From string `json:"from"`
	// Reused counts the units that were taken over and still count.
	Reused int `json:"reused_units"`
	// Causes accounts for all the others.
	Causes []*Cause `json:"causes"`
}

// Cause is why some units of one role or tool run.
type Cause struct {
	Role   string `json:"role"`
	Reason string `json:"reason"`
	Units  int    `json:"units"`
	Runs   int    `json:"runs"`
}

// unit is a request, without the bulk of its cases.
type unit struct {
	role  string
	cases []string
	runs  int
	work  replay.Work
}

type explainer struct {
	trial   *replay.Result
	account Account
	present map[string]bool
	fresh   []*unit
	// roles holds the earlier trials' roles, and known their cases by role. A case's
	// unit is the last that held it and no longer counts, or nil.
	roles map[string]bool
	known map[[2]string]*unit
	// repeated holds the units that an earlier plan asked for too.
	repeated map[string]bool
}

// Explain returns nil for a trial that follows no other.
func Explain(trial *replay.Result) (*Account, error) {
	if trial.Plan.Earlier == nil {
		return nil, nil
	}
	x := &explainer{
		trial: trial, account: Account{From: trial.Plan.Earlier.Trial},
		present: map[string]bool{}, roles: map[string]bool{}, known: map[[2]string]*unit{}, repeated: map[string]bool{},
	}
	if _, err := oracle.Verify(trial.Trial, replay.Reader{Effect: x.note}); err != nil {
		return nil, err
	}
	causes := map[[2]string]*Cause{}
	for _, u := range x.fresh {
		reason, err := x.reason(u)
		if err != nil {
			return nil, err
		}
		cause := causes[[2]string{u.role, reason}]
		if cause == nil {
			cause = &Cause{Role: u.role, Reason: reason}
			causes[[2]string{u.role, reason}], x.account.Causes = cause, append(x.account.Causes, cause)
		}
		cause.Units, cause.Runs = cause.Units+1, cause.Runs+u.runs
	}
	return &x.account, nil
}

// note hears first of the present plan's effects, and then of the earlier plans', oldest first.
func (x *explainer) note(e replay.Effect) {
	work, isWork := e.Request.(*replay.Work)
	if !isWork {
		return
	}
	if !e.Past {
		x.present[e.Unit] = true
		if held := x.trial.Trial.Unit(e.Unit); held != nil && held.FirstPlan() != x.trial.Trial.Header.Plan {
			x.account.Reused++
		} else {
			x.fresh = append(x.fresh, describe(work))
		}
		return
	}
	x.repeated[e.Unit] = true
	if len(x.fresh) == 0 || work.Only != nil {
		return
	}
	u := describe(work)
	x.roles[u.role] = true
	for _, name := range u.cases {
		if x.known[[2]string{u.role, name}] = u; x.present[e.Unit] {
			x.known[[2]string{u.role, name}] = nil
		}
	}
}

func describe(work *replay.Work) *unit {
	u := &unit{work: *work}
	u.role, _, _ = strings.Cut(capture.BaseName(work.Unit), "/")
	for i := range work.Len() {
		if work.IsCase(i) {
			u.runs, u.cases = u.runs+1, append(u.cases, work.Step(i).Name)
		}
	}
	u.cases = slices.Compact(u.cases)
	if u.cases == nil {
		u.cases = []string{""} // it only records versions
	}
	if work.Table != nil {
		u.work.Table = &replay.Table{Digest: work.Table.Digest}
	}
	return u
}

func (x *explainer) reason(u *unit) (string, error) {
	switch {
	case x.repeated[u.work.Unit]:
		return "it was not observed then", nil
	case u.work.Only != nil:
		return "a retry of " + strings.Join(u.work.Scope.Retry.Statuses, " and "), nil
	case !x.roles[u.role]:
		return "it is new", nil
	}
	reason := "new cases"
	for _, name := range u.cases {
		if before, known := x.known[[2]string{u.role, name}]; before != nil {
			return x.changes(before, u)
		} else if known {
			reason = "more repetitions"
		}
	}
	return reason, nil
}
