package record

import "fmt"

// Step kinds: what an observed process was for.
const (
	KindFact  = "fact"  // checks the runtime before any case counts
	KindBuild = "build" // prepares the subject
	KindCase  = "case"  // is the subject
)

// Why a process ended.
const (
	EndExit         = "exit"
	EndSignal       = "signal"
	EndTimeout      = "timeout"
	EndCPUTime      = "cpu_time" // since version 2
	EndOutputLimit  = "output_limit"
	EndMemoryLimit  = "memory_limit"
	EndProcessLimit = "process_limit"
	EndScratchLimit = "scratch_limit"
	EndStartFailed  = "start_failed" // Note says why
	EndSkipped      = "skipped"      // never started; Note names the step that decided it
)

// Observation is the raw record of one process. Unknown is nil, never zero.
type Observation struct {
	Kind string `json:"kind"`
	Role string `json:"role"`
	Name string `json:"name"`
	End  string `json:"end"`

	ExitCode *int64 `json:"exit_code"`
	Signal   *int64 `json:"signal"`
	// Started is RFC 3339 in UTC, to the microsecond.
	Started   *string `json:"started"`
	ElapsedNS *int64  `json:"elapsed_ns"`
	CPUNS     *int64  `json:"cpu_ns"`
	PeakBytes *int64  `json:"peak_bytes"`

	// A stream that has a blob is empty here. Open reads either.
	Stdout     Bytes `json:"stdout"`
	Stderr     Bytes `json:"stderr"`
	StdoutBlob *Blob `json:"stdout_blob,omitzero" since:"2"`
	StderrBlob *Blob `json:"stderr_blob,omitzero" since:"2"`

	// Note is the observer's own word on the step, never the subject's.
	Note string `json:"note,omitzero"`
	// Masked says that secrets were replaced in the streams or files before they were stored.
	Masked bool `json:"masked,omitzero"`
	// Files are the declared output files: in version 1 as declared, and later by path.
	Files []OutputFile `json:"files,omitzero"`
	// Model holds the calls of a step that was given a model. In version 2 they are a log, Calls.
	Model *ModelCalls `json:"model,omitzero"`
	Calls *OutputFile `json:"calls,omitzero" since:"2"`
	// Unserved is the Breakage of that log, once it has been read. It is not stored.
	Unserved string `json:"-"`

	store Store
}

// OutputFile is a file that a step declared as output.
type OutputFile struct {
	Path string `json:"path"`
	// Problem says why there is no content: missing, not a regular file, too large.
	Problem string `json:"problem,omitzero"`
	// Data is the content of a small file, in version 2. Otherwise Digest names a blob.
	Data   Bytes  `json:"data,omitzero"`
	Digest string `json:"digest,omitzero"`
	Size   int64  `json:"size,omitzero" since:"2"`
	// DigestOnly says that the content was not kept.
	DigestOnly bool `json:"digest_only,omitzero" since:"2"`
	// Uncompared says that the plan leaves the content out of comparisons. It is not stored.
	Uncompared bool `json:"-"`
}

// Succeeded reports whether the process ended by itself with exit code 0.
func (o *Observation) Succeeded() bool {
	return o.End == EndExit && o.ExitCode != nil && *o.ExitCode == 0
}

// Executed reports whether the subject's process ran at all.
func Executed(o *Observation) bool {
	return o != nil && o.End != EndSkipped && o.End != EndStartFailed
}

// Consistent refuses an observation whose fields contradict each other.
func (o *Observation) Consistent() error {
	ok := true
	switch o.End {
	case EndExit:
		ok = o.ExitCode != nil && o.Signal == nil
	case EndSignal:
		ok = o.ExitCode == nil && o.Signal != nil
	case EndTimeout, EndCPUTime, EndOutputLimit, EndMemoryLimit, EndProcessLimit, EndScratchLimit, EndStartFailed:
	case EndSkipped:
		ok = o.ExitCode == nil && o.Signal == nil && o.Started == nil && o.ElapsedNS == nil && o.Size(Stdout) == 0 && o.Size(Stderr) == 0
	default:
		return fmt.Errorf("unknown end %.80q", o.End)
	}
	if Executed(o) {
		ok = ok && o.Started != nil && o.ElapsedNS != nil && *o.ElapsedNS >= 0
	}
	if !ok {
		return fmt.Errorf("its exit code, signal or times do not fit the end %q", o.End)
	}
	return o.Model.consistent()
}
