//go:build unix

package store_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle/replay"
)

// change is a step that a power cut may still undo.
type change struct {
	op       string
	from     string
	path     string
	size     int64  // before an append
	syncedBy string // the file or folder whose sync makes it durable
}

// faultyDisk fails one step, and remembers what is not yet synced.
type faultyDisk struct {
	at, steps int
	err       error
	// lasting fails every later step too, as a crash or a full disk does.
	lasting  bool
	unsynced []change
}

func (d *faultyDisk) hit() bool { return d.steps > d.at }

func (d *faultyDisk) before(op string, paths ...string) error {
	if d.steps++; d.steps-1 == d.at || (d.lasting && d.hit()) {
		return d.err
	}
	path := filepath.Clean(paths[len(paths)-1])
	entry := change{op: "create", path: path, syncedBy: filepath.Dir(path)}
	switch op {
	case "write", "append to":
		content := change{op: "content", path: path, syncedBy: path}
		if info, err := os.Stat(path); err == nil {
			content.size = info.Size()
		} else {
			d.unsynced = append(d.unsynced, entry)
		}
		d.unsynced = append(d.unsynced, content)
	case "set aside": // within the folder that a recovery wipes
	case "make folder":
		d.unsynced = append(d.unsynced, entry)
	case "rename":
		d.follow(paths[0], path)
		entry.op, entry.from = "rename", paths[0]
		d.unsynced = append(d.unsynced, entry)
	default:
		d.unsynced = slices.DeleteFunc(d.unsynced, func(c change) bool { return c.syncedBy == path })
	}
	return nil
}

// follow keeps track of unsynced changes to and inside what is renamed.
func (d *faultyDisk) follow(from, to string) {
	d.unsynced = slices.DeleteFunc(d.unsynced, func(c change) bool { return c.op == "create" && c.path == from })
	for i := range d.unsynced {
		for _, path := range []*string{&d.unsynced[i].path, &d.unsynced[i].syncedBy} {
			if rest, inside := strings.CutPrefix(*path+"/", from+"/"); inside {
				*path = filepath.Join(to, rest)
			}
		}
	}
}

// cutPower tears unsynced content, and drops the unsynced names that drop picks.
func (d *faultyDisk) cutPower(drop func(i int) bool) {
	for i, c := range slices.Backward(d.unsynced) {
		if info, err := os.Stat(c.path); err == nil && c.op == "content" {
			_ = os.Chmod(c.path, 0o644)
			_ = os.Truncate(c.path, (c.size+info.Size())/2)
		} else if c.op != "content" && drop(len(d.unsynced)-1-i) {
			os.RemoveAll(c.path)
		}
	}
}

var faults = map[string]struct {
	err     error
	lasting bool
	drop    func(age int) bool
}{
	"power cut":                       {errors.New("crash"), true, func(int) bool { return true }},
	"power cut keeping newest name":   {errors.New("crash"), true, func(age int) bool { return age > 0 }},
	"power cut keeping all the names": {errors.New("crash"), true, func(int) bool { return false }},
	"ENOSPC":                          {syscall.ENOSPC, true, nil},
	"EIO":                             {syscall.EIO, false, nil},
}

func TestFaultAtEveryStep(t *testing.T) {
	for name, fault := range faults {
		for _, adopting := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s, adopting %t", name, adopting), func(t *testing.T) {
				t.Parallel()
				for at := 0; ; at++ {
					e, disk := newExperiment(t), &faultyDisk{at: at, err: fault.err, lasting: fault.lasting}
					var old *replay.Result
					if adopting {
						old = e.mustRun("old", nil)
					}
					l := ledger.At(e.dir)
					store.BeforeEachStep(l, disk.before)
					_, err := e.run(l, "t", old)
					if disk.hit() != errors.Is(err, fault.err) {
						t.Fatalf("step %d: a fault must end the run, and the run gave %v", at, err)
					}
					if fault.drop != nil {
						disk.cutPower(fault.drop)
					}
					e.checkRecovery(fmt.Sprint("step ", at), old, err == nil)
					if !disk.hit() {
						if at < 40 {
							t.Fatalf("only %d steps were seen", at)
						}
						return
					}
				}
			})
		}
	}
}

func (e *experiment) checkRecovery(when string, old *replay.Result, succeeded bool) {
	t := e.t
	after := e.verify("t") // fails on a marker over missing data
	if succeeded && (after == nil || after.Trial.Status() != ledger.StatusComplete || e.journal().Last("t").Event != ledger.EventClosed) {
		t.Fatalf("%s: a run that reported success was lost", when)
	}
	for _, unit := range units {
		key := [2]string{"t", unit}
		if e.performed[key] > 0 && (after == nil || after.Trial.Unit(unit) == nil || e.journal().Last("t") == nil) {
			t.Fatalf("%s: unit %s ran before its plan, journal line and owner record were durable", when, unit)
		}
		if e.finished[key] && after.Trial.Unit(unit).Packet == nil {
			t.Fatalf("%s: the finished packet of %s was lost", when, unit)
		}
	}

	resumed := e.mustRun("t", old)
	packets := 0
	for _, unit := range resumed.Trial.Units() {
		runs := e.performed[[2]string{"t", unit.Owner.Unit}]
		if runs > 1 || (unit.Packet != nil && runs == 0 && old == nil) || (runs > 0 && old != nil) {
			t.Fatalf("%s: unit %s ran %d times", when, unit.Owner.Unit, runs)
		}
		if unit.Packet != nil {
			packets++
		}
	}
	if complete := resumed.Trial.Status() == ledger.StatusComplete; complete != (packets == len(units)) || e.verify("t").Trial.Receipt == nil {
		t.Fatalf("%s: resumed as %s with %d packets", when, resumed.Trial.Status(), packets)
	}
	if journal := e.journal(); journal.Torn || journal.Last("t").Receipt != resumed.Trial.ReceiptDigest {
		t.Fatalf("%s: the journal does not close the trial", when)
	}
	if packets == len(units) {
		return
	}
	continued, missing := e.mustRun("next", resumed), len(units)-packets
	if old != nil {
		missing = 0 // what the fault kept from being adopted is still in the old trial
	}
	if e.verify("next").Trial.Status() != ledger.StatusComplete || continued.Executed != missing || continued.Summary.Metrics["seen"] != "3" {
		t.Fatalf("%s: continued as %s, executing %d units after %d packets", when, continued.Trial.Status(), continued.Executed, packets)
	}
}
