package calls

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/model"
)

// laterRound is how a unit's name tells the rounds of a timed recipe apart.
var laterRound = lazy.Regexp(`/round-([2-9]|\d\d+)`)

// Runs names each of the work's steps that is given a model, and gives the others "". A name stands for
// one repetition of one role on one case, whatever the plan, the batch or the attempt. Answers pass
// only between runs of one name, so that no two repetitions share one.
func Runs(work *replay.Work) []ledger.Digest {
	whole := *work
	whole.Only = nil
	names, round, seen := make([]ledger.Digest, whole.Len()), laterRound().FindString(work.Unit), map[[2]string]int{}
	for i := range names {
		if step := whole.Step(i); step.Relay {
			seen[[2]string{step.Role, step.Name}]++
			names[i] = ledger.Sum(fmt.Appendf(nil, "%q %q %s %d", step.Role, step.Name, round, seen[[2]string{step.Role, step.Name}]))
		}
	}
	if work.Only == nil {
		return names
	}
	only := make([]ledger.Digest, len(work.Only))
	for i, step := range work.Only {
		only[i] = names[step]
	}
	return only
}

// Volatile returns the plan's Matchers, by role.
func Volatile(plan *record.Plan) (map[string]*Matcher, error) {
	matchers := map[string]*Matcher{}
	for role, patterns := range plan.Volatile {
		var err error
		if matchers[role], err = NewMatcher(patterns); err != nil {
			return nil, fmt.Errorf("volatile of role %.80q: %w", role, err)
		}
	}
	return matchers, nil
}

// Trial knows where the logs of an earlier trial are. It is safe for concurrent use.
type Trial struct {
	// ReplayedFrom is given to the logs that Find returns.
	ReplayedFrom string
	Volatile     map[string]*Matcher

	trial *ledger.Trial
	units []*unit
	// byRun lists the attempts at each run, the one that counts first.
	byRun map[ledger.Digest][]*unit
}

// unit is one whose steps were given a model.
type unit struct {
	*ledger.Unit
	runs []ledger.Digest
	role string
	past bool
}

// OpenTrial asks the workflow which runs each unit of a verified trial holds.
func OpenTrial(result *replay.Result, workflow replay.Workflow) (*Trial, error) {
	volatile, err := Volatile(result.Plan)
	if err != nil {
		return nil, err
	}
	t := &Trial{Volatile: volatile, trial: result.Trial, byRun: map[ledger.Digest][]*unit{}}
	listed := map[string]bool{}
	_, err = replay.Verify(result.Trial, workflow, replay.Reader{Effect: func(e replay.Effect) {
		work, isWork := e.Request.(*replay.Work)
		recorded := result.Trial.Unit(e.Unit)
		if !isWork || recorded == nil || listed[e.Unit] {
			return
		}
		listed[e.Unit] = true
		runs := Runs(work)
		if first := slices.IndexFunc(runs, func(run ledger.Digest) bool { return run != "" }); first >= 0 {
			t.units = append(t.units, &unit{Unit: recorded, runs: runs, role: work.Step(first).Role, past: e.Past})
		}
	}})
	// A retry is asked for after the attempt that it supersedes, and the units of earlier plans after all.
	slices.Reverse(t.units)
	slices.SortStableFunc(t.units, func(a, b *unit) int { return cmp.Compare(map[bool]int{true: 1}[a.past], map[bool]int{true: 1}[b.past]) })
	for _, u := range t.units {
		for _, run := range u.runs {
			if run != "" {
				t.byRun[run] = append(t.byRun[run], u)
			}
		}
	}
	return t, err
}

// each passes visit the logs that a unit holds.
func (t *Trial) each(u *unit, visit func(run ledger.Digest, log *Log) error) error {
	if u.Packet == nil {
		left := LeftBy(t.trial, u.Unit)
		for _, run := range slices.DeleteFunc(slices.Clone(u.runs), func(run ledger.Digest) bool { return run == "" || left[run.Encoded()] == nil }) {
			if err := visit(run, left[run.Encoded()]); err != nil {
				return err
			}
		}
		return nil
	}
	step := -1
	return u.Records(func(line []byte) error {
		if step++; step >= len(u.runs) || u.runs[step] == "" {
			return nil
		}
		var o record.Observation
		if err := o.ParseJSON(line); err != nil {
			return err
		}
		o.ReadFrom(u.Unit)
		if log := Of(&o); log != nil {
			return visit(u.runs[step], log)
		}
		return nil
	})
}

// Find adds to found the logs of each of the runs: of all its attempts, or only of the one that counts.
func (t *Trial) Find(runs []ledger.Digest, counting bool, found map[ledger.Digest][]Earlier) error {
	wanted := map[*unit]map[ledger.Digest]bool{}
	for _, run := range runs {
		attempts := t.byRun[run]
		if counting {
			attempts = attempts[:min(len(attempts), 1)]
		}
		for _, u := range attempts {
			if wanted[u] == nil {
				wanted[u] = map[ledger.Digest]bool{}
			}
			wanted[u][run] = true
		}
	}
	for _, u := range t.units {
		if wanted[u] == nil {
			continue
		}
		err := t.each(u, func(run ledger.Digest, log *Log) error {
			if wanted[u][run] {
				id := ledger.Sum([]byte(u.FirstOwner() + run))
				found[run] = append(found[run], Earlier{Log: log, Volatile: t.Volatile[u.role], Run: id, ReplayedFrom: t.ReplayedFrom})
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// AddTo notes who answered the trial's calls.
func (t *Trial) AddTo(history model.History) error {
	for _, u := range t.units {
		err := t.each(u, func(_ ledger.Digest, log *Log) error {
			return log.Each(false, func(call *model.Call) error {
				history.Add(t.trial.Header.Trial, call)
				return nil
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}
