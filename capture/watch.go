package capture

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
)

// RunningStep says which step of a unit printed what lies beside it.
type RunningStep struct {
	Kind string `json:"kind"`
	Role string `json:"role"`
	Name string `json:"name"`
	// Seen is when the step was first seen running, to the second.
	Seen string `json:"seen"`
}

// runningLock is not the trial's own lock: to look at that would make a producer that starts just then fail.
func runningLock(l *ledger.Ledger, trial string) string {
	return filepath.Join(store.Unfinished(l, trial), "running")
}

// markRunning lasts until unmark is called or the process dies. It is a courtesy, so it never fails.
func markRunning(l *ledger.Ledger, trial string) (unmark func()) {
	lock := flock.New(runningLock(l, trial), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o644))
	_ = lock.Lock()
	return func() { _ = lock.Unlock() }
}

// RunningSince returns when the process that now runs a trial took it up. It writes nothing.
func RunningSince(l *ledger.Ledger, trial string) (since time.Time, running bool) {
	info, err := os.Stat(runningLock(l, trial))
	if err != nil {
		return since, false
	}
	lock := flock.New(runningLock(l, trial), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryRLock()
	return info.ModTime(), err == nil && !free
}

// Unfinished is a unit that has no packet, with what its last step has printed.
type Unfinished struct {
	Unit *ledger.Unit
	// Step is nil if none was seen running.
	Step *RunningStep

	files fs.FS
}

// UnfinishedUnits lists a trial's. The ledger around it, if any, holds what
// was printed since the trial was last taken up, which nothing has verified.
func UnfinishedUnits(l *ledger.Ledger, trial *ledger.Trial) (units []Unfinished) {
	places := []fs.FS{trial.FS()}
	if l != nil && trial.Receipt == nil {
		places = append(places, os.DirFS(store.Unfinished(l, trial.Header.Trial)))
	}
	for _, unit := range trial.Units() {
		if unit.Packet != nil {
			continue
		}
		u := Unfinished{Unit: unit}
		for _, place := range places {
			if step, err := readStep(place, unit); err == nil {
				u.Step, u.files = step, place
			}
		}
		units = append(units, u)
	}
	return units
}

func readStep(place fs.FS, unit *ledger.Unit) (*RunningStep, error) {
	file, err := place.Open(ledger.PrintedPath(unit.Owner.Key(), "step"))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	step := new(RunningStep)
	return step, json.UnmarshalRead(io.LimitReader(file, 64<<10), step)
}

// Open reads what the step printed on "stdout" or "stderr". It fails with fs.ErrNotExist if that is nothing.
func (u Unfinished) Open(stream string) (fs.File, error) {
	if u.files == nil {
		return nil, fs.ErrNotExist
	}
	return u.files.Open(ledger.PrintedPath(u.Unit.Owner.Key(), stream))
}
