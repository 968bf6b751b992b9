package ledger

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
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

	// latest is the index of each trial's last entry.
	latest map[string]int
}

// journalEnd is where the next line of a journal goes.
type journalEnd struct {
	// offset follows the last whole line, whose digest is head.
	offset int64
	head   Digest
	torn   bool
}

// walkJournal checks the chain of digests, and visits each whole line. It decodes none, which takes twenty times as long.
func walkJournal(text io.Reader, visit func(number int, line []byte) error) (journalEnd, error) {
	end := journalEnd{head: Sum(nil)}
	lines := bufio.NewReaderSize(text, maxSmallFileBytes)
	// link is how a line names the one before it. Its digits are written in place, since there may be a million lines.
	const key = `,"previous":"`
	link := []byte(key + end.head)
	for number := 1; ; number++ {
		line, err := lines.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return end, fmt.Errorf("journal line %d: longer than %d bytes", number, maxSmallFileBytes)
		}
		if errors.Is(err, io.EOF) {
			end.head, end.torn = Digest(link[len(key):]), len(line) > 0
			return end, nil
		}
		if err != nil {
			return end, err
		}
		end.offset += int64(len(line))
		line = withoutCarriageReturns(line)
		if err := visit(number, line); err != nil {
			return end, err
		}
		if !bytes.Contains(line, link) {
			return end, fmt.Errorf("journal line %d does not follow the line before it: a line was changed or removed", number)
		}
		sum := sha256.Sum256(line)
		hex.Encode(link[len(link)-2*len(sum):], sum[:])
	}
}

// withoutCarriageReturns undoes a checkout's conversion of line ends in a file that has a digest to
// prove the result. A ledger that shares its folder has no .gitattributes to prevent it.
func withoutCarriageReturns(text []byte) []byte {
	if !bytes.Contains(text, []byte("\r\n")) {
		return text
	}
	return bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
}

func decodeEntry(number int, line []byte) (*Entry, error) {
	entry := new(Entry)
	if err := DecodeDocument(line, journalSchema, entry); err != nil {
		return nil, fmt.Errorf("journal line %d: %w", number, err)
	}
	return entry, nil
}

// parseJournal checks the chain of digests in a journal's text, and every line's form.
func parseJournal(data []byte) (*Journal, error) {
	journal := &Journal{Whole: withoutCarriageReturns(data[:bytes.LastIndexByte(data, '\n')+1]), latest: map[string]int{}}
	end, err := walkJournal(bytes.NewReader(data), func(number int, line []byte) error {
		entry, err := decodeEntry(number, line)
		if err == nil {
			journal.latest[entry.Trial] = len(journal.Entries)
			journal.Entries = append(journal.Entries, *entry)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	journal.Torn = end.torn
	return journal, nil
}

// Last returns the trial's latest entry, or nil.
func (j *Journal) Last(trial string) *Entry {
	if i, known := j.latest[trial]; known {
		return &j.Entries[i]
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
		return nil, l.brokenJournal(err)
	}
	return journal, nil
}

func (l *Ledger) brokenJournal(err error) error {
	return fmt.Errorf("%s: %w; restore it, or use another --ledger", l.dir, err)
}

// lastEntry finds one trial's latest entry, or nil, and the journal's end. It decodes only that
// trial's lines and the last one, which no later line vouches for.
func (l *Ledger) lastEntry(trial string) (last *Entry, end journalEnd, err error) {
	file, err := os.Open(l.journalPath())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, journalEnd{head: Sum(nil)}, nil
	} else if err != nil {
		return nil, end, err
	}
	defer file.Close()
	var final []byte
	ending, count := []byte(`"trial":"`+trial+"\"}\n"), 0 // in canonical form it is the last field
	end, err = walkJournal(file, func(number int, line []byte) (err error) {
		final, count = append(final[:0], line...), number
		if bytes.HasSuffix(line, ending) {
			last, err = decodeEntry(number, line)
		}
		return err
	})
	if err == nil && count > 0 {
		_, err = decodeEntry(count, final)
	}
	if err != nil {
		return nil, end, l.brokenJournal(err)
	}
	return last, end, nil
}

// appendEntry holds the journal's lock while next makes an entry, or nil, from the trial's latest one.
func (l *Ledger) appendEntry(trial string, next func(last *Entry, torn bool) (*Entry, error)) error {
	lock := flock.New(filepath.Join(l.dir, "locks", ".journal"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	if err := lock.Lock(); err != nil {
		return cannotLock(lock.Path(), err)
	}
	defer lock.Close()
	last, end, err := l.lastEntry(trial)
	if err != nil {
		return err
	}
	entry, err := next(last, end.torn)
	if entry == nil || err != nil {
		return err
	}
	entry.Schema, entry.Previous, entry.Time = journalSchema, end.head, now()
	line, err := Encode(entry)
	if err != nil {
		return err
	}
	return l.disk.appendAt(l.journalPath(), end.offset, line)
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
