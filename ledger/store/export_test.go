package store

import (
	"sync"

	"github.com/custody/custody/ledger"
)

var hooks sync.Map

func init() {
	diskOf = func(l *ledger.Ledger) disk {
		hook, _ := hooks.Load(l)
		before, _ := hook.(func(string, ...string) error)
		return disk{before}
	}
}

// BeforeEachStep has hook decide the fate of every write, sync and rename in the ledger.
func BeforeEachStep(l *ledger.Ledger, hook func(op string, paths ...string) error) {
	hooks.Store(l, hook)
}
