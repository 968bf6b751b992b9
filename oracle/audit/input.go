package audit

import (
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit/candidate"
)

// Manifest describes the whole snapshot. Its lists are sorted by path.
type Manifest struct {
	Repository Repository `json:"repository"`
	Files      []Entry    `json:"files"`
	Omitted    Omitted    `json:"omitted"`
}

// Repository says where a snapshot came from.
type Repository struct {
	// ID is the operator's name for it. A result has it; a manifest does not.
	ID string `json:"id,omitzero"`
	// Name is the last part of the path of the checkout, or of the folder. A home folder has none, since that names a person.
	Name   string `json:"name,omitzero"`
	Source string `json:"source"` // git-head or filesystem
	Commit string `json:"commit,omitzero"`
	// Prefix leads from the top of the commit's tree to the audited folder.
	Prefix string `json:"prefix,omitzero"`
}

// Entry is one file of the snapshot.
type Entry struct {
	Path string `json:"path"`
	// Digest is that of the file's bytes. A file with a secret has none, since it would let a password be guessed.
	Digest ledger.Digest `json:"digest,omitzero"`
	// Copy is the digest of the audited text (UTF-8, LF line ends, masked), where that differs from the file.
	Copy ledger.Digest `json:"copy,omitzero"`
	// Fixture marks a test, its data, or documentation.
	Fixture bool `json:"fixture,omitzero"`
}

// Omitted lists what a snapshot leaves out.
type Omitted struct {
	Excluded    []string         `json:"excluded"`
	Quarantined []string         `json:"quarantined"`
	Skipped     []candidate.Skip `json:"skipped"`
	Unreadable  []candidate.Skip `json:"unreadable"`
	Uncommitted []string         `json:"uncommitted"`
}

// Submission is all that one proposer has to say.
type Submission struct {
	Proposer Proposer          `json:"proposer"`
	Leads    []Lead            `json:"leads"`
	Routes   []candidate.Route `json:"routes,omitzero"`
	// Skipped lists the files that the proposer should have analysed in full and did not.
	Skipped []candidate.Skip `json:"skipped"`
	// Problems holds every other failure: a crash, a timeout, a fallback.
	Problems []Problem `json:"problems"`
	// Sources holds the files that Leads cite or show to a model.
	Sources []Source `json:"sources"`
}

// Proposer names a source of candidates, and how much it covered.
type Proposer struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	// Config is the digest of its rules and settings, if it has any.
	Config ledger.Digest `json:"config,omitzero"`
	Files  int           `json:"files"`
}

// Source is the audited text of a file.
type Source struct {
	Path string `json:"path"`
	Text string `json:"text"`
}

// Lead is a candidate with what is needed to investigate it.
type Lead struct {
	Candidate candidate.Candidate `json:"candidate"`
	// Subject is set when the finding is about a thing (a masked secret, a package) and not
	// about code. It replaces the flagged lines in the fingerprint, no model is asked,
	// and the file needs no copy.
	Subject string `json:"subject,omitzero"`
	// Context is what a model is shown, the flagged file first.
	Context []Excerpt `json:"context,omitzero"`
	// RelatedOmitted counts the related files that did not fit.
	RelatedOmitted int `json:"related_omitted,omitzero"`
}

// Excerpt is a range of lines, counted from 1, both ends included.
type Excerpt struct {
	File string `json:"file"`
	From int    `json:"from"`
	To   int    `json:"to"`
}
