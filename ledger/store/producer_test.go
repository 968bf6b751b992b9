package store_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOneProducerHoldsATrial(t *testing.T) {
	l := ledger.At(t.TempDir())
	first, err := store.Acquire(l, "t")
	must(t, err)
	_, err = store.Acquire(l, "t")
	wantError(t, err, fmt.Sprintf("trial t is held by process %d", os.Getpid()))
	must(t, first.Close())
	second, err := store.Acquire(l, "t")
	must(t, err)
	must(t, second.Close())
}

func TestCannotLockIsNotHeld(t *testing.T) {
	dir := t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "locks", "t.lock"), 0o755))
	_, err := store.Acquire(ledger.At(dir), "t")
	wantError(t, err, "cannot lock here")
}

func TestNamesCannotLeaveTheLedger(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "ledger")
	for _, id := range []string{"", ".", "..", "../x", "a/b", `a\b`, "-x", ".journal", "a.", "é", "a\n", strings.Repeat("a", 101)} {
		_, err := store.Acquire(ledger.At(dir), id)
		wantError(t, err, "is not allowed")
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("a refused ID created the ledger")
	}
}

func TestJournalStaysWholeUnderManyWriters(t *testing.T) {
	e := newExperiment(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			if _, err := e.run(ledger.At(e.dir), fmt.Sprint("t", i), nil); err != nil {
				t.Error(err)
			}
		})
	}
	all.Wait()
	if got := len(e.journal().Entries); got != 16 {
		t.Errorf("%d journal lines, want 16", got)
	}
}

func TestTornJournalLineIsReportedThenDropped(t *testing.T) {
	e := newExperiment(t)
	e.mustRun("t1", nil)
	whole := e.journal().Whole
	must(t, os.WriteFile(filepath.Join(e.dir, "journal"), append(bytes.Clone(whole), `{"event":"beg`...), 0o644))
	if !e.journal().Torn {
		t.Error("the torn line is not reported")
	}
	e.mustRun("t2", nil)
	if after := e.journal(); after.Torn || len(after.Entries) != 4 || !bytes.HasPrefix(after.Whole, whole) {
		t.Errorf("the journal is now:\n%s", after.Whole)
	}
}

func TestBrokenJournalBeginsNoTrial(t *testing.T) {
	e := newExperiment(t)
	e.mustRun("t1", nil)
	_, rest, _ := bytes.Cut(e.journal().Whole, []byte("\n"))
	must(t, os.WriteFile(filepath.Join(e.dir, "journal"), rest, 0o644))
	_, err := e.run(ledger.At(e.dir), "t2", nil)
	wantError(t, err, "journal line 1 does not follow")
	if e.verify("t2") != nil {
		t.Error("the trial was left behind")
	}
}
