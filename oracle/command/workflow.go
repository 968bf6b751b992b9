package command

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// unit is one role on one batch in one round.
type unit struct {
	spec        *Spec
	role, round int
	batch       *Batch
}

// Workflow runs or replays a plan of the command kind.
func Workflow(w *replay.World) error {
	spec := new(Spec)
	known := w.Plan().RequireJudges(check.ExactOutput, check.PairClasses, check.OutputChecks, check.Statistics)
	if err := errors.Join(w.Spec(spec), known); err != nil {
		return err
	}
	if err := spec.check(); err != nil {
		return err
	}
	if err := keepRecords(w, spec); err != nil {
		return err
	}
	var units []unit
	for batch := range spec.Tables[0] {
		for round := range spec.rounds() {
			for turn := range spec.Roles {
				// Another role goes first in each round, so that drift favours none.
				role := (turn + round) % len(spec.Roles)
				units = append(units, unit{spec, role, round, &spec.Tables[spec.Roles[role].Table][batch]})
			}
		}
	}
	score := newScore(w, spec)
	if err := replay.Map(w, units, func(u unit) ([]run, error) { return u.observe(w, &score.spare) }, score.add); err != nil {
		return err
	}
	score.close()
	return nil
}

func (u unit) name() string {
	name := u.spec.Roles[u.role].Name + "/" + u.batch.Cases.Encoded()[:16]
	if len(u.spec.Rounds) > 1 {
		name += "/round-" + strconv.Itoa(u.round+1)
	}
	return name
}

func (u unit) work(w *replay.World, table *replay.Table) *replay.Work {
	role, round := &u.spec.Roles[u.role], u.spec.rounds()[u.round]
	work := role.Sees.work(w, u.spec.Runtime)
	work.Table = table
	work.Scope.Parts, work.Scope.Basis = u.batch.Parts, u.batch.basis(u.spec.Measures)
	work.Transient = !w.ShowsDetail()
	var needs []string
	build := func(name string, argv []string, env map[string]string, dir string) {
		work.Steps = append(work.Steps, record.Step{Kind: record.KindBuild, Role: role.Name, Name: name, Argv: argv, Env: env, Dir: dir, Needs: needs})
		needs = []string{name}
	}
	for i, argv := range role.Setup {
		build("setup-"+strconv.Itoa(i+1), argv, nil, "")
	}
	for i, argv := range role.Build {
		build("build-"+strconv.Itoa(i+1), argv, role.Env, role.Dir)
	}
	each := record.Step{Kind: record.KindCase, Role: role.Name, Argv: role.Run, Env: role.Env, Dir: role.Dir, Needs: needs}
	if role.Model {
		each = replay.WithModel(each)
	}
	work.Each = slices.Repeat([]record.Step{each}, round.Warmups+round.Repetitions)
	return work
}

// observe returns the counted runs: all the first case's, then the second's, and so on.
func (u unit) observe(w *replay.World, spare *replay.Spare[run]) ([]run, error) {
	table, err := u.batch.load(w)
	if err != nil {
		return nil, err
	}
	defer w.Release(table)
	work, round := u.work(w, table), u.spec.rounds()[u.round]
	if len(table.Cases)*len(work.Each) > MaxRuns {
		return nil, fmt.Errorf("plan.json: a batch has more than %d runs", MaxRuns)
	}
	runs := spare.Take(len(table.Cases) * round.Repetitions)
	counted := func(step int) *run {
		if step -= len(work.Steps); step < 0 || step%len(work.Each) < round.Warmups {
			return nil
		}
		return &runs[step/len(work.Each)*round.Repetitions+step%len(work.Each)-round.Warmups]
	}
	slot := func(step int) *check.Judged {
		if r := counted(step); r != nil {
			return &r.Judged
		}
		return nil
	}
	examiner := check.Examiner{Version: w.Plan().Version(), Measures: u.spec.Measures}
	var blocked any
	err = check.Observe(w, u.name(), work, slot, func(step int, o *record.Observation) error {
		if step == 0 {
			blocked = nil // a retry builds afresh
		}
		if step < len(work.Steps) && blocked == nil && o != nil && !o.Succeeded() {
			blocked = replay.Blocked{Step: o} // read only where rows are shown
		}
		r := counted(step)
		if r == nil {
			return nil
		}
		c := &table.Cases[(step-len(work.Steps))/len(work.Each)]
		findings, err := examiner.Examine(&c.Expect, c.Checks, o)
		if r.fill(u.spec, c, o, &findings); w.ShowsRows() {
			r.Shown = show(w, c, o, blocked)
			r.showValues(u.spec)
		}
		return err
	})
	if err != nil || !w.ShowsRows() {
		return runs, err
	}
	tags, err := u.batch.tags(w, &u.spec.Roles[u.role], len(table.Cases))
	for i := 0; i < len(runs) && err == nil; i++ {
		runs[i].Shown.Tags = tags[i/round.Repetitions]
	}
	return runs, err
}

// expectation is all that a case had to do, as a row shows it.
type expectation struct {
	Exact  record.Expect  `json:",embed"`
	Checks []record.Check `json:"checks"`
}

func show(w *replay.World, c *record.Case, o *record.Observation, blocked any) *replay.Run {
	if !w.ShowsDetail() {
		return &replay.Run{Observation: w.Shown(o)}
	}
	shown := &replay.Run{Observation: o, Expected: c.Expect, Detail: blocked}
	if len(c.Checks) > 0 {
		shown.Expected = expectation{c.Expect, c.Checks}
	}
	return shown
}
