package store_test

import (
	"context"
	"os"
	"sync"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

var units = []string{"a", "b", "c"}

// experiment is a small workflow whose effect remembers each time it is performed.
type experiment struct {
	t   *testing.T
	dir string

	mu        sync.Mutex
	performed map[[2]string]int // by trial and unit
	finished  map[[2]string]bool
}

func newExperiment(t *testing.T) *experiment {
	// Power cuts are simulated, so thousands of real syncs would only cost time.
	dir, err := os.MkdirTemp("/dev/shm", "custody-test-")
	if err != nil {
		dir = t.TempDir()
	}
	t.Cleanup(func() { os.RemoveAll(dir) })
	return &experiment{t: t, dir: dir + "/ledger", performed: map[[2]string]int{}, finished: map[[2]string]bool{}}
}

func (e *experiment) workflow(trial string) replay.Workflow {
	return func(w *replay.World) error {
		seen := 0
		defer func() { w.Metrics()["seen"] = record.Int(seen) }()
		for _, unit := range units {
			outcome, err := w.Do(replay.Effect{Unit: unit, Kind: "note/v1", Request: unit}, func([]byte) error { seen++; return nil })
			if err != nil {
				return err
			}
			if !outcome.Interrupted {
				e.mu.Lock()
				e.finished[[2]string{trial, unit}] = true
				e.mu.Unlock()
			}
		}
		return nil
	}
}

func (e *experiment) run(l *ledger.Ledger, trial string, from *replay.Result) (*replay.Result, error) {
	draft := capture.NewDraft("")
	defer draft.Close()
	draft.Plan.Recipe = "notes"
	if _, err := draft.AddBlob([]byte("planned")); err != nil {
		return nil, err
	}
	perform := func(_ context.Context, effect replay.Effect, packet *store.PacketWriter) error {
		e.mu.Lock()
		e.performed[[2]string{trial, effect.Unit}]++
		e.mu.Unlock()
		printed, err := packet.NewPrinted("stdout")
		if err != nil {
			return err
		}
		if _, err := printed.Write([]byte("printed by " + effect.Unit)); err != nil {
			return err
		}
		if effect.Unit == "b" { // as a long stream is
			if _, err := printed.Keep(); err != nil {
				return err
			}
		}
		printed.Abandon()
		blob, err := packet.Blob([]byte(effect.Unit))
		if err != nil {
			return err
		}
		return packet.Add(blob, 1<<20)
	}
	return capture.Run(e.t.Context(), draft, e.workflow(trial), capture.Options{
		Ledger: l, Trial: trial, ContinueFrom: from, Performers: map[string]capture.Performer{"note/v1": perform},
	})
}

func (e *experiment) mustRun(trial string, from *replay.Result) *replay.Result {
	e.t.Helper()
	result, err := e.run(ledger.At(e.dir), trial, from)
	if err != nil {
		e.t.Fatal(err)
	}
	return result
}

// verify returns nil if the trial has no folder.
func (e *experiment) verify(trial string) *replay.Result {
	e.t.Helper()
	dir, err := ledger.At(e.dir).Find(trial)
	if dir == "" && err == nil {
		return nil
	}
	opened, err := ledger.Open(os.DirFS(dir))
	if err != nil {
		e.t.Fatal(err)
	}
	result, err := replay.Verify(opened, e.workflow(""), replay.Reader{})
	if err != nil {
		e.t.Fatal(err)
	}
	return result
}

func (e *experiment) journal() *ledger.Journal {
	e.t.Helper()
	journal, err := ledger.At(e.dir).Journal()
	if err != nil {
		e.t.Fatal(err)
	}
	return journal
}
