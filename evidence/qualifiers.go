package evidence

import (
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger/attempts"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
)

// Labels qualify the evidence wherever it is presented: the receipt's own, and
// "unsigned" or "signer-unchecked" unless RequireSigner found the signer.
func (v *Verified) Labels() []string {
	labels := slices.Clone(v.Summary.Labels)
	switch {
	case v.policy != nil:
	case len(v.signatures) == 0:
		labels = append(labels, "unsigned")
	default:
		labels = append(labels, "signer-unchecked")
	}
	return labels
}

// Excluded counts, by reason, the cases or files that the plan left out.
func (v *Verified) Excluded() record.Metrics {
	if count := oracle.KindOf(v.Plan).Excluded; count != nil {
		return count(v.Result)
	}
	return record.Metrics{}
}

// Attempt is a trial as the journal knows it.
type Attempt struct {
	Trial  string `json:"trial"`
	Recipe string `json:"recipe"`
	// Status is "open" for a trial that was never closed.
	Status string `json:"status"`
	// SamePlan is false for a trial that put the same inputs to another use.
	SamePlan bool `json:"same_plan"`
	// SameInputs is false for a trial that has only the recipe's name in common.
	SameInputs bool `json:"same_inputs"`
}

// OtherTrials lists the journal's other trials on the same inputs, oldest first. Those of the
// same recipe name count too, since any stray file in an input would otherwise hide an attempt.
// It is the author's own lower bound: trials in another ledger leave no line.
// Known is false if no journal that tells of this trial came with it.
func (v *Verified) OtherTrials() (others []Attempt, known bool) {
	journal := v.Source.Journal
	if journal == nil || !journal.Tells(v.Trial) {
		return nil, false
	}
	inputs := capture.InputsDigest(v.Plan)
	for _, other := range attempts.In(journal) {
		isSelf := other.Trial == v.Trial.Header.Trial && !other.Replaced
		related := other.Inputs == inputs || other.Recipe == v.Trial.Header.Recipe
		if related && !isSelf {
			others = append(others, Attempt{other.Trial, other.Recipe, other.Status, other.Plan == v.Trial.Header.Plan, other.Inputs == inputs})
		}
	}
	return others, true
}
