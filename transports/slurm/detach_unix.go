//go:build unix

package slurm

import (
	"os/exec"
	"syscall"
)

// detach keeps the terminal's Ctrl-C from the command.
func detach(command *exec.Cmd) { command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} }
