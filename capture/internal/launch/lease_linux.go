package launch

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/wipe"
)

// lease is a launcher's temporary folder, locked for as long as it lives. All
// that the launcher makes is named after it. So leftovers name their scope, and
// are told from the work of a live producer, such as another shard of the trial.
type lease struct {
	name, path string
	lock       *os.File
}

func scopePrefix(scope string) string {
	digest := sha256.Sum256([]byte(scope))
	return fmt.Sprintf("custody-%x-", digest[:10])
}

// hostTag is part of a lease's name. Machines may share a temporary folder and not see each other's locks.
func hostTag() string {
	host, _ := os.Hostname()
	digest := sha256.Sum256([]byte(host))
	return hex.EncodeToString(digest[:3])
}

func takeLease(scope string) (*lease, error) {
	temporary, err := filepath.Abs(os.TempDir())
	if err != nil {
		return nil, err
	}
	// The folder gets its name once it is locked, so no sweep can take it for a leftover.
	draft, err := os.MkdirTemp(temporary, "custody-new-"+hostTag())
	if err != nil {
		return nil, fmt.Errorf("make a temporary folder (set TMPDIR to choose another place): %w", err)
	}
	l, err := lockLease(draft)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("lock a temporary folder (set TMPDIR to a local one): %w", err), os.Remove(draft))
	}
	name := scopePrefix(scope) + hostTag() + strings.ToLower(rand.Text()[:10])
	path := filepath.Join(temporary, name)
	if err := os.Rename(draft, path); err != nil {
		return nil, errors.Join(err, l.release())
	}
	l.name, l.path = name, path
	return l, nil
}

// lockLease fails with EWOULDBLOCK if the owner lives, and with EPERM if it is another user.
func lockLease(path string) (*lease, error) {
	lock, err := os.OpenFile(path, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	var stat unix.Stat_t
	if err = unix.Fstat(int(lock.Fd()), &stat); err == nil && int(stat.Uid) != os.Geteuid() {
		err = unix.EPERM
	}
	if err == nil {
		err = unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	}
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	return &lease{filepath.Base(path), path, lock}, nil
}

// folder makes a subfolder that a container's user can read.
func (l *lease) folder(name string) (string, error) {
	path := filepath.Join(l.path, name)
	return path, errors.Join(os.Mkdir(path, 0o755), os.Chmod(path, 0o755))
}

func (l *lease) release() error {
	defer l.lock.Close()
	return wipe.Folder(l.path)
}

// Sweep removes the containers, cgroups and temporary folders that dead producers of this scope have left.
func Sweep(ctx context.Context, cfg Config) (err error) {
	prefix := scopePrefix(cfg.Scope)
	if IsEngine(cfg.Transport) {
		err = sweepEngine(ctx, cfg.Transport, prefix)
	}
	if err = errors.Join(err, sweepLeases(func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), prefix) })); err != nil {
		return fmt.Errorf("remove what an earlier run left: %w", err)
	}
	return nil
}

// abandonedAfter is the age at which a dead lease goes although its trial was never resumed.
const abandonedAfter = time.Hour

// tidy removes this machine's dead leases of the scope, and its old ones of any scope.
func tidy(scope string) {
	anyScope := regexp.MustCompile(`^custody-(new|[0-9a-f]{20})-` + hostTag())
	// What cannot be removed harms no run.
	_ = sweepLeases(func(entry fs.DirEntry) bool {
		if !anyScope.MatchString(entry.Name()) {
			return false
		}
		info, err := entry.Info()
		return strings.HasPrefix(entry.Name(), scopePrefix(scope)) || err == nil && time.Since(info.ModTime()) > abandonedAfter
	})
}

// sweepLeases removes those of the chosen leases that are dead.
func sweepLeases(chosen func(fs.DirEntry) bool) error {
	entries, err := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if !chosen(entry) {
			continue
		}
		if dead, lockErr := lockLease(filepath.Join(os.TempDir(), entry.Name())); lockErr == nil {
			err = errors.Join(err, sweepCgroups(dead), dead.release())
		}
	}
	return err
}

// leaseHasEnded reports whether the launcher of that name is dead.
func leaseHasEnded(name string) bool {
	l, err := lockLease(filepath.Join(os.TempDir(), name))
	if err == nil {
		_ = l.lock.Close()
	}
	return err == nil || errors.Is(err, fs.ErrNotExist)
}
