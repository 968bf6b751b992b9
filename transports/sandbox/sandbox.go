// Package sandbox is the built-in container: Linux namespaces over a read-only
// root, with no daemon and no privileges.
//
// Command starts the running binary again in new namespaces, and that process
// calls Enter. The package runs no subject and knows nothing of steps.
package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
)

// ID is the user and group inside. Started by root, it is also the ID on the host.
const ID = 65534

// Layout is the file system that a sandbox shows. Paths are the host's, and absolute.
type Layout struct {
	// Stage is an empty folder on which the root is assembled. The host never sees it change.
	Stage string `json:"stage"`
	// Root is an unpacked image, or "" for the host's /usr.
	Root string `json:"root"`
	// Inputs maps names under /inputs to files or folders.
	Inputs map[string]string `json:"inputs"`
	// Mounts maps any other paths inside to files or folders, and Devices paths in /dev to device nodes.
	Mounts  map[string]string `json:"mounts,omitzero"`
	Devices map[string]string `json:"devices,omitzero"`
	// Furnished adds what ordinary tools expect: accounts and settings in the host's /etc, and the processors in /sys.
	Furnished bool `json:"furnished"`
	// ScratchBytes bounds /scratch, /tmp and /dev/shm together.
	ScratchBytes int64 `json:"scratch_bytes"`
	ExecScratch  bool  `json:"exec_scratch"`
	// Disk, if set, is an empty folder that holds /scratch and /tmp in place of memory. Nothing here bounds it.
	Disk string `json:"disk,omitzero"`
}

// Explain adds the likely cause, and the ways out, to a failure to start or enter a sandbox.
func Explain(err error) error { return explain(err, os.DirFS("/proc/sys")) }

func explain(err error, sysctl fs.FS) error {
	is := func(name, value string) bool {
		data, _ := fs.ReadFile(sysctl, name)
		return strings.TrimSpace(string(data)) == value
	}
	advice := "This machine may forbid user namespaces, as most containers do. Run custody outside the container"
	switch {
	case is("kernel/apparmor_restrict_unprivileged_userns", "1"):
		advice = "AppArmor restricts user namespaces here, as Ubuntu does from 24.04. Give custody an AppArmor profile with the rule " +
			"`userns,` (see docs/machines.md), or run `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`"
	case is("kernel/unprivileged_userns_clone", "0"):
		advice = "User namespaces are turned off here. Run `sudo sysctl kernel.unprivileged_userns_clone=1`"
	case is("user/max_user_namespaces", "0"):
		advice = "User namespaces are turned off here. Run `sudo sysctl user.max_user_namespaces=15000`"
	}
	return fmt.Errorf("the sandbox cannot start: %w\n%s; or use --transport docker or podman; or --transport process, which isolates nothing", err, advice)
}
