package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/reproduce"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/attempts"
)

const statusRemoved = "removed"

// attempt is a trial of the journal, with its folder if that is at hand.
type attempt struct {
	attempts.Attempt
	Path    string    `json:"path,omitzero"`
	Running *activity `json:"running,omitzero"`
	// Upstream is known only for a trial that is at hand.
	Upstream map[string]ledger.Reference `json:"upstream,omitzero"`
}

func (a *app) logCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "log [BUNDLE]",
		Short: "List every trial begun in the ledger, abandoned ones too",
		Long: `List every trial that the journal names, oldest first. An open trial is
planned or abandoned, and a running one says for how long; a removed one's folder is gone.
FROM names the trials whose outputs one took. This checks no trial: verify does.
Given a bundle, it verifies that, and lists the journal that came with it.`,
		Example: "  custody log\n  custody log --json",
		Args:    takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			attempts, err := a.attempts(a.targetOrLedger(args))
			if err != nil {
				return err
			}
			if a.json {
				return a.printJSON(map[string]any{"trials": attempts})
			}
			if len(attempts) == 0 {
				a.printf("No trial has begun in %s. Try: custody run checked-add\n", a.ledgerDir)
				return nil
			}
			rows := [][]string{{"BEGUN (UTC)", "TRIAL", "RECIPE", "STATUS", "PLAN", "RECEIPT"}}
			for _, t := range attempts {
				status := t.Status
				if t.Running != nil {
					status = t.Running.String()
				}
				rows = append(rows, []string{prefix(t.Begun, 19), t.Trial, t.Recipe, status, prefix(string(t.Plan), 19), prefix(string(t.Receipt), 19)})
			}
			a.table(withUpstreamColumn(rows, attempts))
			return nil
		},
	}
}

func prefix(text string, n int) string { return text[:min(len(text), n)] }

// journalOf returns the journal of a ledger or around a trial, and either a way to find its trials or that trial.
func (a *app) journalOf(target string) (_ *ledger.Journal, find func(id string) (string, error), _ *evidence.Verified, _ error) {
	if evidence.IsLedger(target) || target == a.ledgerDir && !ledger.IsBundle(target) {
		journal, err := ledger.At(target).Journal()
		return journal, ledger.At(target).Find, nil, err
	}
	verified, err := a.verified(target)
	if err != nil {
		return nil, nil, nil, err
	}
	if verified.Source.Journal == nil {
		return nil, nil, nil, fmt.Errorf("%s came without a journal", target)
	}
	return verified.Source.Journal, nil, verified, nil
}

func (a *app) attempts(target string) ([]*attempt, error) {
	journal, find, verified, err := a.journalOf(target)
	if err != nil {
		return nil, err
	}
	a.warnIfTorn(journal)
	var all []*attempt
	for _, told := range attempts.In(journal) {
		t := &attempt{Attempt: *told}
		if find != nil && !told.Replaced {
			if t.Path, err = find(told.Trial); err != nil {
				return nil, err
			}
		}
		if told.Replaced || find != nil && t.Path == "" {
			t.Status = statusRemoved
		}
		if t.Status == ledger.StatusOpen {
			t.Running = activityIn(t.Path, t.Trial)
		}
		t.Upstream = upstreamOf(t, verified)
		all = append(all, t)
	}
	return all, nil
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
