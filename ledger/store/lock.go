package store

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/custody/custody/ledger/internal/layout"
)

// lockTrial takes the kernel lock at path, which dies with this process, and
// leaves a note there that tells others who holds it.
func lockTrial(path, id string) (*flock.Flock, error) {
	lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	locked, err := lock.TryLock()
	if err != nil {
		return nil, cannotLock(path, err)
	}
	if !locked {
		return nil, fmt.Errorf("trial %s is held by %s; wait for it to end, or choose another --trial", id, lockHolder(path))
	}
	// The note has a file of its own: on NFS, closing any descriptor of the locked file drops the lock.
	// It is a courtesy, so a full disk does not stop the holder here.
	host, _ := os.Hostname()
	_ = os.WriteFile(holderNote(path), fmt.Appendf(nil, "process %d on %s since %s\n", os.Getpid(), host, now()), 0o644)
	return lock, nil
}

func unlockTrial(lock *flock.Flock) error {
	os.Remove(holderNote(lock.Path()))
	return lock.Unlock()
}

func holderNote(lockPath string) string { return lockPath + ".holder" }

// lockHolder waits briefly, since a producer that has just won may not have written its note.
func lockHolder(path string) string {
	for range 100 {
		note, _ := os.ReadFile(holderNote(path))
		if holder, whole := strings.CutSuffix(string(note), "\n"); whole {
			return holder
		}
		time.Sleep(10 * time.Millisecond)
	}
	return "another process"
}

func cannotLock(path string, err error) error {
	return fmt.Errorf("cannot lock here (%s: %w); put the ledger on a writable file system that supports locks, with --ledger", path, layout.BareCause(err))
}
