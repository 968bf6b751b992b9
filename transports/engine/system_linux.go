package engine

import (
	"fmt"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// detach keeps a terminal's Ctrl-C from reaching the engine's command.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setsid: true} }

// ulimits stay within the caller's own, which Podman would try to raise and fail
// where it may not, and within the default pid_max, to which it lowers its own.
func ulimits() []string {
	const ample = 32768
	var args []string
	for name, resource := range map[string]int{"nofile": unix.RLIMIT_NOFILE, "nproc": unix.RLIMIT_NPROC} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			args = append(args, fmt.Sprintf("--ulimit=%s=%d:%[2]d", name, min(limit.Max, ample)))
		}
	}
	return args
}
