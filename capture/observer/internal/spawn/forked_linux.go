package spawn

// This file is all that runs after fork. There the Go runtime is gone: no
// allocation, no stack growth, no global variable, no pointer into the heap.

import (
	"runtime"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

//go:nosplit
//go:norace
func raw(trap, a, b, c, d uintptr) (uintptr, syscall.Errno) {
	result, _, errno := syscall.RawSyscall6(trap, a, b, c, d, 0, 0)
	return result, errno
}

//go:nosplit
//go:norace
func clone(flags, pidAddress uintptr) (uintptr, syscall.Errno) {
	if runtime.GOARCH == "s390x" {
		return raw(unix.SYS_CLONE, 0, flags, pidAddress, 0)
	}
	return raw(unix.SYS_CLONE, flags, 0, pidAddress, 0)
}

// perform makes a script's calls, and ends the process at the first required one that fails.
//
//go:nosplit
//go:norace
func perform(s *script) {
	for i := 0; i < s.length && i < len(s.calls); i++ {
		c := &s.calls[i]
		c.result, _, c.errno = syscall.RawSyscall6(c.trap, c.args[0], c.args[1], c.args[2], c.args[3], c.args[4], 0)
		if c.errno != 0 && !c.optional {
			_, _ = raw(unix.SYS_EXIT_GROUP, 127, 0, 0, 0)
		}
	}
}

// forkStarter returns in the observer only, with a process that forks the starter and ends. The
// starter shares the observer's file descriptors. It has no exit signal, so a plain wait never counts it.
//
//go:nosplit
//go:norace
//go:nocheckptr
func forkStarter(m *shared) (uintptr, syscall.Errno) {
	pid, errno := clone(unix.CLONE_FILES, 0)
	if pid != 0 || errno != 0 {
		return pid, errno
	}
	// Only a new fork forgets the peak that it had before shedding.
	shed(m)
	if pid, errno = clone(asSibling|unix.CLONE_FILES, uintptr(unsafe.Pointer(&m.starter))); pid != 0 {
		m.errno = errno
		return raw(unix.SYS_EXIT_GROUP, 0, 0, 0, 0)
	}
	perform(&m.setup)
	for {
		if _, errno = raw(unix.SYS_READ, m.request, uintptr(unsafe.Pointer(&m.token)), 8, 0); errno != 0 {
			continue
		}
		if m.namespaces == 0 {
			errno = forkSubject(m)
		} else {
			errno = forkSupervisor(m)
		}
		if errno != 0 {
			m.errno = errno
		}
		_, _ = raw(unix.SYS_WRITE, m.reply, uintptr(unsafe.Pointer(&m.token)), 8, 0)
	}
}

// startClock comes just before the subject's fork, as in time(1) and hyperfine.
//
//go:nosplit
//go:norace
//go:nocheckptr
func startClock(m *shared) {
	_, _ = raw(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&m.run.started)), 0, 0)
}

// asSibling makes a fork the observer's child, and has the kernel tell its ID before it runs.
const asSibling = unix.CLONE_PARENT | unix.CLONE_PARENT_SETTID

// forkSubject has a frame of its own, which the child may spoil, and the starter reads no more.
//
//go:noinline
//go:nosplit
//go:norace
//go:nocheckptr
func forkSubject(m *shared) syscall.Errno {
	startClock(m)
	if pid := vfork(asSibling, uintptr(unsafe.Pointer(&m.pid))); pid != 0 {
		return syscall.Errno(max(-pid, 0))
	}
	perform(&m.become)
	_, errno := raw(unix.SYS_EXIT_GROUP, 0, 0, 0, 0)
	return errno
}

// forkSupervisor starts a subject beneath the first process of new namespaces.
//
//go:nosplit
//go:norace
//go:nocheckptr
func forkSupervisor(m *shared) syscall.Errno {
	pid, errno := clone(asSibling|m.namespaces, uintptr(unsafe.Pointer(&m.pid)))
	if pid != 0 {
		return errno
	}
	perform(&m.enter)
	startClock(m)
	if pid, m.run.errno = clone(uintptr(unix.SIGCHLD), 0); pid != 0 {
		supervise(m, pid)
	}
	perform(&m.become)
	_, errno = raw(unix.SYS_EXIT_GROUP, 0, 0, 0, 0)
	return errno
}

// shed gives back the copy of the observer's memory, all but the stack in use.
//
//go:nosplit
//go:norace
//go:nocheckptr
func shed(m *shared) {
	var onStack byte
	page := uintptr(unsafe.Pointer(&onStack)) &^ (m.pageSize - 1)
	low, high := page-m.pageSize, page+2*m.pageSize
	for i := 0; i < m.regionCount && i < len(m.regions); i++ {
		start, end := m.regions[i].start, m.regions[i].end
		if start < low {
			_, _ = raw(unix.SYS_MADVISE, start, min(end, low)-start, unix.MADV_DONTNEED, 0)
		}
		if start = max(start, high); start < end {
			_, _ = raw(unix.SYS_MADVISE, start, end-start, unix.MADV_DONTNEED, 0)
		}
	}
}

// supervise is process 1 of a step's own PID namespace. It reaps everything
// itself, because what the kernel reaps for it goes unaccounted.
//
//go:nosplit
//go:norace
//go:nocheckptr
func supervise(m *shared, subject uintptr) {
	const everyone = ^uintptr(0)
	run := &m.run
	for run.errno == 0 {
		pid, errno := raw(unix.SYS_WAIT4, everyone, uintptr(unsafe.Pointer(&run.status)), unix.WNOHANG|unix.WALL, 0)
		if pid == subject || errno != 0 {
			break
		}
		if pid == 0 {
			if run.abort {
				_, _ = raw(unix.SYS_KILL, everyone, uintptr(unix.SIGKILL), 0, 0)
			}
			_, _ = raw(unix.SYS_RT_SIGTIMEDWAIT, uintptr(unsafe.Pointer(&m.childSignal)), 0, 0, signalSetSize)
		}
	}
	_, _ = raw(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, uintptr(unsafe.Pointer(&run.ended)), 0, 0)
	_, _ = raw(unix.SYS_KILL, everyone, uintptr(unix.SIGKILL), 0, 0)
	for {
		if _, errno := raw(unix.SYS_WAIT4, everyone, 0, unix.WALL, 0); errno != 0 {
			break
		}
		run.leftovers++
	}
	const children = ^uintptr(0) // RUSAGE_CHILDREN
	_, _ = raw(unix.SYS_GETRUSAGE, children, uintptr(unsafe.Pointer(&run.usage)), 0, 0)
	run.supervised = true
	_, _ = raw(unix.SYS_EXIT_GROUP, 0, 0, 0, 0)
}
