package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit/candidate"
)

// maxQuoteBytes bounds a quote in the outputs. A minified file is one long line.
const maxQuoteBytes = 2000

var (
	severities = []string{"critical", "high", "medium", "low"}
	// bases runs from the strongest claim to the weakest: of two leads on one place, the stronger is kept.
	bases = []candidate.Basis{candidate.Trace, candidate.Match, candidate.Suspicion, candidate.Trusted}
)

// admit adds a proposer's submission to the audit. It fails only on a record
// that contradicts the plan; a lead that is merely wrong becomes a Problem.
func (a *audit) admit(submission Submission) error {
	if err := a.snapshot.add(submission.Sources); err != nil {
		return err
	}
	name := submission.Proposer.Name
	a.Coverage.Proposers = append(a.Coverage.Proposers, submission.Proposer)
	a.Coverage.Unanalysed = append(a.Coverage.Unanalysed, submission.Skipped...)
	a.Errors = append(a.Errors, submission.Problems...)
	for _, skip := range submission.Skipped {
		a.Errors = append(a.Errors, Problem{Source: name, Stage: "unanalysed", File: skip.File, Message: skip.Reason})
	}
	for _, lead := range submission.Leads {
		a.later = a.later || lead.Candidate.Hardening
		if fault := a.snapshot.misplaced(lead); fault != "" {
			a.Errors = append(a.Errors, Problem{Source: name, Stage: "invalid_candidate", File: lead.Candidate.File, Message: lead.Candidate.Rule + ": " + fault})
		} else {
			a.Findings = append(a.Findings, a.snapshot.finding(name, lead))
		}
	}
	return nil
}

// misplaced says why a lead cannot become a finding at all.
func (s *snapshot) misplaced(lead Lead) string {
	c := lead.Candidate
	_, listed := s.entries[c.File]
	stored := s.sources[c.File]
	switch {
	case c.Rule == "" || !slices.Contains(severities, c.Severity) || !slices.Contains(bases, c.Basis):
		return "it lacks a rule, a known severity or a known basis"
	case !listed || stored == nil && lead.Subject == "":
		return "it names no text file of the snapshot"
	case c.Line < 1 || c.EndLine < c.Line || stored != nil && !stored.has(c.Line, c.EndLine):
		return fmt.Sprintf("the file has no lines %d to %d", c.Line, c.EndLine)
	}
	for _, excerpt := range lead.Context {
		if shown := s.sources[excerpt.File]; shown == nil || !shown.has(excerpt.From, excerpt.To) {
			return "its context names lines that the snapshot lacks"
		}
	}
	return ""
}

// finding gives a lead its identity and the verdict of code alone.
func (s *snapshot) finding(proposer string, lead Lead) *Finding {
	c := lead.Candidate
	f := &Finding{
		ID:       hashOf(c.Rule, c.File, strconv.Itoa(c.Line), strconv.Itoa(c.EndLine), lead.Subject)[:12],
		Proposer: proposer, Rule: c.Rule, CWE: c.CWE, Severity: c.Severity, Message: c.Message,
		File: c.File, Line: c.Line, EndLine: c.EndLine, Basis: c.Basis, Hardening: c.Hardening, Fixture: s.entries[c.File].Fixture,
		RelatedOmitted: lead.RelatedOmitted, lead: lead,
	}
	var flagged string
	if stored := s.sources[c.File]; stored != nil {
		flagged = stored.lines(c.Line, c.EndLine)
		f.Evidence = []Evidence{{Kind: flaggedEvidence, File: c.File, Line: c.Line, EndLine: c.EndLine, Quote: clip(flagged, maxQuoteBytes)}}
	}
	// Line numbers stay out of the fingerprint, so code that moves keeps it.
	f.identity = cmp.Or(lead.Subject, flagged)
	f.Fingerprint = hashOf(c.Rule, c.File, f.identity)

	steps, fault := s.checkSteps(c)
	f.Evidence = append(f.Evidence, steps...)
	f.stands = fault == "" && (c.Basis == candidate.Trace || c.Basis == candidate.Match)
	switch {
	case fault != "":
		f.decide(InvalidEvidence, ByCode, fault)
	case c.Basis == candidate.Trace:
		f.decide(Confirmed, ByCode, "every step of the trace from source to sink stands in the snapshot")
	case c.Basis == candidate.Match:
		f.decide(Confirmed, ByCode, "the rule matches")
	case c.Basis == candidate.Trusted:
		f.decide(NotApplicable, ByCode, "no untrusted value reaches the sink")
	default:
		f.decide(NeedsReview, ByCode, "code can neither show nor exclude the fault")
	}
	return f
}

// checkSteps returns a candidate's steps as evidence, or says which does not hold.
func (s *snapshot) checkSteps(c candidate.Candidate) (evidence []Evidence, fault string) {
	kind := traceEvidence
	if c.Basis == candidate.Trusted {
		kind = originEvidence
	}
	for i, step := range c.Steps {
		stored := s.sources[step.File]
		if stored == nil || !stored.has(step.Line, step.Line) || step.Quote == "" || !strings.Contains(stored.lines(step.Line, step.Line), step.Quote) {
			return nil, fmt.Sprintf("step %d of the trace is not at %s:%d", i+1, step.File, step.Line)
		}
		evidence = append(evidence, Evidence{Kind: kind, File: step.File, Line: step.Line, EndLine: step.Line, Quote: clip(step.Quote, maxQuoteBytes), Note: step.Note})
	}
	reaches := slices.ContainsFunc(c.Steps, func(step candidate.Step) bool {
		return step.File == c.File && c.Line <= step.Line && step.Line <= c.EndLine
	})
	if !reaches && (c.Basis == candidate.Trace || c.Basis == candidate.Trusted) {
		return nil, "no step of the trace is on the flagged lines"
	}
	return evidence, ""
}

// deduplicate orders the findings by place, and keeps the strongest of those with one identity.
func (a *audit) deduplicate() error {
	weakness := func(f *Finding) int {
		if f.Status == InvalidEvidence && f.Basis != candidate.Trusted {
			return slices.Index(bases, candidate.Suspicion)
		}
		return slices.Index(bases, f.Basis)
	}
	slices.SortStableFunc(a.Findings, func(x, y *Finding) int {
		return cmp.Or(cmp.Compare(x.File, y.File), cmp.Compare(x.Line, y.Line), cmp.Compare(x.Rule, y.Rule),
			cmp.Compare(x.ID, y.ID), cmp.Compare(weakness(x), weakness(y)))
	})
	a.Findings = slices.CompactFunc(a.Findings, func(x, y *Finding) bool {
		return x.ID == y.ID && x.Line == y.Line && x.Fingerprint == y.Fingerprint
	})
	return nil
}

func hashOf(parts ...string) string {
	var joined strings.Builder
	for _, part := range parts {
		joined.WriteString(strconv.Itoa(len(part)) + ":" + part)
	}
	return ledger.Sum([]byte(joined.String())).Encoded()
}
