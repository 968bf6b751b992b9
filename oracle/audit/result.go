package audit

import "github.com/custody/custody/oracle/audit/candidate"

// ResultSchema names the format of result.json.
const ResultSchema = "custody/audit-result/v1"

// The outcomes of an audit.
const (
	Complete = "complete"
	Partial  = "partial"
	Failed   = "failed"
)

// Status is the verdict on a finding, or one sample's vote.
type Status string

// The statuses of a finding.
const (
	Confirmed           Status = "confirmed"
	NeedsReview         Status = "needs_review"
	InvalidEvidence     Status = "invalid_evidence"
	InvestigationFailed Status = "investigation_failed"
	FixedVerified       Status = "fixed_verified"
	AcceptedRisk        Status = "accepted_risk"
	Refuted             Status = "refuted"
	NotApplicable       Status = "not_applicable"
)

// Statuses lists every status, in the order that reports use.
var Statuses = []Status{Confirmed, NeedsReview, InvalidEvidence, InvestigationFailed, FixedVerified, AcceptedRisk, Refuted, NotApplicable}

// Dismisses reports whether the status takes a finding out of the SARIF and the gates.
func (s Status) Dismisses() bool { return s == Refuted || s == NotApplicable || s == AcceptedRisk }

// Who decided a finding's status.
const (
	ByCode     = "code"
	ByModel    = "model"
	ByReviewer = "reviewer"
	byOperator = "operator" // accepted its risk
)

// Result is result.json.
type Result struct {
	Schema     string     `json:"schema"`
	Status     string     `json:"status"`
	Repository Repository `json:"repository"`
	Config     Config     `json:"config"`
	Findings   []*Finding `json:"findings"`
	Errors     []Problem  `json:"errors"`
	Coverage   Coverage   `json:"coverage"`
	Usage      Usage      `json:"usage"`

	Patches  []PatchResult  `json:"patches,omitzero"`
	Baseline *Comparison    `json:"baseline,omitzero"`
	Accepted *AcceptedRisks `json:"accepted,omitzero"`
}

// Finding is a candidate and its verdict.
type Finding struct {
	ID          string          `json:"id"`
	Fingerprint string          `json:"fingerprint"`
	Proposer    string          `json:"proposer"`
	Rule        string          `json:"rule"`
	CWE         int             `json:"cwe"`
	Severity    string          `json:"severity"`
	Message     string          `json:"message"`
	File        string          `json:"file"`
	Line        int             `json:"line"`
	EndLine     int             `json:"end_line"`
	Basis       candidate.Basis `json:"basis"`
	Hardening   bool            `json:"hardening,omitzero"`
	Fixture     bool            `json:"fixture,omitzero"`

	Status    Status `json:"status"`
	Reason    string `json:"reason"`
	DecidedBy string `json:"decided_by"`
	// Reportable findings are in the SARIF and count in gates.
	Reportable bool `json:"reportable"`
	// BaselineState is new or existing, for a reportable finding of an audit with a baseline.
	BaselineState string `json:"baseline_state,omitzero"`

	// Evidence holds checked quotes only.
	Evidence       []Evidence `json:"evidence"`
	SampleStatuses []Status   `json:"sample_statuses"`
	Samples        []Sample   `json:"samples,omitzero"`
	Review         *Sample    `json:"review,omitzero"`
	RelatedOmitted int        `json:"related_files_omitted,omitzero"`

	lead Lead
	// identity is what the fingerprint holds besides the rule and the file.
	identity string
	// stands is set when code has checked a trace or a match, which a confused model cannot hide.
	stands bool
}

// decide is the one way to set a status, so that Reportable always follows it.
func (f *Finding) decide(status Status, by, reason string) {
	f.Status, f.DecidedBy, f.Reason = status, by, reason
	f.Reportable = !status.Dismisses() && (f.stands || status == Confirmed || status == FixedVerified)
}

// The kinds of evidence.
const (
	flaggedEvidence    = "flagged"
	traceEvidence      = "trace"
	originEvidence     = "input_origin"
	vulnerableEvidence = "vulnerable"
	guardEvidence      = "guard"
)

// Evidence is a quote that stands in the snapshot at the lines given.
type Evidence struct {
	Kind    string `json:"kind"`
	File    string `json:"file"`
	Line    int    `json:"line"`
	EndLine int    `json:"end_line"`
	Quote   string `json:"quote"`
	Note    string `json:"note,omitzero"`
}

// Sample is one independent investigation by a model.
type Sample struct {
	Status Status `json:"status"`
	Reason string `json:"reason"`
	// Reasoning is the model's own text, unchecked.
	Reasoning string     `json:"reasoning,omitzero"`
	Evidence  []Evidence `json:"evidence,omitzero"`

	calls   []Call
	tools   []ToolUse
	problem *Problem
	usage   Usage
}

// Problem is something that kept the audit from being complete.
type Problem struct {
	// Source is the part that failed: snapshot, a proposer's name, model or reviewer.
	Source string `json:"source"`
	// Stage says how it failed, in a word that programs can match.
	Stage   string `json:"stage"`
	Message string `json:"message"`
	File    string `json:"file,omitzero"`
	Finding string `json:"finding,omitzero"`
	// Unit names the record that holds the raw failure.
	Unit       string      `json:"unit,omitzero"`
	Diagnostic *Diagnostic `json:"diagnostic,omitzero"`
}

// Diagnostic shows the start of a reply that could not be used.
type Diagnostic struct {
	Text         string `json:"text"`
	OutputTokens *int64 `json:"output_tokens"`
}

// Coverage says what was looked at, and what was not.
type Coverage struct {
	Files     int        `json:"files"`
	Proposers []Proposer `json:"proposers"`
	Omitted   `json:",inline"`
	// Unanalysed lists the files that a proposer skipped, in whole or in part.
	Unanalysed []candidate.Skip `json:"unanalysed"`
	Scanners   []Scan           `json:"external_scanners,omitzero"`
}

// Usage counts the work of models. Tokens are those that servers reported for calls made in this trial.
type Usage struct {
	ModelCalls        int64 `json:"model_calls"`
	ReusedCalls       int64 `json:"reused_calls"`
	DeclinedCalls     int64 `json:"declined_calls"`
	TruncationRetries int64 `json:"truncation_retries"`
	InputTokens       int64 `json:"input_tokens"`
	OutputTokens      int64 `json:"output_tokens"`
	// UnmeteredCalls counts the calls whose tokens nobody reported.
	UnmeteredCalls int64 `json:"unmetered_calls"`

	ToolSteps      int64 `json:"tool_steps,omitzero"`
	ToolRawBytes   int64 `json:"tool_raw_bytes,omitzero"`
	ToolShownBytes int64 `json:"tool_shown_bytes,omitzero"`
	// TokensSaved is the size of what summaries kept out of each request, at that request's reported tokens per byte.
	TokensSaved int64 `json:"tokens_saved,omitzero"`
}

func (u *Usage) add(more Usage) {
	u.ModelCalls += more.ModelCalls
	u.ReusedCalls += more.ReusedCalls
	u.DeclinedCalls += more.DeclinedCalls
	u.TruncationRetries += more.TruncationRetries
	u.InputTokens += more.InputTokens
	u.OutputTokens += more.OutputTokens
	u.UnmeteredCalls += more.UnmeteredCalls
	u.ToolSteps += more.ToolSteps
	u.ToolRawBytes += more.ToolRawBytes
	u.ToolShownBytes += more.ToolShownBytes
	u.TokensSaved += more.TokensSaved
}
