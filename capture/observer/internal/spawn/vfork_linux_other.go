//go:build linux && !amd64

package spawn

// vfork is a plain fork here. A failure is the negated errno.
//
//go:nosplit
//go:norace
func vfork(flags, pidAddress uintptr) int {
	pid, errno := clone(flags, pidAddress)
	if errno != 0 {
		return -int(errno)
	}
	return int(pid)
}
