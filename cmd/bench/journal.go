package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/custody/custody/ledger"
)

const journalTrials = 42_000

// journal times a run and an export beside a long history.
func (b *bench) journal() ([]row, error) {
	if err := errors.Join(b.writeHistory("long"), b.writeRecipe("once", 1, "true", "")); err != nil {
		return nil, err
	}
	call := func(args ...string) func() error {
		return func() error {
			_, err := b.call(args...)
			return err
		}
	}
	if err := call("run", "once.toml", "--ledger", "long", "--trial", "exported")(); err != nil {
		return nil, err
	}
	times, err := takeTurns(b.rounds,
		call("run", "once.toml", "--ledger", "short"),
		call("run", "once.toml", "--ledger", "long"),
		call("export", "exported", "--ledger", "long", "--out", "long.custody"))
	if err != nil {
		return nil, err
	}
	return []row{
		{"A run beside a journal of 42,000 trials", seconds(times[1]), "The same in a new ledger", seconds(times[0]), "", "at most 0.3 s more", verdict(times[1]-times[0] <= 300*time.Millisecond)},
		{"An export with that journal", seconds(times[2]), "", "", "", "", ""},
	}, nil
}

// writeHistory makes a ledger whose journal tells of trials that were removed.
func (b *bench) writeHistory(dir string) error {
	var text []byte
	head := ledger.Sum(nil)
	for i := range 2 * journalTrials {
		entry := ledger.Entry{
			Schema: "custody/journal/v1", Previous: head, Time: "2026-01-01T00:00:00.000000Z", Event: ledger.EventBegun,
			Trial: fmt.Sprintf("20260101-000000-%06x", i/2), Recipe: "earlier", Plan: ledger.Sum(nil), Inputs: ledger.Sum(nil),
		}
		if i%2 == 1 {
			entry.Event, entry.Status, entry.Receipt = ledger.EventClosed, ledger.StatusComplete, head
		}
		line, err := ledger.Encode(entry)
		if err != nil {
			return err
		}
		text, head = append(text, line...), ledger.Sum(line)
	}
	if err := os.MkdirAll(filepath.Join(b.dir, dir), 0o755); err != nil {
		return err
	}
	return b.write(filepath.Join(dir, "journal"), string(text))
}
