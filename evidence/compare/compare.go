// Package compare answers the usual questions about roles, or about trials role
// by role: which is faster, which solves more, which scores higher, which detects more.
//
// Every number comes from a query, which the Comparison holds, so a claim can state it.
package compare

import (
	"fmt"
	"slices"

	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/oracle/replay"
)

// Options choose what to compare. With none, the evidence decides.
type Options struct {
	// Metric is the one column to compare.
	Metric string
	// By is a tag, or another column, for each of whose values there is a separate comparison.
	By string
	// Baseline is the role, or the evidence, that the others are compared with. By default it is the first.
	Baseline string
	// TimesOnly leaves out metrics, evaluation logs, and the disturbances of which a run has warned already.
	TimesOnly bool
	// MostListed, if set, saves working out Timings.PerCase where every part has more cases than this.
	MostListed int
	// Trace also gives Comparison.Places and Outcomes. It does not go with By.
	Trace bool
}

// Comparison is the answer. A side is a role or, among several trials, a trial.
// A part is what the sides are compared within, such as one value of Options.By.
type Comparison struct {
	Evidence []Trial      `json:"evidence"`
	Tasks    []Tasks      `json:"tasks"`
	Timings  []Timings    `json:"timings"`
	Scores   []Scores     `json:"scores"`
	Juliet   []Detections `json:"juliet"`
	Usage    []Usage      `json:"usage"`
	// Notes say what qualifies all of it.
	Notes   []string    `json:"notes"`
	Queries []Statement `json:"queries"`

	// TimeNotes are those of the Notes that bear on times alone.
	TimeNotes []string `json:"-"`
	// Places and Outcomes lead from the numbers back to the runs. Tasks have outcomes only if some run failed.
	Places   []Place   `json:"-"`
	Outcomes []Outcome `json:"-"`
}

// Trial is one piece of evidence.
type Trial struct {
	Name   string   `json:"name"`
	Status string   `json:"status"`
	Labels []string `json:"labels"`
	// Superseded counts the earlier attempts, which no number includes.
	Superseded int `json:"superseded"`
}

// Statement is a query that gave some of the numbers.
type Statement struct {
	Gives string `json:"gives"`
	SQL   string `json:"sql"`
}

// Estimate is a value with its 95% interval, which is nil where there are too few values for one.
type Estimate struct {
	Value float64  `json:"value"`
	Low   *float64 `json:"low"`
	High  *float64 `json:"high"`
}

// Verdict says how a side stands against the baseline.
type Verdict string

// The verdicts. The baseline's own is "".
const (
	Faster      Verdict = "faster"
	Slower      Verdict = "slower"
	Higher      Verdict = "higher"
	Lower       Verdict = "lower"
	WithinNoise Verdict = "within_noise"
	TooFew      Verdict = "too_few_runs"
	// FailedMore withholds a verdict that would flatter the side, or the baseline, which failed where the other passed.
	FailedMore         Verdict = "failed_more"
	BaselineFailedMore Verdict = "baseline_failed_more"
)

const (
	// fewestToTell is how many pairs an interval needs before it decides anything.
	fewestToTell = 3
	// fewestToDismiss is how many it needs before finding nothing is worth saying.
	fewestToDismiss = 5
)

type span struct{ low, high float64 }

// judge places an interval of so many pairs against the values that mean no difference.
func judge(e *Estimate, none span, pairs int, above, below Verdict) Verdict {
	switch {
	case e == nil || e.Low == nil || e.High == nil || pairs < fewestToTell:
		return TooFew
	case *e.Low > none.high:
		return above
	case *e.High < none.low:
		return below
	case pairs < fewestToDismiss:
		return TooFew
	}
	return WithinNoise
}

// comparer holds what all the sections share.
type comparer struct {
	*Comparison
	db   *query.DB
	opts Options
	layout
	survey
}

// Quick reports whether a trial has few enough rows, at most 100,000, to be compared without being asked.
func Quick(r *replay.Result) bool { return r.Summary.Verdicts.Count <= 100_000 }

// Compare verifies each trial once, and compares.
func Compare(trials []query.Evidence, opts Options) (*Comparison, error) {
	c := &comparer{Comparison: new(Comparison), db: query.Load(trials, needs(opts)...), opts: opts}
	for _, step := range []func() error{c.surveyTrials, c.surveyRuns, c.layOut, c.addSections, c.addUsage} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	return c.Comparison, nil
}

// needs tells Load which columns any section may read.
func needs(opts Options) []query.Query {
	needs := []query.Query{{SQL: "runs attempts role case_name repetition superseded status reason passed broken wall_s cpu_s limit_s cwe tool testcase on_target build_cpu_s"}}
	for _, name := range []string{opts.Metric, opts.By} {
		needs = append(needs, query.Query{SQL: query.Spell(name)})
	}
	if opts.Metric == "" && !opts.TimesOnly {
		needs = append(needs, query.EveryMetric)
	}
	if opts.readsLogs() {
		needs = append(needs, query.Query{SQL: "samples task task_args model sample scorer score calls path problem input_tokens output_tokens"})
	}
	return needs
}

// readsLogs reports whether the logs of evaluations, and of model calls, are compared.
func (o Options) readsLogs() bool { return o.Metric == "" && !o.TimesOnly || o.Metric == sampleScore }

// resolve gives a column's full name.
func (c *comparer) resolve(name string) (string, error) {
	result, err := c.db.Run(query.Query{SQL: "select " + query.Spell(name) + " from runs limit 0"})
	if err != nil {
		return "", err
	}
	if len(result.Read) == 0 || len(result.Read[0].Columns) == 0 {
		return "", fmt.Errorf("%s is no column of runs", name)
	}
	return result.Read[0].Columns[0], nil
}

func (c *comparer) note(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); !slices.Contains(c.Notes, text) {
		c.Notes = append(c.Notes, text)
	}
}
