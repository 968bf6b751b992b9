package sandbox

import (
	"errors"
	"fmt"
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// What the entering thread keeps, in the sandbox's own user namespace. No program that it executes inherits any.
const (
	everyday = 1<<unix.CAP_SYS_ADMIN | 1<<unix.CAP_NET_ADMIN
	reserve  = everyday | 1<<unix.CAP_DAC_OVERRIDE // overlayfs needs it of whoever mounts
)

// Inside is a sandbox as its first process sees it. Use it on the thread that entered.
type Inside struct {
	// Changes is an open folder, hidden from subjects. While /scratch is covered,
	// its subfolder "upper" holds whatever was written there.
	Changes int

	top   int
	flags uintptr
}

// Enter builds the sandbox around a process that Command started. The caller must have locked its thread.
func Enter(layout *Layout) (*Inside, error) {
	top, err := changeRoot(layout)
	if err != nil {
		return nil, err
	}
	in := &Inside{top: top, flags: scratchFlags(layout)}
	var b builder
	b.do("name the host", func() error { return unix.Sethostname([]byte(Hostname)) })
	b.do("raise the loopback interface", raiseLoopback)
	// In a user namespace of its own a subject could mount file systems beyond its scratch.
	b.write("/proc/sys/user/max_user_namespaces", "0")
	b.do("drop privileges", dropPrivileges)
	b.do("open scratch", func() (err error) {
		in.Changes, err = unix.Openat(top, "changes", unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		return err
	})
	leaveKeyring()
	return in, b.err
}

func dropBoundingSet() error {
	for capability := uintptr(0); ; capability++ {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); errors.Is(err, unix.EINVAL) {
			return nil // past the last one
		} else if err != nil {
			return err
		}
	}
}

func becomeID() error {
	return errors.Join(syscall.Setgroups(nil), syscall.Setresgid(ID, ID, ID), syscall.Setresuid(ID, ID, ID))
}

// Renounce is for the first process of another program's container, and leaves it no privilege. Root becomes ID.
// The caller must have locked its thread.
func Renounce() error {
	if os.Geteuid() == 0 {
		if err := errors.Join(dropBoundingSet(), becomeID()); err != nil {
			return fmt.Errorf("stop being root: %w", err)
		}
	}
	leaveKeyring()
	return unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
}

// leaveKeyring hides the operator's session keyring, which may hold credentials. A kernel without keyrings has none.
func leaveKeyring() { _, _ = unix.KeyctlInt(unix.KEYCTL_JOIN_SESSION_KEYRING, 0, 0, 0, 0) }

func dropPrivileges() error {
	if err := dropBoundingSet(); err != nil {
		return err
	}
	if os.Geteuid() != ID {
		if err := errors.Join(unix.Prctl(unix.PR_SET_KEEPCAPS, 1, 0, 0, 0), becomeID()); err != nil {
			return err
		}
	}
	return errors.Join(setCapabilities(everyday), unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
}

func setCapabilities(effective uint32) error {
	data := [2]unix.CapUserData{{Effective: effective, Permitted: reserve}}
	return unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &data[0])
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK | unix.IFF_RUNNING)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// NewNetwork moves the calling thread to a new network with only a loopback
// interface, and returns a descriptor through which other processes can join it.
func (in *Inside) NewNetwork() (int, error) {
	if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
		return -1, fmt.Errorf("make a network namespace: %w", err)
	}
	if err := raiseLoopback(); err != nil {
		return -1, fmt.Errorf("raise the loopback interface: %w", err)
	}
	return unix.Open("/proc/thread-self/ns/net", unix.O_RDONLY|unix.O_CLOEXEC, 0)
}

// Cover lays a copy-on-write layer over /scratch. Changes must be empty. It fails before Linux 5.11.
func (in *Inside) Cover() error {
	// Unless it is volatile, each layer's end syncs the whole of a disk beneath it.
	options := fmt.Sprintf("volatile,userxattr,lowerdir=/proc/self/fd/%d/built,upperdir=/proc/self/fd/%d/upper,workdir=/proc/self/fd/%[2]d/work", in.top, in.Changes)
	return errors.Join(
		unix.Mkdirat(in.Changes, "upper", 0o700),
		unix.Mkdirat(in.Changes, "work", 0o700),
		setCapabilities(reserve),
		unix.Mount("overlay", "/scratch", "overlay", in.flags, options),
		setCapabilities(everyday))
}

// Uncover shows /scratch again as it was before Cover.
func (in *Inside) Uncover() error { return unix.Unmount("/scratch", unix.MNT_DETACH) }
