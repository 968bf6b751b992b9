package evidence

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/custody/custody/capture/calls"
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
	// A stream that is long, or kept only by its digest, has a blob and neither of those. Open reads any.
	StdoutBlob *record.Blob `json:"stdout_blob,omitzero"`
	StderrBlob *record.Blob `json:"stderr_blob,omitzero"`

	Note  string              `json:"note,omitzero"`
	Files []record.OutputFile `json:"files,omitzero"`
	// Model holds a program's model calls once LoadCalls has read them, and CallsOmitted counts those that it left out.
	Model        *record.ModelCalls `json:"model,omitzero"`
	CallsOmitted int                `json:"model_calls_omitted,omitzero"`
	// Name is Case without the "#N" of a repetition, which counts from 1.
	Name       string `json:"case_name"`
	Repetition int    `json:"repetition"`
	// Tags holds the tags and matrix values of the role and the case.
	Tags map[string]string `json:"tags,omitempty"`
	// Values holds the recipe's metrics that the run printed.
	Values record.Metrics `json:"values,omitempty"`
	// Unreadable names those for which it printed something that is no number.
	Unreadable []string `json:"unreadable,omitempty"`
	// LimitNS is the time that the run was allowed.
	LimitNS int64 `json:"limit_ns,omitzero"`

	// Expected and Detail depend on the kind; use their JSON form.
	Expected any `json:"expected,omitzero"`
	Detail   any `json:"detail,omitzero"`

	observation *record.Observation
}

func rowReader(visit func(*Row) error) replay.Reader {
	return replay.Reader{Row: func(r *replay.Row) error { return visit(newRow(r)) }}
}

func newRow(r *replay.Row) *Row {
	row := &Row{
		Role: r.Role, Case: r.Case, Status: r.Status, Reason: r.Reason, Class: r.Class, Group: r.Group, Proposed: r.Proposed,
		Name: r.Name, Repetition: r.Repetition, Tags: r.Tags, Values: r.Values, Unreadable: r.Unreadable, LimitNS: r.LimitNS,
		Expected: r.Expected, Detail: r.Detail,
	}
	o := r.Observation
	if o == nil {
		o = new(record.Observation)
	}
	row.ExitCode, row.Signal, row.Started = o.ExitCode, o.Signal, o.Started
	row.ElapsedNS, row.CPUNS, row.PeakBytes = o.ElapsedNS, o.CPUNS, o.PeakBytes
	row.StdoutBlob = o.StdoutBlob
	if o.StdoutBlob == nil {
		row.Stdout, row.StdoutBytes = split(o.Stdout)
	}
	row.StderrBlob = o.StderrBlob
	if o.StderrBlob == nil {
		row.Stderr, row.StderrBytes = split(o.Stderr)
	}
	row.Note, row.Files, row.Model, row.observation = o.Note, slices.Clone(o.Files), o.Model, o
	for i := range row.Files {
		row.Files[i].Data = "" // a row names its files by digest
	}
	return row
}

// Streams returns the exact bytes of standard output and standard error. For a
// stream that has a blob it returns what Excerpt does, of the first MiB.
func (r *Row) Streams() (stdout, stderr string) {
	o := r.Observation()
	read := func(source string) string {
		if text, blob, _ := o.Locate(source); blob == nil {
			return string(text)
		}
		return Excerpt(o, source, record.MaxInlineStream)
	}
	return read(record.Stdout), read(record.Stderr)
}

// LoadCalls sets Model to as many of the run's calls as fit in limit bytes. A long run's take far more than is stored.
func (r *Row) LoadCalls(limit int64) (err error) {
	if log := calls.Of(r.observation); log != nil {
		r.Model, r.CallsOmitted, err = log.Load(limit)
	}
	return err
}

// Open streams "stdout", "stderr" or "file:PATH", whatever its size.
func (r *Row) Open(source string) (io.ReadCloser, error) { return r.Observation().Open(source) }

// Observation is the record behind the row. Where there is none, it holds just the row's own streams.
func (r *Row) Observation() *record.Observation {
	if r.observation != nil {
		return r.observation
	}
	join := func(text *string, raw []byte) record.Bytes { return record.Bytes(*cmp.Or(text, new(string(raw)))) }
	return &record.Observation{Stdout: join(r.Stdout, r.StdoutBytes), Stderr: join(r.Stderr, r.StderrBytes)}
}

// Excerpt is for people to read: the start of a source, and then a line that says what that leaves out.
func Excerpt(o *record.Observation, source string, limit int64) string {
	head, err := o.Head(source, limit)
	_, blob, _ := o.Locate(source)
	switch size := o.Size(source); {
	case errors.Is(err, record.ErrDigestOnly):
		return fmt.Sprintf("[%d bytes, kept only by their digest, %s]", size, blob.Digest)
	case err != nil:
		return fmt.Sprintf("[%v]", err)
	case size > limit:
		return fmt.Sprintf("%s\n[the first %d of %d bytes; `custody replay` writes them all]", head, limit, size)
	}
	return head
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
