package command

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// unit is one role on one batch in one round.
type unit struct {
	spec        *Spec
	role, round int
	batch       ledger.Digest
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
	for _, batch := range spec.Batches {
		for round := range spec.rounds() {
			for turn := range spec.Roles {
				// Another role goes first in each round, so that drift favours none.
				units = append(units, unit{spec, (turn + round) % len(spec.Roles), round, batch})
			}
		}
	}
	score := newScore(w, spec)
	if err := replay.Map(w, units, func(u unit) ([]run, error) { return u.observe(w) }, score.add); err != nil {
		return err
	}
	score.close()
	return nil
}

func (u unit) name() string {
	name := u.spec.Roles[u.role].Name + "/" + u.batch.Encoded()[:16]
	if len(u.spec.Rounds) > 1 {
		name += "/round-" + strconv.Itoa(u.round+1)
	}
	return name
}

func (u unit) work(w *replay.World, table *replay.Table) *replay.Work {
	role, round := &u.spec.Roles[u.role], u.spec.rounds()[u.round]
	work := &replay.Work{Runtime: u.spec.Runtime, Inputs: slices.Sorted(maps.Keys(w.Plan().Inputs)), Table: table, LoadFiles: true}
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
func (u unit) observe(w *replay.World) ([]run, error) {
	table, err := w.Table(u.batch)
	if err != nil {
		return nil, err
	}
	work, round := u.work(w, table), u.spec.rounds()[u.round]
	if len(table.Cases)*len(work.Each) > MaxRuns {
		return nil, fmt.Errorf("plan.json: a batch has more than %d runs", MaxRuns)
	}
	runs := make([]run, 0, len(table.Cases)*round.Repetitions)
	examiner := check.Examiner{Measures: u.spec.Measures}
	var blocked any
	_, err = w.Observe(u.name(), work, func(step int, o *record.Observation) error {
		if step -= len(work.Steps); step < 0 {
			if blocked == nil && o != nil && !o.Succeeded() {
				blocked = replay.Blocked{Step: o} // read only where rows are shown
			}
			return nil
		}
		if step%len(work.Each) < round.Warmups {
			return nil
		}
		c := &table.Cases[step/len(work.Each)]
		findings, err := examiner.Examine(&c.Expect, c.Checks, o)
		runs = runs[:len(runs)+1]
		r := &runs[len(runs)-1]
		if r.fill(u.spec, c, o, &findings); w.ShowsRows() {
			r.Shown = show(w, c, o, blocked)
			r.Shown.LimitNS = w.Plan().Runtimes[work.Runtime].Limits.TimeoutNS
		}
		return err
	})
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
	for i := 0; o != nil && i < len(o.Files); i++ {
		o.Files[i].Data = "" // a row names its files by digest
	}
	return shown
}

// keepRecords has the recorded commands run, and makes each record an output.
func keepRecords(w *replay.World, spec *Spec) error {
	work := &replay.Work{Runtime: spec.Runtime, Inputs: slices.Sorted(maps.Keys(w.Plan().Inputs))}
	// Outputs stay in memory, and a stranger's plan could name one large blob again and again.
	room := maxRecordedBytes
	keep := func(name string, text []byte) error {
		if room -= len(text); room < 0 {
			w.Unobserved(name, fmt.Sprintf("versions and packages may take %d MiB in all", maxRecordedBytes>>20))
			return nil
		}
		return w.Output(name+".txt", text)
	}
	for _, kept := range spec.Records {
		if kept.Blob == "" {
			work.Steps = append(work.Steps, record.Step{Kind: record.KindFact, Name: kept.Name, Argv: kept.Argv})
			continue
		}
		text, err := w.Blob(kept.Blob)
		if err := errors.Join(err, keep(kept.Name, text)); err != nil {
			return err
		}
	}
	if len(work.Steps) == 0 {
		return nil
	}
	_, err := w.Observe("records", work, func(_ int, o *record.Observation) error {
		if o == nil {
			return nil
		}
		if !o.Succeeded() {
			w.Unobserved(o.Name, fmt.Sprintf("its command failed (%s): %+.200q", o.End, o.Note+string(o.Stderr)))
		}
		return keep(o.Name, []byte(o.Stdout+o.Stderr)) // some tools print their version on stderr
	})
	return err
}
