//go:build unix

package model

import (
	"os/exec"
	"syscall"
)

// killGroupOnCancel ends the command's children with it: both commands start through a launcher.
func killGroupOnCancel(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGKILL) }
}
