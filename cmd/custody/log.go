package main

import (
	"github.com/spf13/cobra"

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
		Use:   "log",
		Short: "List every trial begun in the ledger, abandoned ones too",
		Long: `List every trial that the journal names, oldest first. An open trial is
running, planned or abandoned; a removed one's folder is gone. This reads the
journal only: verify checks the trials.`,
		Example: "  custody log\n  custody log --json",
		Args:    takes(0, 0),
		RunE: func(*cobra.Command, []string) error {
			attempts, err := a.attempts()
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

func (a *app) attempts() ([]*attempt, error) {
	l := ledger.At(a.ledgerDir)
	journal, err := l.Journal()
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
			if t.Path, err = l.Find(entry.Trial); err != nil {
				return nil, err
			}
			attempts, latest[entry.Trial] = append(attempts, t), t
		}
		switch entry.Event {
		case ledger.EventResumed:
			t.Resumed++
		case ledger.EventClosed:
			t.Status, t.Closed, t.Receipt = entry.Status, entry.Time, entry.Receipt
		}
		if t.Path == "" {
			t.Status = statusRemoved
		}
	}
	return attempts, nil
}
