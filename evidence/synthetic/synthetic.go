// Package synthetic records a planned trial's units without running them, for
// benchmarks and for tests that need known times. The units' transport says what they are.
package synthetic

import (
	"errors"
	"os"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Invent completes the observation of a step, which so far has exited with 0. It must set ElapsedNS.
type Invent func(record.Step, *record.Observation)

// Record adds every unit of an open trial, in order. Running the trial then seals it.
func Record(book *ledger.Ledger, trial string, invent Invent) (err error) {
	producer, err := store.Acquire(book, trial)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, producer.Close()) }()
	planned, err := ledger.Open(os.DirFS(producer.Dir()))
	if err != nil {
		return err
	}
	var failed error
	_, err = oracle.Verify(planned, replay.Reader{Effect: func(e replay.Effect) {
		work := e.Request.(*replay.Work)
		request, err := ledger.Encode(work)
		failed = errors.Join(failed, err)
		if failed == nil {
			owner := ledger.Owner{Unit: e.Unit, Effect: e.Kind, Custody: capture.Version(), Context: ledger.Context{Name: work.Runtime, Transport: "synthetic"}}
			_, failed = producer.Record(owner, request, func(packet *store.PacketWriter) error { return write(packet, work, invent) })
		}
	}})
	return errors.Join(err, failed)
}

func write(packet *store.PacketWriter, work *replay.Work, invent Invent) error {
	var line []byte
	started := time.Now().UTC()
	for i := range work.Len() {
		step := work.Step(i)
		o := record.Observation{
			Kind: step.Kind, Role: step.Role, Name: step.Name, End: record.EndExit, ExitCode: new(int64),
			Started: new(started.Format("2006-01-02T15:04:05.000000Z")),
		}
		invent(step, &o)
		started = started.Add(time.Duration(*o.ElapsedNS))
		line = o.AppendJSON(line[:0])
		if err := packet.Line(line); err != nil {
			return err
		}
	}
	return nil
}
