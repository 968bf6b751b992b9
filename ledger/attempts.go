package ledger

// Attempt is one trial as the journal tells of it.
type Attempt struct {
	Trial  string `json:"trial"`
	Recipe string `json:"recipe"`
	// Status is StatusOpen for a trial that was never closed.
	Status  string `json:"status"`
	Begun   string `json:"begun"`
	Resumed int    `json:"resumed"`
	Closed  string `json:"closed,omitzero"`
	Plan    Digest `json:"plan"`
	Receipt Digest `json:"receipt,omitzero"`
	Inputs  Digest `json:"-"`
	// Replaced says that its folder was removed, and its ID begun again.
	Replaced bool `json:"-"`
}

// Attempts lists every trial that was begun, oldest first.
func (j *Journal) Attempts() []*Attempt {
	var attempts []*Attempt
	latest := map[string]*Attempt{}
	for _, entry := range j.Entries {
		attempt := latest[entry.Trial]
		if attempt == nil || entry.Event == EventBegun {
			if attempt != nil {
				attempt.Replaced = true
			}
			attempt = &Attempt{Trial: entry.Trial, Recipe: entry.Recipe, Status: StatusOpen, Begun: entry.Time, Plan: entry.Plan, Inputs: entry.Inputs}
			attempts, latest[entry.Trial] = append(attempts, attempt), attempt
		}
		switch entry.Event {
		case EventResumed:
			attempt.Resumed++
		case EventClosed:
			attempt.Status, attempt.Closed, attempt.Receipt = entry.Status, entry.Time, entry.Receipt
		}
	}
	return attempts
}
