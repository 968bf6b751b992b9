// Package diff says how two verified trials differ: in what was planned, in
// where it ran, and in what came of it. Timings, addresses and costs vary from
// run to run, so it keeps them apart from outcomes.
//
// It reads both trials once, side by side, and holds no more than a short
// digest of each row whose partner it has yet to meet.
package diff

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Options tune a comparison.
type Options struct {
	// Limit is the most changes of each kind to list; all are counted.
	Limit int
	// VerdictsOnly leaves outputs and metrics out of the outcome.
	VerdictsOnly bool
}

// Diff is how trial B differs from trial A.
type Diff struct {
	A Side `json:"a"`
	B Side `json:"b"`
	// Same says that the outcomes agree: the trials' statuses, and every row's
	// verdict, exit, standard output and files, and the metrics.
	Same bool `json:"same"`

	Plan    Changes `json:"plan"`
	Runtime Changes `json:"runtime"`
	Rows    Rows    `json:"verdicts"`
	Metrics Changes `json:"metrics"`
	// Costs are the metrics of time, memory and model use. They are no outcomes.
	Costs Changes `json:"costs"`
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
	if err := d.comparePlans(a, b); err != nil {
		return nil, err
	}
	if err := d.compareRows(a, b, opts.Limit); err != nil {
		return nil, err
	}
	d.compareMetrics(a.Summary.Metrics, b.Summary.Metrics)
	d.Same = d.A.Status == d.B.Status && d.Rows.Verdict.Count+d.Rows.OnlyA.Count+d.Rows.OnlyB.Count == 0 &&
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

// cost matches the names of metrics that measure the run rather than its subject's answers.
var cost = regexp.MustCompile(`(?i)(^|[._-])(ns|us|ms|secs?|seconds|time|elapsed|duration|latency|peak_bytes|tokens|(model|reused)_calls)([._-]|$)`)

// tally matches a count of verdicts, even for a role with a name such as "time".
var tally = regexp.MustCompile(`\.(passed|assertion_failed|test_error|timeout|build_failed|interrupted|observations)$`)

func (d *Diff) compareMetrics(a, b record.Metrics) {
	for _, name := range keysOfBoth(a, b) {
		changes := &d.Metrics
		// What comes before a statistic's quantity is a role's or a case's name, and says nothing of it.
		words := strings.Split(name, ".")
		if cost.MatchString(strings.Join(words[max(len(words)-2, 0):], ".")) && !tally.MatchString(name) {
			changes = &d.Costs
		}
		changes.add(name, string(a[name]), string(b[name]))
	}
}

func keysOfBoth[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}
