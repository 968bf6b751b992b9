package replay

import "github.com/custody/custody/oracle/record"

// Row is one verdict. Its first five fields go into the receipt's digest of
// the verdicts. The others are set only if someone reads the rows.
type Row struct {
	Role   string
	Case   string
	Status string
	Reason string
	Class  string
	// Proposed marks a verdict that rests on a proposer's word, which verification cannot check.
	Proposed bool
	// Broken says that the harness or a limit, not the subject's own conduct, decided the verdict.
	Broken bool
	// Group is the part of the trial that the case belongs to, such as a CWE.
	Group string
	// Unit holds the row's observation. It is empty if there is none.
	Unit string
	Run
}

// Run is what stands behind a verdict.
type Run struct {
	// Name is the case's, without the "#N" of a repetition.
	Name string
	// Repetition counts from 1.
	Repetition int
	// Attempt counts from 1, for a Reader that asks for Attempts. Superseded marks an earlier attempt, whose verdict no longer counts.
	Attempt    int
	Superseded bool
	// Tags holds the tags and matrix values of the role and the case.
	Tags map[string]string
	// Values holds the metrics that the run printed.
	Values record.Metrics
	// Unreadable names the metrics for which it printed something that is no number.
	Unreadable []string
	// LimitNS is the time that the run was allowed, or 0 if no process stands behind the row.
	LimitNS int64
	// Observation is nil if nothing was observed.
	Observation *record.Observation
	// Expected is what the oracle asked for, and Detail what else the kind
	// knows; both must have a JSON form.
	Expected any
	Detail   any
}

// Blocked is the Detail of a case that never started: the fact or build that failed.
type Blocked struct {
	Step *record.Observation `json:"blocked_by"`
}
