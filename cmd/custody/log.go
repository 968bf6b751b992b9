package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
)

const statusRemoved = "removed"

// attempt is one trial as the journal knows it.
type attempt struct {
	Trial   string        `json:"trial"`
	Recipe  string        `json:"recipe"`
	Status  string        `json:"status"`
	Begun   string        `json:"begun"`
	Resumed int           `json:"resumed"`
	Closed  string        `json:"closed,omitzero"`
	Path    string        `json:"path,omitzero"`
	Plan    ledger.Digest `json:"plan"`
	Receipt ledger.Digest `json:"receipt,omitzero"`
}

func (a *app) logCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "log [BUNDLE]",
		Short: "List every trial begun in the ledger, abandoned ones too",
		Long: `List every trial that the journal names, oldest first. An open trial is
running, planned or abandoned; a removed one's folder is gone. This reads the
journal only: verify checks the trials. Given a bundle, it verifies that, and
lists the journal that came with it.`,
		Example: "  custody log\n  custody log --json",
		Args:    takes(0, 1),
		RunE: func(_ *cobra.Command, args []string) error {
			attempts, err := a.attempts(append(args, a.ledgerDir)[0])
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
				rows = append(rows, []string{prefix(t.Begun, 19), t.Trial, t.Recipe, t.Status, prefix(string(t.Plan), 19), prefix(string(t.Receipt), 19)})
			}
			a.table(rows)
			return nil
		},
	}
}

func prefix(text string, n int) string { return text[:min(len(text), n)] }

// journalOf returns the journal of a ledger or around a trial, and a way to find its trials.
func (a *app) journalOf(target string) (_ *ledger.Journal, find func(id string) (string, error), _ error) {
	if evidence.IsLedger(target) || target == a.ledgerDir && !ledger.IsBundle(target) {
		journal, err := ledger.At(target).Journal()
		return journal, ledger.At(target).Find, err
	}
	verified, err := a.verified(target)
	if err != nil {
		return nil, nil, err
	}
	if verified.Source.Journal == nil {
		return nil, nil, fmt.Errorf("%s came without a journal", target)
	}
	return verified.Source.Journal, nil, nil
}

func (a *app) attempts(target string) ([]*attempt, error) {
	journal, find, err := a.journalOf(target)
	if err != nil {
		return nil, err
	}
	a.warnIfTorn(journal)
	var attempts []*attempt
	latest := map[string]*attempt{}
	for _, entry := range journal.Entries {
		t := latest[entry.Trial]
		if t == nil || entry.Event == ledger.EventBegun {
			if t != nil {
				t.Status, t.Path = statusRemoved, ""
			}
			t = &attempt{Trial: entry.Trial, Recipe: entry.Recipe, Status: ledger.StatusOpen, Begun: entry.Time, Plan: entry.Plan}
			if find != nil {
				if t.Path, err = find(entry.Trial); err != nil {
					return nil, err
				}
			}
			attempts, latest[entry.Trial] = append(attempts, t), t
		}
		switch entry.Event {
		case ledger.EventResumed:
			t.Resumed++
		case ledger.EventClosed:
			t.Status, t.Closed, t.Receipt = entry.Status, entry.Time, entry.Receipt
		}
		if t.Path == "" && find != nil {
			t.Status = statusRemoved
		}
	}
	return attempts, nil
}
