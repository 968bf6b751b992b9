package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// Command returns the running binary as process 1 of new namespaces, with name
// as its argv[0]. Killing that process ends everything in the sandbox.
func Command(name string) *exec.Cmd {
	attributes := &syscall.SysProcAttr{
		Setsid: true,
		Cloneflags: unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
			unix.CLONE_NEWIPC | unix.CLONE_NEWUTS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: ID, HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: ID, HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_DAC_OVERRIDE, unix.CAP_SYS_RESOURCE, unix.CAP_SETPCAP},
	}
	// Root stays root until the mounts are made, which may lie in anyone's private folder. Enter then becomes ID.
	MapEveryone(attributes)
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{name}, Env: []string{}, SysProcAttr: attributes}
}

// MapEveryone gives a new user namespace all the IDs of this one, if the caller is root and ID is among them.
func MapEveryone(attributes *syscall.SysProcAttr) bool {
	if os.Geteuid() != 0 {
		return false
	}
	users, groups := identityMap("uid_map"), identityMap("gid_map")
	if users == nil || groups == nil {
		return false
	}
	attributes.UidMappings, attributes.GidMappings, attributes.GidMappingsEnableSetgroups = users, groups, true
	return true
}

// identityMap maps each ID that exists here to itself, or is nil if ID is not among them.
func identityMap(file string) []syscall.SysProcIDMap {
	data, _ := os.ReadFile("/proc/self/" + file)
	var ranges []syscall.SysProcIDMap
	found := false
	for line := range strings.Lines(string(data)) {
		var first, outside, size int64
		if _, err := fmt.Sscan(line, &first, &outside, &size); err != nil {
			return nil
		}
		size = min(size, 1<<31-1)
		found = found || first <= ID && ID < first+size
		ranges = append(ranges, syscall.SysProcIDMap{ContainerID: int(first), HostID: int(first), Size: int(size)})
	}
	if !found {
		return nil
	}
	return ranges
}
