package replay

import "github.com/custody/custody/oracle/record"

// Kind says how to read the trials of one workflow, so that no reader asks which it has.
type Kind struct {
	Workflow Workflow
	// PlanVersion, if set, is the version of its plans whatever the workflow's own.
	PlanVersion record.Version
	// Findings says that the rows are findings with severities, and not runs of cases.
	Findings bool
	// GroupNoun is what a row's Group is, if it has a name of its own.
	GroupNoun string
	// HoldsSource says that a trial holds text of the code that it examined.
	HoldsSource bool
	// Excluded, if set, counts by reason what the plan left out.
	Excluded func(*Result) record.Metrics
	// CheckInputs, if set, refuses inputs that may not be published.
	CheckInputs func(*Result) error
}
