// Package attempts says what a journal tells of each trial.
package attempts

import (
	"fmt"

	"github.com/custody/custody/ledger"
)

// Attempt is one trial as the journal tells of it.
type Attempt struct {
	Trial  string `json:"trial"`
	Recipe string `json:"recipe"`
	// Status is ledger.StatusOpen for a trial that was never closed.
	Status  string        `json:"status"`
	Begun   string        `json:"begun"`
	Resumed int           `json:"resumed"`
	Closed  string        `json:"closed,omitzero"`
	Plan    ledger.Digest `json:"plan"`
	Receipt ledger.Digest `json:"receipt,omitzero"`
	Inputs  ledger.Digest `json:"-"`
	// Replaced says that its folder was removed, and its ID begun again.
	Replaced bool `json:"-"`
}

// In lists every trial that was begun, oldest first.
func In(j *ledger.Journal) []*Attempt {
	var attempts []*Attempt
	latest := map[string]*Attempt{}
	for _, entry := range j.Entries {
		attempt := latest[entry.Trial]
		if attempt == nil || entry.Event == ledger.EventBegun {
			if attempt != nil {
				attempt.Replaced = true
			}
			attempt = &Attempt{Trial: entry.Trial, Recipe: entry.Recipe, Status: ledger.StatusOpen, Begun: entry.Time, Plan: entry.Plan, Inputs: entry.Inputs}
			attempts, latest[entry.Trial] = append(attempts, attempt), attempt
		}
		switch entry.Event {
		case ledger.EventResumed:
			attempt.Resumed++
		case ledger.EventClosed:
			attempt.Status, attempt.Closed, attempt.Receipt = entry.Status, entry.Time, entry.Receipt
		}
	}
	return attempts
}

// Check refuses a trial that the journal recorded with another plan or receipt. A nil journal refuses none.
func Check(j *ledger.Journal, trial ledger.Reference) error {
	if j == nil {
		return nil
	}
	switch last := j.Last(trial.Trial); {
	case last == nil: // copied in from elsewhere
	case last.Plan != trial.Plan:
		return fmt.Errorf("plan.json is not the plan %s that the journal recorded", last.Plan)
	case last.Event == ledger.EventClosed && last.Receipt != trial.Receipt:
		return fmt.Errorf("receipt.json is missing, or is not the receipt %s that the journal recorded", last.Receipt)
	}
	return nil
}
