package evidence

import (
	"unicode/utf8"

	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Row is one verdict with the observation behind it. Unknown is nil, never zero.
type Row struct {
	Role   string `json:"role"`
	Case   string `json:"case"`
	Status string `json:"status"`
	Reason string `json:"reason"`
	Class  string `json:"class,omitzero"`
	Group  string `json:"group,omitzero"`
	// Proposed marks a verdict that rests on a proposer's word.
	Proposed bool `json:"proposed,omitzero"`

	ExitCode  *int64  `json:"exit_code"`
	Signal    *int64  `json:"signal"`
	Started   *string `json:"started"`
	ElapsedNS *int64  `json:"elapsed_ns"`
	CPUNS     *int64  `json:"cpu_ns"`
	PeakBytes *int64  `json:"peak_bytes"`

	// A stream is in the first field of its pair when it is UTF-8, and otherwise in the second.
	Stdout      *string `json:"stdout,omitzero"`
	StdoutBytes []byte  `json:"stdout_base64,omitzero"`
	Stderr      *string `json:"stderr,omitzero"`
	StderrBytes []byte  `json:"stderr_base64,omitzero"`

	Note  string              `json:"note,omitzero"`
	Files []record.OutputFile `json:"files,omitzero"`
	Model *record.ModelCalls  `json:"model,omitzero"`
	// Name is Case without the "#N" of a repetition, which counts from 1.
	Name       string `json:"case_name"`
	Repetition int    `json:"repetition"`
	// Tags holds the tags and matrix values of the role and the case.
	Tags map[string]string `json:"tags,omitempty"`
	// Values holds the recipe's metrics that the run printed.
	Values record.Metrics `json:"values,omitempty"`
	// LimitNS is the time that the run was allowed.
	LimitNS int64 `json:"limit_ns,omitzero"`

	// Expected and Detail depend on the kind; use their JSON form.
	Expected any `json:"expected,omitzero"`
	Detail   any `json:"detail,omitzero"`
}

// Rows streams the verdicts of a trial that has verified, holding one batch at a
// time. It reads the records again; Source.Read verifies and reads in one pass.
func (v *Verified) Rows(visit func(*Row) error) error {
	_, err := oracle.Verify(v.Trial, rowReader(visit))
	return err
}

func rowReader(visit func(*Row) error) replay.Reader {
	return replay.Reader{Row: func(r *replay.Row) error { return visit(newRow(r)) }}
}

func newRow(r *replay.Row) *Row {
	row := &Row{
		Role: r.Role, Case: r.Case, Status: r.Status, Reason: r.Reason, Class: r.Class, Group: r.Group, Proposed: r.Proposed,
		Name: r.Name, Repetition: r.Repetition, Tags: r.Tags, Values: r.Values, LimitNS: r.LimitNS,
		Expected: r.Expected, Detail: r.Detail,
	}
	o := r.Observation
	if o == nil {
		o = new(record.Observation)
	}
	row.ExitCode, row.Signal, row.Started = o.ExitCode, o.Signal, o.Started
	row.ElapsedNS, row.CPUNS, row.PeakBytes = o.ElapsedNS, o.CPUNS, o.PeakBytes
	row.Stdout, row.StdoutBytes = split(o.Stdout)
	row.Stderr, row.StderrBytes = split(o.Stderr)
	row.Note, row.Files, row.Model = o.Note, o.Files, o.Model
	return row
}

// Streams returns the exact bytes of standard output and standard error.
func (r *Row) Streams() (stdout, stderr string) {
	join := func(text *string, raw []byte) string {
		if text != nil {
			return *text
		}
		return string(raw)
	}
	return join(r.Stdout, r.StdoutBytes), join(r.Stderr, r.StderrBytes)
}

func split(stream record.Bytes) (text *string, raw []byte) {
	if utf8.ValidString(string(stream)) {
		return new(string(stream)), nil
	}
	return nil, []byte(stream)
}

// BlockedBy returns the failed fact or build that kept the case from starting, or nil.
func (r *Row) BlockedBy() *record.Observation {
	blocked, _ := r.Detail.(replay.Blocked)
	return blocked.Step
}
