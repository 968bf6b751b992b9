// Package launch starts the observer in a container of the chosen transport and
// collects its observations. It records nothing and never falls back to a
// weaker transport.
package launch

import (
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Config is what all the units of one runtime share.
type Config struct {
	// Transport is "sandbox", "process", "docker", "podman" or "apptainer".
	Transport string
	// Cache is custody's cache folder.
	Cache string
	// Image is the manifest digest of an image in the cache, or "" for the host runtime.
	Image string
	// Reference is the image's registry name with its digest, when the plan has one.
	// An engine that holds that very image may use it when the cache does not.
	Reference string
	Limits    record.Limits
	// GPUs is how many each unit has to itself.
	GPUs int64
	// Timed asks for the conditions that disturb a timing.
	Timed bool
	// Hash gives the digest of one of the host's files.
	Hash func(path string) (ledger.Digest, error)
	// Turn, if set, keeps several units from running steps at once. The caller of Run holds a share of it.
	Turn *Turn
	// Version is that of the plan, whose observations the observer must give.
	Version record.Version
	// Scope binds the ledger's resolved path and the trial. Containers and
	// cgroups carry it, and only those that carry it are ever swept.
	Scope string
}

// Unit is one container's work.
type Unit struct {
	// Inputs maps a name under /inputs to the staged file or folder on the host.
	// It and all in it must be world-readable; the folders above it need not be.
	Inputs map[string]string
	// Mounts maps the names of some inputs to another path at which they are seen.
	Mounts map[string]string
	// Conditions, if set, hears how the machine was: that is empty unless the runtime is timed or has GPUs.
	Conditions func(*ledger.Conditions)
	Steps      []record.Step
	// Touched, if set, has the steps traced, and hears of each folder, link and file that they reached.
	Touched func(path string)
	// Limits, if set, replace the runtime's. They differ only in their times and in ExecScratch.
	Limits *record.Limits
	// Relay is called for each connection of a step with Relay set, in their order. Serve
	// then runs in a goroutine of its own. The connection is closed when that returns, and reads end once
	// the step has. A step's observation is emitted after all its calls have returned.
	Relay func(step int, conn *Conn) (serve func())
	// Content, from version 2, takes the next bytes of a source that the step's observation
	// will not hold, and must not keep them. No source says that the step has been running a while.
	Content func(step int, source string, content []byte) error
}

// Emit takes a step's observation. Until it returns it may use room, which held
// that observation's line, so that encoding megabytes again takes no more memory.
type Emit func(o *record.Observation, room []byte) error

// IsEngine reports whether the transport is a container engine, which runs images only.
func IsEngine(transport string) bool { return transport == "docker" || transport == "podman" }
