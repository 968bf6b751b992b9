package store

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// lastEntry finds one trial's latest entry, or nil, and the journal's end. It decodes only that
// trial's lines and the last one, which no later line vouches for.
func (l book) lastEntry(trial string) (last *ledger.Entry, end layout.JournalEnd, err error) {
	file, err := os.Open(layout.JournalPath(l.dir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, layout.JournalEnd{Head: ledger.Sum(nil)}, nil
	} else if err != nil {
		return nil, end, err
	}
	defer file.Close()
	var final []byte
	ending, count := []byte(`"trial":"`+trial+"\"}\n"), 0 // in canonical form it is the last field
	end, err = layout.WalkJournal(file, func(number int, line []byte) (err error) {
		final, count = append(final[:0], line...), number
		if bytes.HasSuffix(line, ending) {
			last, err = ledger.DecodeEntry(number, line)
		}
		return err
	})
	if err == nil && count > 0 {
		_, err = ledger.DecodeEntry(count, final)
	}
	if err != nil {
		return nil, end, layout.BrokenJournal(l.dir, err)
	}
	return last, end, nil
}

// appendEntry holds the journal's lock while next makes an entry, or nil, from the trial's latest one.
func (l book) appendEntry(trial string, next func(last *ledger.Entry, torn bool) (*ledger.Entry, error)) error {
	lock := flock.New(filepath.Join(l.dir, "locks", ".journal"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	if err := lock.Lock(); err != nil {
		return cannotLock(lock.Path(), err)
	}
	defer lock.Close()
	last, end, err := l.lastEntry(trial)
	if err != nil {
		return err
	}
	entry, err := next(last, end.Torn)
	if entry == nil || err != nil {
		return err
	}
	entry.Schema, entry.Previous, entry.Time = layout.JournalSchema, end.Head, now()
	line, err := ledger.Encode(entry)
	if err != nil {
		return err
	}
	return l.disk.appendAt(layout.JournalPath(l.dir), end.Offset, line)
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
