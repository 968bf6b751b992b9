package audit

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/custody/custody/ledger"
)

// Tracking is the part of a plan that ties an audit to earlier ones.
type Tracking struct {
	RepoID string `json:"repo_id,omitzero"`
	// Baseline is the blob of a Baseline.
	Baseline     ledger.Digest `json:"baseline,omitzero"`
	SARIFNewOnly bool          `json:"sarif_new_only,omitzero"`
	// AsOf is the day on which Exceptions are judged.
	AsOf       string      `json:"as_of,omitzero"`
	Exceptions []Exception `json:"exceptions,omitempty"`
}

// Exception is the operator's acceptance of one finding in one version of its file.
type Exception struct {
	Fingerprint string `json:"fingerprint"`
	File        string `json:"file"`
	// Line tells apart findings with one fingerprint. Zero covers them all.
	Line       int           `json:"line,omitzero"`
	FileDigest ledger.Digest `json:"file_digest"`
	Reason     string        `json:"reason"`
	// Expires is the last day on which it holds.
	Expires string `json:"expires"`
}

// What became of an exception.
const (
	ExceptionApplied     = "applied"
	ExceptionExpired     = "expired"
	ExceptionFileChanged = "file_changed"
	ExceptionUnmatched   = "unmatched"
)

// AcceptedRisks says what became of each exception.
type AcceptedRisks struct {
	AsOf       string            `json:"as_of"`
	Exceptions []JudgedException `json:"exceptions"`
}

// JudgedException is an exception and its state.
type JudgedException struct {
	Exception `json:",inline"`
	State     string `json:"state"`
}

// Version is the digest that an exception binds: the file's or, if it holds a secret, its masked copy's.
func (e Entry) Version() ledger.Digest { return cmp.Or(e.Digest, e.Copy) }

// isoDay is a form in which days sort as text.
var isoDay = regexp.MustCompile(`^[0-9]{4}-[0-9]{2}-[0-9]{2}$`)

// track follows every stage that reaches a verdict, since it compares the final ones.
func (a *audit) track() error {
	a.Repository.ID = a.spec.Tracking.RepoID
	if err := a.acceptRisks(); err != nil {
		return err
	}
	return a.compareWithBaseline()
}

func (a *audit) acceptRisks() error {
	tracking := a.spec.Tracking
	if len(tracking.Exceptions) == 0 {
		return nil
	}
	a.Accepted = &AcceptedRisks{AsOf: tracking.AsOf}
	findings := byFingerprint(a.Findings)
	for _, e := range tracking.Exceptions {
		if !isoDay.MatchString(tracking.AsOf) || !isoDay.MatchString(e.Expires) || e.Reason == "" || e.FileDigest == "" {
			return errors.New("plan.json: an accepted risk lacks its reason, its file's digest, its expiry or the day to judge it on")
		}
		covered := slices.DeleteFunc(slices.Clone(findings[e.Fingerprint]), func(f *Finding) bool {
			return f.File != e.File || e.Line != 0 && f.Line != e.Line || f.Status.Dismisses()
		})
		state := ExceptionApplied
		switch entry, listed := a.snapshot.entries[e.File]; {
		case e.Expires < tracking.AsOf:
			state = ExceptionExpired
		case listed && entry.Version() != e.FileDigest:
			state = ExceptionFileChanged
		case len(covered) == 0:
			state = ExceptionUnmatched
		default:
			for _, f := range covered {
				f.decide(AcceptedRisk, byOperator, "accepted until "+e.Expires+": "+e.Reason)
			}
		}
		a.Accepted.Exceptions = append(a.Accepted.Exceptions, JudgedException{e, state})
	}
	return nil
}

func byFingerprint(findings []*Finding) map[string][]*Finding {
	index := map[string][]*Finding{}
	for _, f := range findings {
		index[f.Fingerprint] = append(index[f.Fingerprint], f)
	}
	return index
}

// trackingWarnings names the settings that differ from the baseline's, and each lapsed exception that leaves a finding open.
func (r *Result) trackingWarnings() (warnings []string) {
	if r.Baseline != nil {
		warnings = slices.Clone(r.Baseline.Warnings)
	}
	if r.Accepted == nil {
		return warnings
	}
	open := byFingerprint(r.Open())
	for _, e := range r.Accepted.Exceptions {
		switch {
		case len(open[e.Fingerprint]) == 0:
		case e.State == ExceptionExpired:
			warnings = append(warnings, "an accepted risk in "+e.File+" has lapsed: its last day was "+e.Expires)
		case e.State == ExceptionFileChanged:
			warnings = append(warnings, "an accepted risk in "+e.File+" has lapsed: the file has changed")
		}
	}
	return warnings
}

func (m *markdown) acceptedRisks(result *Result) {
	if result.Accepted == nil {
		return
	}
	m.printf("\n## Accepted risk, as of %s\n\n| Exception | File | Fingerprint | Until | Reason |\n|---|---|---|---|---|\n", result.Accepted.AsOf)
	for _, e := range result.Accepted.Exceptions {
		m.printf("| %s | %s | %.12s | %s | %s |\n", e.State, e.File, e.Fingerprint, e.Expires, e.Reason)
	}
}
