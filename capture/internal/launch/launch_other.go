//go:build !linux

package launch

import (
	"context"
	"errors"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

var errLinuxOnly = errors.New("running a subject is Linux only; this build verifies and replays. Run it in a Linux virtual machine or WSL 2")

// Launcher cannot be opened on this system.
type Launcher struct{}

// Open refuses.
func Open(context.Context, Config) (*Launcher, error) { return nil, errLinuxOnly }

// Guards returns none.
func (*Launcher) Guards() []ledger.Guard { return nil }

// GPUs returns none.
func (*Launcher) GPUs() string { return "" }

// Room is for one unit, which Open then refuses.
func Room(record.Runtime) int { return 1 }

// Observer returns no digest.
func (*Launcher) Observer() string { return "" }

// Run refuses.
func (*Launcher) Run(context.Context, Unit, Emit) error {
	return errLinuxOnly
}

// Close has nothing to release.
func (*Launcher) Close() error { return nil }

// Sweep has nothing to remove.
func Sweep(context.Context, Config) error { return nil }
