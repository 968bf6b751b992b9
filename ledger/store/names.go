package store

import (
	"crypto/rand"
	"encoding/hex"
	"path/filepath"
	"time"

	"github.com/custody/custody/ledger"
)

// Unfinished is the folder in which a trial's producer writes first. It gets
// wiped, so it has a name that nothing else in a shared folder would.
func Unfinished(l *ledger.Ledger, id string) string {
	return filepath.Join(l.Dir(), "locks", id+".unfinished")
}

// KeptUpstream is where KeepUpstream puts the bundle of the trial with this receipt.
func KeptUpstream(l *ledger.Ledger, receipt ledger.Digest) string {
	return filepath.Join(l.Dir(), filepath.FromSlash(ledger.UpstreamName(receipt)))
}

// NewID returns a fresh trial ID that sorts by time.
func NewID() string {
	var random [3]byte
	rand.Read(random[:])
	return time.Now().UTC().Format("20060102-150405-") + hex.EncodeToString(random[:])
}
