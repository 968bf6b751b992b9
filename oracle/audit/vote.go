package audit

import (
	"fmt"
	"slices"
)

// maxQuotes bounds the work that one answer can cause.
const maxQuotes = 32

// weigh turns an answer into a vote. One false quote spoils the whole answer.
func (s *snapshot) weigh(f *Finding, said answer, visible func(file string) bool) Sample {
	sample := Sample{Reasoning: clip(*said.Reasoning, 4000)}
	with := func(status Status, reason string) Sample {
		sample.Status, sample.Reason = status, reason
		return sample
	}
	var faults, guards []Evidence
	for i, claim := range slices.Concat(said.VulnerableQuotes, said.GuardQuotes) {
		found, fault := s.locate(claim, visible)
		if fault != "" {
			return with(InvalidEvidence, fault)
		}
		if i < len(said.VulnerableQuotes) {
			if offsets := found.offsets(); len(offsets) > 0 {
				faults = append(faults, found.nearest(vulnerableEvidence, offsets, f))
			}
		} else if offsets := found.guarding(f); len(offsets) > 0 {
			guards = append(guards, found.nearest(guardEvidence, offsets, f))
		}
	}
	switch {
	case *said.IsRefuted && len(guards) > 0:
		sample.Evidence = guards
		return with(Refuted, fmt.Sprintf("the model holds that %s:%d guards it", guards[0].File, guards[0].Line))
	case *said.IsRefuted && len(said.GuardQuotes) > 0:
		return with(NeedsReview, "the model's guard is only a comment, a string, white space or the flagged code")
	case *said.IsRefuted:
		return with(NeedsReview, "the model refutes it and quotes no guard")
	case len(faults) == 0 && !f.stands:
		return with(NeedsReview, "the model upholds it and quotes no code")
	}
	sample.Evidence = faults
	return with(Confirmed, "the model did not refute it")
}

// vote gives a finding the status of a strict majority of all its samples, failed ones included.
func (f *Finding) vote(samples []Sample) {
	f.Samples = samples
	tally := map[Status]int{}
	for _, sample := range samples {
		f.SampleStatuses = append(f.SampleStatuses, sample.Status)
		tally[sample.Status]++
	}
	winner := slices.IndexFunc(samples, func(sample Sample) bool { return 2*tally[sample.Status] > len(samples) })
	if winner < 0 || samples[winner].Status == InvestigationFailed && tally[InvestigationFailed] < len(samples) {
		f.decide(NeedsReview, ByModel, fmt.Sprintf("no verdict has a majority of the %d samples", len(samples)))
		return
	}
	status := samples[winner].Status
	f.decide(status, ByModel, fmt.Sprintf("%s (%d of %d samples)", samples[winner].Reason, tally[status], len(samples)))
	for _, sample := range samples {
		for _, evidence := range sample.Evidence {
			if sample.Status == status && !slices.Contains(f.Evidence, evidence) {
				f.Evidence = append(f.Evidence, evidence)
			}
		}
	}
}

// review lets a second model cast doubt on a verdict. It can never dismiss a finding.
func (f *Finding) review(second Sample) {
	f.Review = &second
	// What the first model upheld stays in the SARIF whatever the second says.
	f.stands = f.stands || f.Status == Confirmed
	switch {
	case second.Status == f.Status:
		f.decide(f.Status, f.DecidedBy, f.Reason+"; the reviewer agrees")
	case second.Status == InvestigationFailed && f.Status == Confirmed:
		f.decide(f.Status, f.DecidedBy, f.Reason+"; the review failed")
	default:
		f.decide(NeedsReview, ByReviewer, fmt.Sprintf("the model says %s and the reviewer %s: %s", f.Status, second.Status, second.Reason))
	}
}
