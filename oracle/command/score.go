package command

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Times are the quantities that a plan with rounds reports beside its measures.
var Times = []string{"elapsed_ns", "cpu_ns"}

// run is one counted process.
type run struct {
	check.Judged
	// values go with the spec's quantities; one that is unknown is nil.
	values []*big.Rat
	// tests is nil unless the case expects a JUnit report.
	tests *check.Tests
}

// quantities names the numbers that each run may have.
func (s *Spec) quantities() (names []string) {
	for _, measure := range s.Measures {
		names = append(names, measure.Name)
	}
	if len(s.Rounds) > 0 {
		names = append(names, Times...)
	}
	return names
}

func (r *run) fill(spec *Spec, c *record.Case, o *record.Observation, f *check.Findings) {
	r.Case, r.Verdict, r.Executed, r.values, r.tests = c.Name, f.Verdict, record.Executed(o), f.Values, f.Tests
	if r.tests == nil && slices.ContainsFunc(c.Checks, func(check record.Check) bool { return check.JUnit }) {
		r.tests = new(check.Tests)
	}
	// A wrong answer is not a fast one, so only runs that passed have times.
	if len(spec.Rounds) > 0 && f.Verdict.Status == check.Passed {
		r.values = append(r.values, rat(o.ElapsedNS), rat(o.CPUNS))
	}
}

func rat(n *int64) *big.Rat {
	if n == nil {
		return nil
	}
	return big.NewRat(*n, 1)
}

// totals sums up runs of one role.
type totals struct {
	samples []check.Sample
	tests   *check.Tests
}

func (t *totals) add(r *run) {
	for i, value := range r.values {
		if value != nil {
			t.samples[i].Add(value)
		}
	}
	if r.tests != nil {
		if t.tests == nil {
			t.tests = new(check.Tests)
		}
		t.tests.Add(r.tests)
	}
}

func (t *totals) report(m record.Metrics, prefix string, quantities []string) {
	for i, name := range quantities {
		t.samples[i].Report(m, prefix+name+".")
	}
	if t.tests != nil {
		t.tests.Report(m, prefix+"junit.")
	}
}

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
	w.Measure(s.quantities[:len(spec.Measures)])
	s.board = check.NewBoard(w, names)
	return s
}

func (s *score) newTotals() totals { return totals{samples: make([]check.Sample, len(s.quantities))} }

func (s *score) add(u unit, runs []run) error {
	rounds := s.spec.rounds()
	s.batch[u.role][u.round] = runs
	if s.units++; s.units%(len(s.batch)*len(rounds)) != 0 {
		return nil
	}
	byRole, verdicts := make([][]run, len(s.batch)), make([]check.Judged, len(s.batch))
	for c := range len(runs) / rounds[u.round].Repetitions {
		s.cases++
		for role := range byRole {
			byRole[role] = s.runsOf(role, c, rounds)
			s.sumUp(role, byRole[role])
		}
		if err := s.emit(byRole, verdicts); err != nil {
			return err
		}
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
		s.byRole[role].add(&runs[i])
	}
	if len(runs) > 1 && isUnstable(runs) {
		s.unstable++
	}
	if s.world.ShowsRows() {
		s.name(runs)
	}
	if !s.spec.PerCase && !s.world.ShowsDetail() {
		return
	}
	own := s.newTotals()
	for i := range runs {
		own.add(&runs[i])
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

// name gives each run what even a brief row holds.
func (s *score) name(runs []run) {
	for n, r := range runs {
		r.Shown.Name, r.Shown.Repetition = r.Case, n+1
		if len(s.spec.Measures) > 0 {
			r.Shown.Values = record.Metrics{}
		}
		for i, value := range r.values[:min(len(r.values), len(s.spec.Measures))] {
			if value != nil {
				r.Shown.Values[s.quantities[i]] = record.Exact(value)
			}
		}
	}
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
		all.add(&run{tests: s.byRole[i].tests})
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
