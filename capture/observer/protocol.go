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
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/transports/sandbox"
)

// Protocol is the version of Job, which no trial stores: it need only be the same in custody and its observer.
const Protocol = "job/2"

// Name is the argv[0] that makes a program the observer, and its path in an engine's container.
const Name = "/.custody-observer"

// HostPath is the PATH of the host runtime, and of an image that sets none.
const HostPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// ExitNoSandbox is the observer's exit code when it could not build its sandbox.
const ExitNoSandbox = 3

// Job is all that one container does. It is the first line of the observer's
// input, which then stays open: at its end the observer kills everything and exits.
type Job struct {
	Protocol string        `json:"protocol"`
	Limits   record.Limits `json:"limits"`
	Steps    []record.Step `json:"steps"`
	// Version is that of the plan, and so of the observations.
	Version record.Version `json:"version"`
	// Env is the image's environment, as NAME=value.
	Env []string `json:"env,omitzero"`

	// TakesTurns has each step wait until the host lets it start.
	TakesTurns bool `json:"takes_turns,omitzero"`
	// CPUs, if any, are the processors that the steps have to themselves.
	CPUs []int `json:"cpus,omitzero"`
	// Mounts maps paths outside /inputs to what the transport shows there: inputs, and a driver's files.
	Mounts map[string]string `json:"mounts,omitzero"`
	GPUs   *GPUs             `json:"gpus,omitzero"`

	// Sandbox, if set, is built first, and Cgroups maps controllers to the folders that its steps join.
	Sandbox *sandbox.Layout   `json:"sandbox,omitzero"`
	Cgroups map[string]string `json:"cgroups,omitzero"`
	// Apptainer is set in its containers, whose /scratch and /tmp are on disk, and whose cgroup is not their own.
	Apptainer *Apptainer `json:"apptainer,omitzero"`
	// Root, where there is no container, is the folder that holds inputs, scratch and tmp.
	Root string `json:"root,omitzero"`

	// Trace asks, after the observations, for a line for each path that the steps reached. It needs the sandbox.
	Trace bool `json:"trace,omitzero"`

	// Probe asks for one line, which maps each guard in force to its mechanism, instead of observations.
	Probe *Probe `json:"probe,omitzero"`
}

// Apptainer is what the observer cannot find out inside such a container.
type Apptainer struct {
	// HostUsers is the link /proc/self/ns/user on the host. An installation with setuid makes no other namespace.
	HostUsers string `json:"host_users"`
}

// GPUs are those that a job's steps may use.
type GPUs struct {
	// Nodes maps paths in /dev to the host's devices.
	Nodes  map[string]string `json:"nodes"`
	Groups []uint32          `json:"groups"`
	// Env holds NAME=value. Libraries, if set, is the folder of the driver's.
	Env       []string `json:"env"`
	Libraries string   `json:"libraries"`
}

// Probe tells the observer what it must not find in its container.
type Probe struct {
	// Network is the link /proc/self/ns/net on the host.
	Network string `json:"network"`
	// Home is the operator's home folder, and HomeID its FileID on the host.
	Home   string `json:"home"`
	HomeID string `json:"home_id"`
}
