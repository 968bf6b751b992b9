package replay

import (
	"fmt"
	"runtime"

	"github.com/custody/custody/ledger"
)

// Reader takes what a verification passes by. What it was given counts only if Verify succeeds.
type Reader struct {
	// Row gets each verdict in order.
	Row func(*Row) error
	// Brief says that Row needs no output, expectation or detail, and of an
	// observation only its Measurements. Such rows are small, and are judged on all cores.
	Brief bool
	// Attempts also gives Row the superseded rows, each before those that took its place.
	Attempts bool
	// Effect gets each effect that the workflow asks for, in order.
	Effect func(Effect)
}

// Verify runs the workflow on the trial's records alone and, unless the trial
// is open, requires the receipt that this gives to be the stored one. It opens
// no socket, starts no process, takes no lock, writes nothing and reads no clock.
func Verify(trial *ledger.Trial, workflow Workflow, reader Reader) (*Result, error) {
	source := Source{Jobs: runtime.GOMAXPROCS(0), Forgets: reader.Effect == nil}
	if (reader.Row != nil && !reader.Brief) || reader.Effect != nil {
		source.Jobs = 1 // rows hold their observations, so one batch is in memory at a time
	}
	source.Obtain = func(e Effect, _ []byte) (*ledger.Unit, error) {
		if reader.Effect != nil {
			reader.Effect(e)
		}
		unit := trial.Unit(e.Unit)
		if unit == nil && trial.Receipt != nil && !e.Past {
			return nil, fmt.Errorf("owners/ has no record of unit %q, which the plan and the other records call for", e.Unit)
		}
		return unit, nil
	}
	w, err := NewWorld(trial, source)
	if err != nil {
		return nil, err
	}
	if err := trial.CheckBlobs(w.plan.Blobs); err != nil {
		return nil, err
	}
	w.rows, w.brief = reader.Row, reader.Brief
	if reader.Attempts && reader.Row != nil {
		if w.attempts, err = earlierAttempts(w, workflow); err != nil {
			return nil, err
		}
	}
	result, err := w.Conclude(workflow)
	if err != nil || trial.Receipt == nil {
		return result, err
	}
	rebuilt, err := trial.BuildReceipt(result.Summary.Status(), result.Summary)
	if err != nil {
		return nil, err
	}
	if ledger.Sum(rebuilt) != trial.ReceiptDigest {
		stored, err := ledger.Encode(trial.Receipt)
		if err != nil {
			return nil, err
		}
		return nil, fmt.Errorf("receipt.json disagrees with the raw records: %s", Difference(stored, rebuilt, "it says", "the records give"))
	}
	return result, nil
}

// earlierAttempts gives w's reader the superseded rows of earlier plans, and counts them.
// Only a pass over the present plan can tell which those are.
func earlierAttempts(w *World, workflow Workflow) (map[[2]string]int, error) {
	attempts := map[[2]string]int{}
	if w.plan.Earlier == nil {
		return attempts, nil
	}
	first := newWorld(w.plan, w.trial, w.source)
	if err := workflow(first); err != nil {
		return nil, err
	}
	first.rows, first.brief, first.attempts = w.rows, w.brief, attempts
	return attempts, first.recall(workflow)
}
