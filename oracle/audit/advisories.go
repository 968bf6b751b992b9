package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
)

// vulnerableDependency is the weakness of an advisory that names none.
const vulnerableDependency = 1395

// Dependencies is what the snapshot's manifests, and any imported SBOM, say is installed.
type Dependencies struct {
	Manifests    []string      `json:"manifests"`
	Requirements []Requirement `json:"requirements"`
	// Indexes and Doubts bind every requirements file, since any of them may be installed with any other.
	Indexes []string `json:"indexes"`
	Doubts  []string `json:"doubts"`

	// Unread lists the manifests that were not read in full. Unsupported ones are among them.
	Unread      []candidate.Skip `json:"unread"`
	Unsupported []string         `json:"unsupported"`
	Excluded    []string         `json:"excluded"`
	// Sources holds the requirements files that findings quote.
	Sources []Source `json:"sources"`
}

// Requirement is one record of a manifest.
type Requirement struct {
	File    string `json:"file"`
	Line    int    `json:"line"`
	Package string `json:"package"`
	// Version is the pinned one, or else the lowest that is allowed. There may be none.
	Version string `json:"version"`
	Pinned  bool   `json:"pinned,omitzero"`
	// Locked is set for an entry of a lock file, which names its own Index or uses the default.
	Locked bool   `json:"locked,omitzero"`
	Index  string `json:"index,omitzero"`
	// Origin says where the package comes from, if not from an index: "a git source".
	Origin string `json:"origin,omitzero"`
	// Foreign is set for a package of another ecosystem than PyPI.
	Foreign bool `json:"foreign,omitzero"`
}

// Advisory is a tool's word that one version of a package has a known fault.
type Advisory struct {
	ID       string `json:"id"`
	Package  string `json:"package"`
	Version  string `json:"version"`
	Severity string `json:"severity"`
	CWE      int    `json:"cwe"`
	Summary  string `json:"summary"`
}

type release struct{ name, version string }

// admitAdvisories admits a submission with a finding for each record that an advisory is about.
// Those are decided by code alone, and never dismissed.
func (a *audit) admitAdvisories(submission Submission, advisories []Advisory, d *Dependencies) error {
	records := map[release][]Requirement{}
	for _, r := range d.Requirements {
		records[release{r.Package, r.Version}] = append(records[release{r.Package, r.Version}], r)
	}
	name := submission.Proposer.Name
	type place struct {
		file, subject, message string
		line                   int
	}
	cited := map[place]Requirement{}
	for _, advisory := range advisories {
		matching := records[release{advisory.Package, advisory.Version}]
		if matching == nil {
			submission.Problems = append(submission.Problems, Problem{Source: name, Stage: "invalid_candidate",
				Message: toolText(fmt.Sprintf("%s is about %s %s, which no manifest names", advisory.ID, advisory.Package, advisory.Version))})
		}
		for _, r := range matching {
			c := candidate.Candidate{
				Rule: name + ":" + toolText(advisory.ID), CWE: cmp.Or(advisory.CWE, vulnerableDependency), Severity: cmp.Or(advisory.Severity, "medium"),
				Message: toolText(fmt.Sprintf("%s %s: %s", r.Package, r.Version, cmp.Or(advisory.Summary, advisory.ID))),
				File:    r.File, Line: r.Line, EndLine: r.Line, Basis: candidate.Match,
			}
			submission.Leads = append(submission.Leads, Lead{Candidate: c, Subject: r.Package})
			cited[place{c.File, r.Package, c.Message, c.Line}] = r
		}
	}
	if len(cited) > 0 {
		submission.Sources = append(submission.Sources, d.Sources...)
	}
	before := len(a.Findings)
	if err := a.admit(submission); err != nil {
		return err
	}
	for _, f := range a.Findings[before:] {
		if r, isAdvisory := cited[place{f.File, f.lead.Subject, f.Message, f.Line}]; isAdvisory {
			status, reason := d.decide(r, a.spec.Scanners.TrustedIndexes)
			f.decide(status, ByCode, reason)
		}
	}
	return nil
}

// decide confirms an advisory only when the affected release is certainly the one installed.
func (d *Dependencies) decide(r Requirement, trusted []string) (Status, string) {
	record := r.Package + " " + r.Version
	indexes, doubts := d.Indexes, d.Doubts
	if r.Locked {
		indexes, doubts = []string{r.Index}, nil
	}
	var flags []string
	for _, index := range indexes {
		if index != "" && !slices.Contains(trusted, index) {
			flags = append(flags, "--osv-trusted-index '"+strings.ReplaceAll(index, "'", "%27")+"'")
		}
	}
	switch {
	case r.Origin != "":
		return NeedsReview, fmt.Sprintf("%s comes from %s, so it may not be the published release", record, r.Origin)
	case !r.Pinned:
		return NeedsReview, fmt.Sprintf("%s is not pinned, and %s, the lowest version named, is affected", r.Package, r.Version)
	case len(doubts) > 0:
		return NeedsReview, toolText(fmt.Sprintf("%s is pinned, but may come from anywhere: %s", record, doubts[0]))
	case len(flags) > 0:
		return NeedsReview, toolText(fmt.Sprintf("%s may come from an index that is not trusted; if that serves PyPI's packages, pass %s", record, strings.Join(flags, " ")))
	}
	return Confirmed, record + " is pinned, from a trusted index; whether the faulty code is reached was not assessed"
}
