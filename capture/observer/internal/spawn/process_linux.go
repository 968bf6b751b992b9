package spawn

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Command is a process to start.
type Command struct {
	Path, Dir string
	Argv, Env []string
	// Files become descriptors 0, 1 and 2; each must be above 2.
	Files [3]int
	// Network is the network namespace of an isolated process.
	Network        int
	FixedAddresses bool
}

// Check refuses what the kernel's interface cannot carry.
func (c *Command) Check() error {
	size := 0
	for _, s := range slices.Concat(c.Argv, c.Env, []string{c.Path, c.Dir}) {
		if strings.ContainsRune(s, 0) {
			return errors.New("an argument or environment value contains a NUL byte")
		}
		size += len(s) + 9 // its terminator and its pointer
	}
	if size > maxArguments {
		return unix.E2BIG
	}
	return nil
}

// Process is a started command and all its descendants.
type Process struct {
	// FD becomes readable when the command has ended.
	FD int

	starter     *Starter
	pid         int
	personality *call
	reaped      bool
	ended       unix.Timespec
	result      Result
	tally       cpuTally
}

// Result is how a command ended.
type Result struct {
	// StartError says why the program never ran; the rest is then empty.
	StartError error
	Status     unix.WaitStatus
	Elapsed    time.Duration
	// CPU covers all descendants. PeakBytes is the largest resident set among them. Nil is unknown.
	CPU       *int64
	PeakBytes *int64
	// Leftovers counts the other processes that had to be killed.
	Leftovers int
	// Randomised says that fixed addresses were asked for and refused.
	Randomised bool
}

// Start starts a command that has passed Check. An error is the observer's failure, never the command's.
func (s *Starter) Start(c *Command) (*Process, error) {
	const noRandomAddresses = 0x40000
	var personality *call
	p, err := s.launch(c.Network, func(m *shared) {
		for target, fd := range c.Files {
			m.become.add(unix.SYS_DUP3, uintptr(fd), uintptr(target))
		}
		if c.FixedAddresses {
			personality = m.become.try(unix.SYS_PERSONALITY, noRandomAddresses)
		}
		m.become.add(unix.SYS_CHDIR, m.text(c.Dir))
		m.become.add(unix.SYS_RT_SIGPROCMASK, unix.SIG_SETMASK, address(place(m, uint64(0))), 0, signalSetSize)
		m.become.add(unix.SYS_GETRUSAGE, unix.RUSAGE_SELF, address(&m.run.before))
		m.become.add(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, address(&m.run.confined))
		m.become.add(unix.SYS_EXECVE, m.text(c.Path), m.texts(c.Argv), m.texts(c.Env))
		// A supervisor that is killed before it reads the clock still needs a start.
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &m.run.started)
	})
	if err != nil {
		return nil, err
	}
	p.personality = personality
	return p, nil
}

func wait(pid, options int) (int, unix.WaitStatus, *unix.Rusage) {
	var status unix.WaitStatus
	var usage unix.Rusage
	for {
		if got, err := unix.Wait4(pid, &status, options, &usage); !errors.Is(err, unix.EINTR) {
			return got, status, &usage
		}
	}
}

// reap accounts for one dead child. It returns its ID, 0 if none has died, or -1 if there is none.
func (p *Process) reap(pid, options int) int {
	got, status, usage := wait(pid, options)
	if got <= 0 {
		return got
	}
	p.account(usage)
	if got == p.pid && !p.reaped {
		p.reaped, p.result.Status = true, status
		_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &p.ended)
	}
	return got
}

func (p *Process) account(usage *unix.Rusage) {
	r := &p.result
	if r.CPU == nil {
		r.CPU, r.PeakBytes = new(int64), new(int64)
	}
	*r.CPU += usage.Utime.Nano() + usage.Stime.Nano()
	*r.PeakBytes = max(*r.PeakBytes, residentBytes(usage))
}

func residentBytes(usage *unix.Rusage) int64 {
	return int64(usage.Maxrss) << 10 //nolint:unconvert // 32 bits on some machines
}

// ReapOrphans keeps dead orphans from counting against the process limit.
func (p *Process) ReapOrphans() {
	for range 1024 { // a subject can make them for ever
		if p.reap(-1, unix.WNOHANG) <= 0 {
			return
		}
	}
}

// Finish kills the command unless it has ended, then all that it left, and waits until they are gone.
func (p *Process) Finish() (Result, error) {
	defer unix.Close(p.FD)
	s, run := p.starter, &p.starter.m.run
	if !p.reaped {
		signal := unix.SIGKILL
		if s.options.Isolate {
			run.abort, signal = true, unix.SIGCHLD
		}
		_ = unix.Kill(p.pid, signal)
		p.reap(p.pid, unix.WALL)
	}
	p.killLeftovers()

	if c := s.m.enter.failure(); c != nil {
		return Result{}, fmt.Errorf("make a step's namespaces (system call %d): %w", c.trap, c.errno)
	}
	if run.errno != 0 {
		return Result{}, fmt.Errorf("fork: %w", run.errno)
	}
	if c := s.m.become.failure(); c != nil {
		if c.trap == unix.SYS_CHDIR {
			return Result{StartError: fmt.Errorf("its folder: %w", c.errno)}, nil
		}
		return Result{StartError: c.errno}, nil
	}
	return p.conclude(run), nil
}

func (p *Process) conclude(run *outcome) Result {
	r := &p.result
	if p.starter.options.Isolate {
		r.CPU, r.PeakBytes = nil, nil // so far they describe the supervisor
		if run.supervised {
			r.Status, r.Leftovers, p.ended = run.status, run.leftovers, run.ended
			p.account(&run.usage)
		}
	}
	r.Elapsed = time.Duration(p.ended.Nano() - run.started.Nano() - max(run.confined.Nano()-run.confining.Nano(), 0))
	r.Randomised = p.personality != nil && p.personality.errno != 0
	// The kernel's figure includes what the fork held before it became the
	// subject, and the pages from which it then read the arguments.
	const faultAround = 128 << 10
	if r.PeakBytes != nil && *r.PeakBytes <= residentBytes(&run.before)+int64(p.starter.m.used)+faultAround {
		r.PeakBytes = nil
	}
	return *r
}

func (p *Process) killLeftovers() {
	for {
		switch got := p.reap(-1, unix.WNOHANG); {
		case got < 0:
			return
		case got > 0:
			p.result.Leftovers++
		case os.Getpid() == 1:
			// This reaches the whole container at once, so no fork outruns it.
			_ = unix.Kill(-1, unix.SIGKILL)
			p.starter.Close()
			for p.reap(-1, 0) > 0 {
				p.result.Leftovers++
			}
		default:
			for _, task := range p.Tasks() {
				// No fork outruns a signal to its group. The subject has a session of
				// its own, so its groups hold no strangers; a dying task shows none.
				if task.group > 1 && task.group != unix.Getpgrp() {
					_ = unix.Kill(-task.group, unix.SIGKILL)
				}
				_ = unix.Kill(task.pid, unix.SIGKILL)
			}
			time.Sleep(time.Millisecond)
		}
	}
}
