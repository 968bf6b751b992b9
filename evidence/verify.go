package evidence

import (
	"fmt"
	"time"

	"github.com/custody/custody/capture/lineage"
	"github.com/custody/custody/capture/pack"
	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/attempts"
	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/replay"
)

// Verified is a trial whose files are intact and whose results follow from its
// raw records. That shows consistency, not that the run took place. It may
// still be open or incomplete: see Trial.Status.
type Verified struct {
	*replay.Result
	Source *Source

	// bundle is nil for a trial's folder.
	bundle     *ledger.Bundle
	pack       *pack.Note
	signatures [][]byte
	lineage    *lineage.Trial
	upstream   []*Verified
	// policy names the signer whom RequireSigner found, and signedAt is the trusted time of that signature.
	policy   *sign.Policy
	signedAt time.Time
}

// Verify recomputes the trial's verdicts, metrics and receipt. Its errors name
// the file at fault. It checks no signer: RequireSigner does.
func (s *Source) Verify() (*Verified, error) { return s.Replay(replay.Reader{}) }

// Read is Verify that passes each row to visit on the way. What visit saw counts only if Read succeeds.
func (s *Source) Read(visit func(*Row) error) (*Verified, error) { return s.Replay(rowReader(visit)) }

// Replay is Read for the oracle's own rows, which are not copied.
func (s *Source) Replay(reader replay.Reader) (*Verified, error) {
	v := &Verified{Source: new(*s)}
	if err := v.verify(reader); err != nil {
		return nil, fmt.Errorf("%s does not verify: %w", s.Path, err)
	}
	v.Dir = s.Path
	return v, nil
}

func (v *Verified) verify(reader replay.Reader) error {
	trial, err := v.open()
	if err != nil {
		return err
	}
	if v.Result, err = oracle.Verify(trial, reader); err != nil {
		return err
	}
	if v.bundle != nil {
		err = v.checkMaterials()
	} else {
		err = attempts.Check(v.Source.Journal, trial.Reference())
	}
	if err != nil {
		return err
	}
	return v.traceLineage()
}

// open checks the integrity of the trial, and finds its signatures.
func (v *Verified) open() (trial *ledger.Trial, err error) {
	s := v.Source
	if s.files == nil {
		if v.bundle, err = s.bundle(); err != nil {
			return nil, err
		}
		s.Journal, v.signatures = v.bundle.Journal, v.bundle.Signatures
		return v.bundle.Trial, nil
	}
	if trial, err = ledger.Open(s.files); err == nil && trial.Receipt != nil && s.ledger != nil {
		v.signatures, err = store.Signatures(s.ledger, trial.ReceiptDigest)
	}
	return trial, err
}

// Gaps says in words why the trial is not complete.
func Gaps(r *replay.Result) []string {
	var gaps []string
	switch {
	case r.Trial.Receipt == nil:
		gaps = append(gaps, "receipt.json is missing: the trial is still open")
	case r.Trial.Receipt.Status != r.Trial.Status():
		gaps = append(gaps, "COMPLETE is missing: the trial was never marked complete, or the marker was removed")
	}
	for _, gap := range r.Summary.Unobserved {
		gaps = append(gaps, gap.Subject+": "+gap.Reason)
	}
	return gaps
}
