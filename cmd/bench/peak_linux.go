package main

import (
	"os"
	"runtime/debug"
	"syscall"
)

// forgetOwnPeak lowers this process's peak, from which a child's starts. What is left can only overstate the child's.
func forgetOwnPeak() {
	debug.FreeOSMemory()
	_ = os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

func peakBytes(process *os.ProcessState) int64 {
	return int64(process.SysUsage().(*syscall.Rusage).Maxrss) << 10 //nolint:unconvert // 32 bits on some machines
}
