package main

import (
	"os"
	"os/exec"
	"runtime/debug"
	"syscall"
)

// runAsGroup runs the command, and ends whatever it leaves in its process group.
func runAsGroup(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGINT}
	if err := command.Start(); err != nil {
		return err
	}
	defer syscall.Kill(-command.Process.Pid, syscall.SIGKILL) //nolint:errcheck // the group is usually empty
	return command.Wait()
}

// forgetOwnPeak lowers this process's peak, from which a child's starts. What is left can only overstate the child's.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakBytes(process *os.ProcessState) int64 {
	return int64(process.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some machines
}
