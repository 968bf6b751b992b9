package ledger

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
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

	head Digest
}

// parseJournal checks the chain of digests in a journal's text.
func parseJournal(data []byte) (*Journal, error) {
	whole := data[:bytes.LastIndexByte(data, '\n')+1]
	journal := &Journal{Whole: whole, Torn: len(whole) < len(data), head: Sum(nil)}
	for line := range bytes.Lines(whole) {
		var entry Entry
		number := len(journal.Entries) + 1
		if len(line) > maxSmallFileBytes {
			return nil, fmt.Errorf("journal line %d: longer than %d bytes", number, maxSmallFileBytes)
		}
		if err := DecodeDocument(line, journalSchema, &entry); err != nil {
			return nil, fmt.Errorf("journal line %d: %w", number, err)
		}
		if entry.Previous != journal.head {
			return nil, fmt.Errorf("journal line %d does not follow the line before it: a line was changed or removed", number)
		}
		journal.Entries, journal.head = append(journal.Entries, entry), Sum(line)
	}
	return journal, nil
}

// Last returns the trial's latest entry, or nil.
func (j *Journal) Last(trial string) *Entry {
	for i := len(j.Entries) - 1; i >= 0; i-- {
		if j.Entries[i].Trial == trial {
			return &j.Entries[i]
		}
	}
	return nil
}

func (l *Ledger) journalPath() string { return filepath.Join(l.dir, "journal") }

// Journal reads the ledger's journal, which is empty before the first trial.
func (l *Ledger) Journal() (*Journal, error) {
	data, err := os.ReadFile(l.journalPath())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	journal, err := parseJournal(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; restore it, or use another --ledger", l.dir, err)
	}
	return journal, nil
}

// appendEntry holds the journal's lock while next makes an entry, or nil, from the journal as it stands.
func (l *Ledger) appendEntry(next func(*Journal) (*Entry, error)) error {
	lock := flock.New(filepath.Join(l.dir, "locks", ".journal"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	if err := lock.Lock(); err != nil {
		return cannotLock(lock.Path(), err)
	}
	defer lock.Close()
	journal, err := l.Journal()
	if err != nil {
		return err
	}
	entry, err := next(journal)
	if entry == nil || err != nil {
		return err
	}
	entry.Schema, entry.Previous, entry.Time = journalSchema, journal.head, now()
	line, err := Encode(entry)
	if err != nil {
		return err
	}
	return l.disk.appendAt(l.journalPath(), int64(len(journal.Whole)), line)
}

// appendAt durably makes line the end of the file, in place of whatever follows offset.
func (d disk) appendAt(path string, offset int64, line []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer file.Close()
	err = d.step("append to", func() error {
		if err := file.Truncate(offset); err != nil {
			return err
		}
		_, err := file.WriteAt(line, offset)
		return err
	}, path)
	if err != nil {
		return err
	}
	if err := d.step("sync", file.Sync, path); err != nil {
		return err
	}
	return d.syncDir(filepath.Dir(path))
}
