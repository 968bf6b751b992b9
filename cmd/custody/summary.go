package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/reuse"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// summary is what --json prints of a trial.
type summary struct {
	Status        string                `json:"status"`
	Trial         string                `json:"trial"`
	Recipe        string                `json:"recipe"`
	Path          string                `json:"path"`
	Plan          ledger.Digest         `json:"plan"`
	Receipt       *ledger.Digest        `json:"receipt"`
	ContinuedFrom *ledger.Reference     `json:"continued_from,omitzero"`
	ExecutedUnits int                   `json:"executed_units"`
	Metrics       record.Metrics        `json:"metrics"`
	Labels        []string              `json:"labels"`
	Interventions []record.Intervention `json:"interventions"`
	Unobserved    []string              `json:"unobserved"`
	Running       *activity             `json:"running,omitzero"`

	Upstream map[string]ledger.Reference `json:"upstream,omitzero"`
}

func summarize(r *replay.Result) summary {
	header := r.Trial.Header
	s := summary{
		Status: r.Trial.Status(), Trial: header.Trial, Recipe: header.Recipe, Path: r.Dir, Plan: header.Plan,
		ContinuedFrom: header.ContinuedFrom, Upstream: header.Upstream, ExecutedUnits: r.Executed, Metrics: r.Summary.Metrics,
		Labels: r.Summary.Labels, Interventions: r.Summary.Interventions, Unobserved: evidence.Gaps(r), Running: activityOf(r),
	}
	if r.Trial.Receipt != nil {
		s.Receipt = &r.Trial.ReceiptDigest
	}
	return s
}

// statusCode is nil for a complete trial.
func statusCode(r *replay.Result) error {
	if r.Trial.Status() != ledger.StatusComplete {
		return exitIncomplete
	}
	return nil
}

// printResult ends a command that recorded a trial.
func (a *app) printResult(r *replay.Result) error {
	account, err := reuse.Explain(r)
	if err != nil {
		return err
	}
	if a.json {
		for _, disturbance := range evidence.Disturbances(r) {
			a.warn("times may be off: " + disturbance)
		}
		if err := a.printJSON(reusedSummary{summarize(r), account}); err != nil {
			return err
		}
		return statusCode(r)
	}
	a.printReuse(account, r.Trial.Receipt != nil)
	a.printIdentity(r)
	a.printMetrics(r.Summary.Metrics, false)
	a.printTimesOf(r)
	a.printGaps(r)
	id, status := r.Trial.Header.Trial, r.Trial.Status()
	runsAgain := func(u *ledger.Unit) bool { return !u.Adoptable() }
	switch {
	case status == ledger.StatusOpen:
		a.printf("\nTo resume, repeat the command with --trial %s\n", id)
	case status == ledger.StatusIncomplete && !slices.ContainsFunc(r.Trial.Units(), runsAgain):
		a.printf("\n`custody show %s` shows what failed. Continuing would adopt that failure, so mend it and begin a new trial.\n", id)
	case status == ledger.StatusIncomplete:
		a.printf("\n`custody show %s` shows what was observed. To observe the rest in a new trial: --continue-from %[1]s\n", id)
	case r.Executed == 0:
		a.printf("\nNothing was executed: every unit was on record.\n")
	default:
		a.say("`custody show %s` shows each verdict and metric", id)
	}
	return statusCode(r)
}

// printIdentity puts an overview, if it is given one, after the first row.
func (a *app) printIdentity(r *replay.Result, overview ...[]string) {
	header := r.Trial.Header
	status := r.Trial.Status()
	if now := activityOf(r); now != nil {
		status = now.String()
	}
	rows := [][]string{{"trial", header.Trial + " of " + header.Recipe + ": " + status}, {"path", r.Dir}, {"plan", string(header.Plan)}}
	rows = slices.Insert(rows, 1, overview...)
	if r.Trial.Receipt != nil {
		rows = append(rows, []string{"receipt", string(r.Trial.ReceiptDigest)})
	}
	if header.ContinuedFrom != nil {
		rows = append(rows, []string{"continues", header.ContinuedFrom.Trial})
	}
	rows = append(rows, upstreamRows(r)...)
	if earlier := r.Plan.Earlier; earlier != nil {
		rows = append(rows, []string{"follows", earlier.Trial})
	}
	if count := r.Summary.Metrics["superseded"]; count != "" && count != "0" {
		rows = append(rows, []string{"superseded", string(count) + "; such attempts stay on record, and no longer count"})
	}
	if len(r.Summary.Labels) > 0 {
		rows = append(rows, []string{"labels", strings.Join(r.Summary.Labels, ", ")})
	}
	for _, context := range r.Summary.Contexts {
		if context.CPU != "" {
			rows = append(rows, []string{"cpu", context.CPU})
		}
	}
	for _, gpu := range evidence.GPUs(r) {
		rows = append(rows, []string{"gpu", gpu})
	}
	for _, disturbance := range evidence.Disturbances(r) {
		rows = append(rows, []string{"warning", "times may be off: " + disturbance})
	}
	a.table(rows)
}

func (a *app) printGaps(r *replay.Result) {
	gaps := evidence.Gaps(r)
	if len(gaps) > 0 {
		a.printf("\nNot complete:\n")
	}
	a.printFirst(10, gaps, "--json")
}

// upstreamRows are printIdentity's lines for the inputs that come from other trials.
func upstreamRows(r *replay.Result) (rows [][]string) {
	upstream := r.Trial.Header.Upstream
	for _, name := range slices.Sorted(maps.Keys(upstream)) {
		from := r.Plan.Inputs[name].From
		part := "the outputs"
		if from.Select != "." {
			part = from.Select
		}
		rows = append(rows, []string{"from", fmt.Sprintf("%s is %s of trial %s of %s", name, part, upstream[name].Trial, from.Recipe)})
	}
	return rows
}
