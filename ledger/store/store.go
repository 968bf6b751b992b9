// Package store writes a ledger, in an order on disk that survives a crash at
// any step. It never changes what it has recorded, and verification does not link it.
package store

import "github.com/custody/custody/ledger"

// book is a ledger with the disk that writes to it.
type book struct {
	*ledger.Ledger
	dir  string
	disk disk
}

// diskOf is replaced by the tests that make a ledger's disk fail.
var diskOf = func(*ledger.Ledger) disk { return disk{} }

func open(l *ledger.Ledger) book { return book{l, l.Dir(), diskOf(l)} }
