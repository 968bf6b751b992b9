// Package diff says how two verified trials differ: in what was planned, in
// where it ran, and in what came of it. It keeps apart from the outcomes only
// custody's own timings and costs, and what a recipe or a sanitizer marks as varying.
//
// It reads both trials once, side by side, and holds no more than a short
// digest of each row whose partner it has yet to meet.
package diff

import (
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
)

// Options tune a comparison.
type Options struct {
	// Limit is the most changes of each kind to list; all are counted.
	Limit int
	// VerdictsOnly leaves outputs and metrics out of the outcome.
	VerdictsOnly bool
	// SampleOfA says that B is a spot check of A, although A is one itself.
	SampleOfA bool
}

// Diff is how trial B differs from trial A.
type Diff struct {
	A Side `json:"a"`
	B Side `json:"b"`
	// Same says that the outcomes agree: the trials' statuses, and every row's
	// verdict, exit, standard output and files, and the metrics.
	Same bool `json:"same"`

	// Sample is set if one trial is a spot check. Then only its rows are compared, and no metrics, which sum up other cases.
	Sample *Sample `json:"sample,omitzero"`
	// Unpinned names what of a host runtime could not be compared.
	Unpinned string `json:"unpinned,omitzero"`

	Plan    Changes `json:"plan"`
	Runtime Changes `json:"runtime"`
	Rows    Rows    `json:"verdicts"`
	Metrics Changes `json:"metrics"`
	// Costs are the metrics of time and model use, and those that a recipe marks as measured. They are no outcomes.
	Costs Changes `json:"costs"`
	// Times holds each role of two timed trials, the one that changed most first. They are no outcomes either.
	Times []TimeChange `json:"times"`
	// Masked names all that was left out of the comparison of outputs because it varies.
	Masked []string `json:"masked"`
	// Uncompared names what either recipe keeps from being compared.
	Uncompared []string `json:"uncompared"`
	// Unmarked names the recipe's metrics that differ and are not marked as measured.
	Unmarked []string `json:"unmarked_metrics"`
}

// Sample counts the rows of the whole trial: those that were compared, and all.
type Sample struct {
	Rows int `json:"rows"`
	Of   int `json:"of"`

	side int
}

// Side is one of the two trials.
type Side struct {
	Trial   string        `json:"trial"`
	Recipe  string        `json:"recipe"`
	Path    string        `json:"path"`
	Status  string        `json:"status"`
	Plan    ledger.Digest `json:"plan"`
	Receipt ledger.Digest `json:"receipt,omitzero"`
	Labels  []string      `json:"labels"`
	// ElapsedNS adds up the times of its rows.
	ElapsedNS int64 `json:"elapsed_ns"`
}

// Changes counts differences, and lists the first.
type Changes struct {
	Count int      `json:"count"`
	First []Change `json:"first"`

	limit int
}

// Change is a named thing in both trials, as text. It is empty where a trial lacks it.
type Change struct {
	Name string `json:"name"`
	A    string `json:"a"`
	B    string `json:"b"`
}

func (c *Changes) add(name, a, b string) {
	if a == b {
		return
	}
	if c.Count++; len(c.First) < c.limit {
		a, b = excerpts(a, b)
		c.First = append(c.First, Change{name, a, b})
	}
}

// Compare compares two trials of any plans. Rows are paired by role and case.
func Compare(a, b *evidence.Verified, opts Options) (*Diff, error) {
	none := Changes{limit: opts.Limit}
	d := &Diff{A: sideOf(a), B: sideOf(b), Plan: none, Runtime: none, Metrics: none, Costs: none}
	if side := sampleSide(a, b, opts); side >= 0 {
		d.Sample = &Sample{side: side}
	}
	if err := d.comparePlans(a, b); err != nil {
		return nil, err
	}
	masks, err := masksOf(a, b)
	if err != nil {
		return nil, err
	}
	if err := d.compareRows(a, b, masks, opts.Limit); err != nil {
		return nil, err
	}
	sameStatus := d.A.Status == d.B.Status
	if d.Sample != nil {
		sameStatus = []Side{d.A, d.B}[d.Sample.side].Status == ledger.StatusComplete
	} else {
		if err := d.compareTimes(a, b); err != nil {
			return nil, err
		}
		d.compareMetrics(a.Summary.Metrics, b.Summary.Metrics, masks.measures)
	}
	d.Masked = masks.names()
	d.Uncompared = slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Uncompared(), b.Uncompared()))))
	d.Same = sameStatus && d.Rows.Verdict.Count+d.Rows.OnlyA.Count+d.Rows.OnlyB.Count == 0 &&
		(opts.VerdictsOnly || d.Rows.Output.Count+d.Metrics.Count == 0)
	return d, nil
}

func sideOf(v *evidence.Verified) Side {
	header := v.Trial.Header
	return Side{
		Trial: header.Trial, Recipe: header.Recipe, Path: v.Source.Path, Status: v.Trial.Status(),
		Plan: header.Plan, Receipt: v.Trial.ReceiptDigest, Labels: v.Summary.Labels,
	}
}
