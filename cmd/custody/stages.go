package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/reproduce"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes"
)

// stage says what becomes of an upstream recipe.
func (m *monitor) stage(s recipes.Stage) {
	others := ""
	if s.Others > 0 {
		others = fmt.Sprintf("; other trials of that plan: %d", s.Others)
	}
	m.close()
	switch {
	case s.Resumed:
		m.say("%s: resuming trial %s%s", s.Recipe, s.Trial, others)
	case s.Runs:
		m.say("%s: running as trial %s%s", s.Recipe, s.Trial, others)
	default:
		m.say("%s: unchanged, taken from trial %s%s", s.Recipe, s.Trial, others)
	}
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

// upstreamOf reads a trial's folder unchecked, or else looks among the trials that came with target, which may be nil.
func upstreamOf(t *attempt, target *evidence.Verified) map[string]ledger.Reference {
	if t.Path != "" {
		return capture.Peek[ledger.Header](t.Path, "trial.json").Upstream
	}
	if target == nil {
		return nil
	}
	for _, stage := range reproduce.Stages(target) {
		if stage.Trial.Header.Trial == t.Trial && stage.Trial.ReceiptDigest == t.Receipt {
			return stage.Trial.Header.Upstream
		}
	}
	return nil
}

// withUpstreamColumn adds FROM to log's table, if any trial has something to put there.
func withUpstreamColumn(rows [][]string, attempts []*attempt) [][]string {
	if !slices.ContainsFunc(attempts, func(t *attempt) bool { return t.Upstream != nil }) {
		return rows
	}
	rows[0] = append(rows[0], "FROM")
	for i, t := range attempts {
		var ids []string
		for _, ref := range t.Upstream {
			ids = append(ids, ref.Trial)
		}
		slices.Sort(ids)
		rows[i+1] = append(rows[i+1], strings.Join(slices.Compact(ids), ", "))
	}
	return rows
}
