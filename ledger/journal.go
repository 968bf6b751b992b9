package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/custody/custody/ledger/internal/layout"
)

// The events of the journal.
const (
	EventBegun   = "begun"
	EventResumed = "resumed"
	EventClosed  = "closed"
)

// Entry is one line of the journal.
type Entry struct {
	Schema string `json:"schema"`
	// Previous is the digest of the line before, or of no bytes.
	Previous Digest `json:"previous"`
	Time     string `json:"time"`
	Event    string `json:"event"`
	Trial    string `json:"trial"`
	Recipe   string `json:"recipe"`
	Plan     Digest `json:"plan"`
	// Inputs stands for the plan's inputs alone, so that other attempts on them can be counted.
	Inputs  Digest `json:"inputs"`
	Status  string `json:"status,omitzero"`
	Receipt Digest `json:"receipt,omitzero"`
}

// Journal is every trial begun and closed in a ledger, in order.
type Journal struct {
	Entries []Entry
	// Whole is the text of the entries. Torn says that part of a line follows
	// it, left by a crash; the next writer drops that part.
	Whole []byte
	Torn  bool

	// latest is the index of each trial's last entry.
	latest map[string]int
}

// DecodeEntry reads the journal's line of this number.
func DecodeEntry(number int, line []byte) (*Entry, error) {
	entry := new(Entry)
	if err := DecodeDocument(line, layout.JournalSchema, entry); err != nil {
		return nil, fmt.Errorf("journal line %d: %w", number, err)
	}
	return entry, nil
}

// parseJournal checks the chain of digests in a journal's text, and every line's form.
func parseJournal(data []byte) (*Journal, error) {
	journal := &Journal{Whole: layout.WithoutCarriageReturns(data[:bytes.LastIndexByte(data, '\n')+1]), latest: map[string]int{}}
	end, err := layout.WalkJournal(bytes.NewReader(data), func(number int, line []byte) error {
		entry, err := DecodeEntry(number, line)
		if err == nil {
			journal.latest[entry.Trial] = len(journal.Entries)
			journal.Entries = append(journal.Entries, *entry)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	journal.Torn = end.Torn
	return journal, nil
}

// Last returns the trial's latest entry, or nil.
func (j *Journal) Last(trial string) *Entry {
	if i, known := j.latest[trial]; known {
		return &j.Entries[i]
	}
	return nil
}

// Journal reads the ledger's journal, which is empty before the first trial.
func (l *Ledger) Journal() (*Journal, error) {
	data, err := os.ReadFile(layout.JournalPath(l.dir))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	journal, err := parseJournal(data)
	if err != nil {
		return nil, layout.BrokenJournal(l.dir, err)
	}
	return journal, nil
}
