package command

import (
	"errors"
	"fmt"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// keepRecords has the recorded commands run, and makes each record an output.
func keepRecords(w *replay.World, spec *Spec) error {
	work := spec.Recording.work(w, spec.Runtime)
	// Outputs stay in memory, and a stranger's plan could name one large blob again and again.
	room := maxRecordedBytes
	keep := func(name string, text []byte) error {
		if room -= len(text); room < 0 {
			w.Unobserved(name, fmt.Sprintf("versions and packages may take %d MiB in all", maxRecordedBytes>>20))
			return nil
		}
		return w.Output(name+".txt", text)
	}
	for _, kept := range spec.Records {
		if kept.Blob == "" {
			work.Steps = append(work.Steps, record.Step{Kind: record.KindFact, Name: kept.Name, Argv: kept.Argv})
			continue
		}
		text, err := w.Blob(kept.Blob)
		if err := errors.Join(err, keep(kept.Name, text)); err != nil {
			return err
		}
	}
	if len(work.Steps) == 0 {
		return nil
	}
	_, err := w.Observe("records", work, func(_ int, o *record.Observation) error {
		if o == nil {
			return nil
		}
		stdout, errOut := o.Head(record.Stdout, maxRecordedBytes+1)
		stderr, errErr := o.Head(record.Stderr, maxRecordedBytes+1) // some tools print their version there
		if !o.Succeeded() {
			w.Unobserved(o.Name, fmt.Sprintf("its command failed (%s): %+.200q", o.End, o.Note+stderr))
		}
		return errors.Join(errOut, errErr, keep(o.Name, []byte(stdout+stderr)))
	})
	return err
}
