package record

// Limits bound a unit. A plan states all of them.
type Limits struct {
	TimeoutNS      int64 `json:"timeout_ns"`       // each case
	BuildTimeoutNS int64 `json:"build_timeout_ns"` // each fact and build
	UnitTimeoutNS  int64 `json:"unit_timeout_ns"`  // the whole container; in a plan of version 2, 0 leaves it to each unit's steps
	OutputBytes    int64 `json:"output_bytes"`     // each stream and output file
	MemoryBytes    int64 `json:"memory_bytes"`
	ScratchBytes   int64 `json:"scratch_bytes"`
	Processes      int64 `json:"processes"`
	CPUs           int64 `json:"cpus"`
	// CPUTimeNS, if set, bounds the processor time of all of a case's processes together.
	CPUTimeNS int64 `json:"cpu_time_ns,omitzero" since:"2"`
	// Exclusive gives each running unit CPUs physical cores to itself.
	Exclusive bool `json:"exclusive,omitzero" since:"2"`
	// SeparateScratch says that the files in scratch do not count as memory.
	SeparateScratch bool `json:"separate_scratch,omitzero" since:"2"`
	// ExecScratch lets programs run from /scratch and /tmp.
	ExecScratch bool `json:"exec_scratch"`
	// Isolation is "unit", or "case" for new namespaces around every case.
	Isolation string `json:"isolation"`
}

// Step is one process. Facts and builds start in /scratch, and what they leave
// there stays. A case starts in a fresh empty folder; that, and all else it
// writes, is removed after it. /tmp, which is also HOME, is emptied after every step.
type Step struct {
	Kind string `json:"kind"` // oracle.Fact, oracle.Build or oracle.Case
	Role string `json:"role,omitzero"`
	Name string `json:"name"`

	Argv  []string          `json:"argv"`
	Env   map[string]string `json:"env,omitzero"` // on top of the allow-listed environment
	Stdin Bytes             `json:"stdin,omitzero"`
	// StdinFile, in place of Stdin, is a file's path beneath /inputs.
	StdinFile string `json:"stdin_file,omitzero"`
	// Dir replaces the folder in which the process starts.
	Dir string `json:"dir,omitzero"`
	// Outputs are files to collect, relative to that folder, once all the step's processes are dead.
	// From version 2 each may also be a folder or a glob; see Covers.
	Outputs []string `json:"outputs,omitzero"`
	Keep    Keep     `json:"keep,omitzero" since:"2"`
	// TimeoutNS replaces the limit for this kind of step.
	TimeoutNS int64 `json:"timeout_ns,omitzero"`
	// FixedAddresses turns address randomisation off. Where the machine refuses, the observation's note says so.
	FixedAddresses bool `json:"fixed_addresses,omitzero"`
	// Relay gives the step a TCP listener on 127.0.0.1 whose connections are
	// handed to the host. Its host:port replaces {relay} in the values of Env.
	Relay bool `json:"relay,omitzero"`

	// Want is the exact stdout without which a fact has not succeeded.
	Want *string `json:"want,omitzero"`
	// Needs names earlier facts and builds; the step is skipped unless all succeeded.
	Needs []string `json:"needs,omitzero"`
	// Unless names an earlier fact or build; the step is skipped if that one succeeded.
	Unless string `json:"unless,omitzero"`
}

// Keep says how a step's streams and files are kept, where that is not simply whole.
type Keep struct {
	// DigestOnly lists the sources whose content is not stored. A file's may be any output.
	DigestOnly []string `json:"digest_only,omitzero"`
	// Uncompared lists the outputs whose content no comparison of trials reads.
	Uncompared []string `json:"uncompared,omitzero"`
	// Written collects, beside the outputs, every file that the step writes in its folder.
	Written bool `json:"written,omitzero"`
}

// SucceededIn reports whether o lets the steps that need s run.
func (s *Step) SucceededIn(o *Observation) bool {
	return o.Succeeded() && (s.Want == nil || o.StdoutBlob == nil && *s.Want == string(o.Stdout))
}
