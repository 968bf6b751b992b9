package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/attempts"
	"github.com/custody/custody/ledger/store"
)

// longJournal writes a journal of so many begun trials, whose recipe's long name makes it large.
func longJournal(t *testing.T, dir string, trials int) []byte {
	t.Helper()
	var text []byte
	entry := ledger.Entry{Schema: "custody/journal/v1", Previous: ledger.Sum(nil), Event: ledger.EventBegun, Recipe: strings.Repeat("r", 60_000)}
	for i := range trials {
		entry.Trial = fmt.Sprint("old-", i)
		line, err := ledger.Encode(entry)
		must(t, err)
		text, entry.Previous = append(text, line...), ledger.Sum(line)
	}
	must(t, os.WriteFile(filepath.Join(dir, "journal"), text, 0o644))
	return text
}

func sealEmpty(l *ledger.Ledger, id string) (*ledger.Trial, error) {
	producer, err := store.Acquire(l, id)
	if err != nil {
		return nil, err
	}
	defer producer.Close()
	if err := producer.Begin(store.Beginning{Recipe: "r", Plan: []byte("{}\n")}); err != nil {
		return nil, err
	}
	return producer.Trial, producer.Seal(ledger.StatusComplete, struct{}{}, "")
}

func TestAJournalOf35MBTravelsInABundle(t *testing.T) {
	dir := t.TempDir()
	longJournal(t, dir, 600)
	trial, err := sealEmpty(ledger.At(dir), "new")
	must(t, err)
	journal, err := ledger.At(dir).Journal()
	must(t, err)
	members, err := store.Contents{Trial: trial, Journal: journal}.Members()
	must(t, err)
	file, err := os.Create(filepath.Join(dir, "new.custody"))
	must(t, err)
	must(t, errors.Join(store.WriteBundle(file, members), file.Close()))
	bundle, err := ledger.OpenBundle(file.Name())
	must(t, err)
	if got := len(attempts.In(bundle.Journal)); got != 601 {
		t.Errorf("the bundle's journal has %d attempts", got)
	}
}

func TestNothingIsAppendedToAChangedJournal(t *testing.T) {
	for _, change := range [][2]string{{"old-0", "old-x"}, {"old-1", "old-x"}, {`"old-2"`, ` "old-2"`}} {
		dir := t.TempDir()
		changed := bytes.Replace(longJournal(t, dir, 3), []byte(change[0]), []byte(change[1]), 1)
		must(t, os.WriteFile(filepath.Join(dir, "journal"), changed, 0o644))
		if _, err := sealEmpty(ledger.At(dir), "new"); err == nil || !strings.Contains(err.Error(), "journal line") {
			t.Errorf("after changing %s: %v", change[0], err)
		}
	}
}
