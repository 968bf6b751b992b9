package process

import (
	"os/exec"
	"syscall"
)

// Command returns the running binary with name as its argv[0], in a session of
// its own, so that a terminal's Ctrl-C does not reach it.
func Command(name string) *exec.Cmd {
	return &exec.Cmd{Path: "/proc/self/exe", Args: []string{name}, Env: []string{}, SysProcAttr: &syscall.SysProcAttr{Setsid: true}}
}
