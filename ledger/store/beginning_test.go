package store_test

import (
	"strings"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
)

func TestABlobThatChangedBeginsNoTrial(t *testing.T) {
	book := ledger.At(t.TempDir())
	producer, err := store.Acquire(book, "t")
	if err != nil {
		t.Fatal(err)
	}
	defer producer.Close()
	err = producer.Begin(store.Beginning{
		Recipe: "r", Plan: []byte("{}\n"), Blobs: []ledger.Digest{ledger.Sum([]byte("planned"))},
		ReadBlob: func(ledger.Digest) ([]byte, error) { return []byte("other"), nil },
	})
	if err == nil || !strings.Contains(err.Error(), "changed before it was stored") {
		t.Errorf("got %v", err)
	}
	if dir, err := book.Find("t"); dir != "" || err != nil {
		t.Errorf("a trial was left in %q (%v)", dir, err)
	}
}
