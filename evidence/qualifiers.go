package evidence

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/audit"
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
	excluded := record.Metrics{}
	for name, count := range v.Summary.Metrics {
		if reason, is := strings.CutPrefix(name, "left_out."); is && reason != "total" && count != "0" {
			excluded[reason] = count
		}
	}
	var result struct {
		Coverage map[string]jsontext.Value `json:"coverage"`
	}
	if v.Plan.Kind != audit.Kind || json.Unmarshal(v.Outputs["result.json"], &result) != nil {
		return excluded
	}
	for _, reason := range []string{"excluded", "quarantined", "skipped", "unreadable", "uncommitted", "unanalysed"} {
		var paths []jsontext.Value
		if json.Unmarshal(result.Coverage[reason], &paths) == nil && len(paths) > 0 {
			excluded[reason+" paths"] = record.Int(len(paths))
		}
	}
	return excluded
}

// Attempt is a trial as the journal knows it.
type Attempt struct {
	Trial  string `json:"trial"`
	Recipe string `json:"recipe"`
	// Status is "open" for a trial that was never closed.
	Status string `json:"status"`
	// SamePlan is false for a trial that put the same inputs to another use.
	SamePlan bool `json:"same_plan"`
}

// OtherTrials lists the journal's other trials on the same inputs, oldest first.
// It is the author's own lower bound: trials in another ledger leave no line.
// Known is false if no journal that tells of this trial came with it.
func (v *Verified) OtherTrials() (others []Attempt, known bool) {
	journal := v.Source.Journal
	if journal == nil || !journal.Tells(v.Trial) {
		return nil, false
	}
	// An ID can be begun again once its folder is removed, and each such attempt counts.
	inputs, latest := v.Plan.InputsDigest(), map[string]int{}
	for _, entry := range journal.Entries {
		i, begun := latest[entry.Trial]
		switch {
		case entry.Inputs != inputs:
		case entry.Event == ledger.EventBegun:
			latest[entry.Trial] = len(others)
			others = append(others, Attempt{entry.Trial, entry.Recipe, ledger.StatusOpen, entry.Plan == v.Trial.Header.Plan})
		case entry.Event == ledger.EventClosed && begun:
			others[i].Status = entry.Status
		}
	}
	if self, begun := latest[v.Trial.Header.Trial]; begun {
		others = slices.Delete(others, self, self+1)
	}
	return others, true
}
