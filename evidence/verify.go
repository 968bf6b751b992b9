package evidence

import (
	"fmt"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

// Verified is a trial whose files are intact and whose results follow from its
// raw records. That shows consistency, not that the run took place. It may
// still be open or incomplete: see Trial.Status.
type Verified struct {
	*capture.Result
	Source *Source
}

// Verify recomputes the trial's verdicts, metrics and receipt. Its errors name the file at fault.
func (s *Source) Verify() (*Verified, error) {
	result, err := s.verify()
	if err != nil {
		return nil, fmt.Errorf("%s does not verify: %w", s.Path, err)
	}
	result.Dir = s.Path
	return &Verified{Result: result, Source: s}, nil
}

func (s *Source) verify() (*capture.Result, error) {
	trial, err := ledger.Open(s.files)
	if err != nil {
		return nil, err
	}
	result, err := capture.Verify(trial, recipes.Workflow, capture.Reader{})
	if err != nil || s.Journal == nil {
		return result, err
	}
	switch last := s.Journal.Last(trial.Header.Trial); {
	case last == nil: // copied in from elsewhere
	case last.Plan != trial.Header.Plan:
		return nil, fmt.Errorf("plan.json is not the plan %s that the journal recorded", last.Plan)
	case last.Event == ledger.EventClosed && last.Receipt != trial.ReceiptDigest:
		return nil, fmt.Errorf("receipt.json is missing, or is not the receipt %s that the journal recorded", last.Receipt)
	}
	return result, nil
}

// Gaps says in words why the trial is not complete.
func Gaps(r *capture.Result) []string {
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
