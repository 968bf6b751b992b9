package command

import (
	"math/big"
	"slices"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

// Times are the quantities that a plan with rounds reports beside its measures.
var Times = []string{"elapsed_ns", "cpu_ns"}

// run is one counted process.
type run struct {
	check.Judged
	// values go with the spec's quantities; one that is unknown is nil.
	values []*big.Rat
	// unreadable names the measures for which it printed something that is no number.
	unreadable []string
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
	r.unreadable = f.Unreadable
	if r.tests == nil && slices.ContainsFunc(c.Checks, func(check record.Check) bool { return check.JUnit }) {
		r.tests = new(check.Tests)
	}
	// A wrong answer is not a fast one, so only runs that passed have times.
	if len(spec.Rounds) > 0 && f.Verdict.Status == check.Passed {
		r.values = append(r.values, rat(o.ElapsedNS), rat(o.CPUNS))
	}
}

// showValues gives the run's row its measures.
func (r *run) showValues(spec *Spec) {
	if len(spec.Measures) > 0 {
		r.Shown.Values, r.Shown.Unreadable = record.Metrics{}, r.unreadable
	}
	for i, value := range r.values[:min(len(r.values), len(spec.Measures))] {
		if value != nil {
			r.Shown.Values[spec.Measures[i].Name] = record.Exact(value)
		}
	}
}

func rat(n *int64) *big.Rat {
	if n == nil {
		return nil
	}
	return new(big.Rat).SetInt64(*n)
}

// totals sums up runs of one role.
type totals struct {
	samples []check.Sample
	// lacking goes with samples. Version 1 has none.
	lacking []lacking
	tests   *check.Tests
}

// lacking counts the runs that gave a quantity no value.
type lacking struct {
	// failed ones did not get far enough to be read, or to be timed.
	failed, missing, unreadable int64
}

func (t *totals) add(r *run, quantities []string) {
	for i := range t.lacking {
		switch {
		case i >= len(r.values):
			t.lacking[i].failed++
		case r.values[i] != nil:
		case slices.Contains(r.unreadable, quantities[i]):
			t.lacking[i].unreadable++
		default:
			t.lacking[i].missing++
		}
	}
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
		if t.lacking != nil {
			m[prefix+name+".failed"] = record.Int(t.lacking[i].failed)
			m[prefix+name+".missing"] = record.Int(t.lacking[i].missing)
			m[prefix+name+".unreadable"] = record.Int(t.lacking[i].unreadable)
		}
	}
	if t.tests != nil {
		t.tests.Report(m, prefix+"junit.")
	}
}
