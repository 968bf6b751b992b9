// Package observer runs inside a unit's container. It reads one Job, runs each
// step as a process of its own, and writes one observation for each, in order.
//
// Any program that imports this package becomes the observer when it is started
// with Name as its argv[0].
//
// It judges nothing and stores nothing. It must link statically whether or not
// cgo is on, so it imports neither net nor os/user.
package observer

import (
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/transports/sandbox"
)

// Protocol is the version of Job and of the observations; a plan pins it.
const Protocol = "observer/v1"

// Name is the argv[0] that makes a program the observer, and its path in an engine's container.
const Name = "/.custody-observer"

// HostPath is the PATH of the host runtime, and of an image that sets none.
const HostPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// ExitNoSandbox is the observer's exit code when it could not build its sandbox.
const ExitNoSandbox = 3

// Job is all that one container does. It is the first line of the observer's
// input, which then stays open: at its end the observer kills everything and exits.
type Job struct {
	Protocol string `json:"protocol"`
	Limits   Limits `json:"limits"`
	Steps    []Step `json:"steps"`
	// Env is the image's environment, as NAME=value.
	Env []string `json:"env,omitzero"`

	// Sandbox, if set, is built first, and Cgroups maps controllers to the folders that its steps join.
	Sandbox *sandbox.Layout   `json:"sandbox,omitzero"`
	Cgroups map[string]string `json:"cgroups,omitzero"`
	// Root, where there is no container, is the folder that holds inputs, scratch and tmp.
	Root string `json:"root,omitzero"`

	// Probe asks for one line, which maps each guard in force to its mechanism, instead of observations.
	Probe *Probe `json:"probe,omitzero"`
}

// Probe tells the observer what it must not find in its container.
type Probe struct {
	// Network is the link /proc/self/ns/net on the host.
	Network string `json:"network"`
	// Home is the operator's home folder, and HomeID its FileID on the host.
	Home   string `json:"home"`
	HomeID string `json:"home_id"`
}

// Limits bound a unit. A plan states all of them.
type Limits struct {
	TimeoutNS      int64 `json:"timeout_ns"`       // each case
	BuildTimeoutNS int64 `json:"build_timeout_ns"` // each fact and build
	UnitTimeoutNS  int64 `json:"unit_timeout_ns"`  // the whole container
	OutputBytes    int64 `json:"output_bytes"`     // each stream and output file
	MemoryBytes    int64 `json:"memory_bytes"`
	ScratchBytes   int64 `json:"scratch_bytes"`
	Processes      int64 `json:"processes"`
	CPUs           int64 `json:"cpus"`
	// ExecScratch lets programs run from /scratch; only recipes that build ask for it.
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
	Stdin oracle.Bytes      `json:"stdin,omitzero"`
	// StdinFile, in place of Stdin, is a file's path beneath /inputs.
	StdinFile string `json:"stdin_file,omitzero"`
	// Dir replaces the folder in which the process starts.
	Dir string `json:"dir,omitzero"`
	// Outputs are files to collect, relative to that folder, once all the step's processes are dead.
	Outputs []string `json:"outputs,omitzero"`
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

// SucceededIn reports whether o lets the steps that need s run.
func (s *Step) SucceededIn(o *oracle.Observation) bool {
	return o.Succeeded() && (s.Want == nil || *s.Want == string(o.Stdout))
}
