package command

import (
	"errors"
	"slices"
	"strconv"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// detail is what a row shows of a run that started.
type detail struct {
	Metrics record.Metrics `json:"metrics,omitempty"`
	Tests   *check.Tests   `json:"junit,omitzero"`
	// Repetitions sums up all the runs of the row's role on its case.
	Repetitions record.Metrics `json:"repetitions,omitempty"`
}

// score folds units into rows and metrics, a batch at a time.
type score struct {
	world      *replay.World
	spec       *Spec
	board      *check.Board
	quantities []string
	// batch holds the present batch's runs by role and round, and units counts them.
	batch [][][]run
	units int
	spare replay.Spare[run]

	byRole          []totals
	cases, unstable int64
}

func newScore(w *replay.World, spec *Spec) *score {
	s := &score{world: w, spec: spec, quantities: spec.quantities()}
	var names []string
	for _, role := range spec.Roles {
		names = append(names, role.Name)
		s.batch, s.byRole = append(s.batch, make([][]run, len(spec.rounds()))), append(s.byRole, s.newTotals())
	}
	w.Declare(s.quantities[:len(spec.Measures)], spec.Tags)
	s.board = check.NewBoard(w, names)
	return s
}

func (s *score) newTotals() totals {
	t := totals{samples: make([]check.Sample, len(s.quantities))}
	if s.world.Plan().Version() >= record.V2 {
		t.lacking = make([]lacking, len(s.quantities))
	}
	return t
}

func (s *score) add(u unit, runs []run) error {
	rounds := s.spec.rounds()
	s.batch[u.role][u.round] = runs
	if s.units++; s.units%(len(s.batch)*len(rounds)) != 0 {
		return nil
	}
	cases := len(runs) / rounds[u.round].Repetitions
	for role := range s.batch {
		if len(s.batch[role][0]) != cases*rounds[0].Repetitions {
			return errors.New("plan.json: two roles have other cases in one batch")
		}
	}
	byRole, verdicts := make([][]run, len(s.batch)), make([]check.Judged, len(s.batch))
	for c := range cases {
		s.cases++
		for role := range byRole {
			byRole[role] = s.runsOf(role, c, rounds)
			s.sumUp(role, byRole[role])
		}
		if err := s.emit(byRole, verdicts); err != nil {
			return err
		}
	}
	for _, done := range slices.Concat(s.batch...) {
		s.spare.Give(done)
	}
	return nil
}

// runsOf gathers one role's runs of the batch's c-th case from all the rounds.
func (s *score) runsOf(role, c int, rounds []Round) (runs []run) {
	for i, round := range rounds {
		own := s.batch[role][i][c*round.Repetitions:][:round.Repetitions]
		if len(rounds) == 1 {
			return own
		}
		runs = append(runs, own...)
	}
	return runs
}

// emit gives each repetition of a case its own rows, grouped under the case's name.
func (s *score) emit(byRole [][]run, verdicts []check.Judged) error {
	for repetition := range byRole[0] {
		name, group := byRole[0][0].Case, ""
		if len(byRole[0]) > 1 {
			name, group = name+"#"+strconv.Itoa(repetition+1), name
		}
		for role := range verdicts {
			verdicts[role] = byRole[role][repetition].Judged
			verdicts[role].Case = name
		}
		if _, err := s.board.Add(group, verdicts); err != nil {
			return err
		}
	}
	return nil
}

// sumUp counts one role's runs of one case.
func (s *score) sumUp(role int, runs []run) {
	for i := range runs {
		s.byRole[role].add(&runs[i], s.quantities)
	}
	if len(runs) > 1 && isUnstable(runs) {
		s.unstable++
	}
	if s.world.ShowsRows() {
		for n := range runs {
			runs[n].Shown.Name, runs[n].Shown.Repetition = runs[n].Case, n+1
		}
	}
	if !s.spec.PerCase && !s.world.ShowsDetail() {
		return
	}
	own := s.newTotals()
	for i := range runs {
		own.add(&runs[i], s.quantities)
	}
	if s.spec.PerCase {
		own.report(s.world.Metrics(), "role."+s.spec.Roles[role].Name+".case."+runs[0].Case+".", s.quantities)
	}
	if s.world.ShowsDetail() {
		s.describe(runs, &own)
	}
}

// isUnstable reports whether some runs passed and others, which did run, did not.
func isUnstable(runs []run) bool {
	return slices.ContainsFunc(runs, func(r run) bool { return r.Verdict.Status == check.Passed }) &&
		slices.ContainsFunc(runs, func(r run) bool { return r.Executed && r.Verdict.Status != check.Passed })
}

func (s *score) describe(runs []run, own *totals) {
	summary := record.Metrics{}
	if len(runs) > 1 {
		own.report(summary, "", s.quantities)
	}
	for _, r := range runs {
		d := detail{Metrics: r.Shown.Values, Tests: r.tests, Repetitions: summary}
		if r.Executed && (len(d.Metrics)+len(summary) > 0 || d.Tests != nil) {
			r.Shown.Detail = d
		}
	}
}

func (s *score) close() {
	s.board.Close()
	metrics := s.world.Metrics()
	metrics["cases"] = record.Int(s.cases) // the board counts each repetition
	var all totals
	for i, role := range s.spec.Roles {
		s.byRole[i].report(metrics, "role."+role.Name+".", s.quantities)
		all.add(&run{tests: s.byRole[i].tests}, nil)
	}
	all.report(metrics, "", nil)
	if len(s.spec.Rounds) == 0 {
		return
	}
	repetitions := 0
	for _, round := range s.spec.Rounds {
		repetitions += round.Repetitions
	}
	metrics["repetitions"], metrics["unstable"] = record.Int(repetitions), record.Int(s.unstable)
}
