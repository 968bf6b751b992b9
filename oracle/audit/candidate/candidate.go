// Package candidate is the contract between the audit's proposers and its
// judge. A proposer's output is a suspicion: the judge checks every line that
// it cites against the snapshot.
package candidate

// Proposal is what a proposer made of a snapshot.
type Proposal struct {
	Candidates []Candidate `json:"candidates"`
	Routes     []Route     `json:"routes"`
	// Skipped lists the files that were not analysed, or only in part.
	Skipped []Skip `json:"skipped"`
}

// Basis says what stands behind a candidate.
type Basis string

// The bases of a candidate.
const (
	// Trace: Steps lead from an untrusted source to the sink.
	Trace Basis = "trace"
	// Match: the flagged code is the fault whatever reaches it, such as a weak hash.
	Match Basis = "match"
	// Suspicion: code can neither show nor exclude the fault.
	Suspicion Basis = "suspicion"
	// Trusted: Steps show that only literals and constants reach the sink.
	Trusted Basis = "trusted"
)

// Candidate is one suspected fault.
type Candidate struct {
	Rule     string `json:"rule"` // "sql-injection"; an external tool's rules are "tool:id"
	CWE      int    `json:"cwe"`
	Severity string `json:"severity"` // critical, high, medium or low
	Message  string `json:"message"`
	// File is relative to the snapshot, with slashes. Lines count from 1 and end at LF.
	File    string `json:"file"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line"`
	Basis   Basis  `json:"basis"`
	// Steps run from the source to the sink.
	Steps []Step `json:"steps,omitzero"`
	// Hardening marks a missing defence, as opposed to a way in.
	Hardening bool `json:"hardening,omitzero"`
}

// Step is one place on a trace.
type Step struct {
	File string `json:"file"`
	Line int    `json:"line"`
	// Quote stands verbatim on that line.
	Quote string `json:"quote"`
	Note  string `json:"note"`
}

// Route is an HTTP entry point.
type Route struct {
	Framework string   `json:"framework"`
	Methods   []string `json:"methods"`
	Path      string   `json:"path"`
	Handler   string   `json:"handler"`
	File      string   `json:"file"`
	Line      int      `json:"line"`
	// Guards are the authentication or permission checks found on the way to the handler.
	Guards     []Step `json:"guards"`
	Debug      bool   `json:"debug"`
	Privileged bool   `json:"privileged"`
}

// Skip names a file and why it was not analysed in full.
type Skip struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}
