package spawn

import (
	"errors"
	"fmt"
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Options hold for all the processes of a Starter.
type Options struct {
	// Cgroups are open files; writing 0 to one joins its cgroup.
	Cgroups []*os.File
	// Isolate gives each process new PID, mount, IPC and UTS namespaces, and the network of its Command.
	Isolate bool
	// MaxTasks is RLIMIT_NPROC, unless it is 0.
	MaxTasks uint64
	// CPUs, if any, are the only processors to run on.
	CPUs []int
	// Filter, if set, is a seccomp program that notifies. Listen is given each of its listeners, in a goroutine of its own.
	Filter []unix.SockFilter
	Listen func(listener int)
}

// Starter starts processes. A subject may kill it; it is then forked again.
type Starter struct {
	options    Options
	m          *shared
	pid, pidfd int
	isRoot     bool
	oomScore   *os.File
	usualScore []byte
	limits     []limit
	// filtering is the call that gives a new starter its filter, until its listener is handed over.
	filtering *call

	served, keepMemory bool
}

type limit struct {
	resource uintptr
	value    unix.Rlimit
}

var errStarterDied = errors.New("the process starter died")

// New makes the calling process the reaper of all its descendants, and closes
// its memory and file descriptors to them.
func New(options Options) (*Starter, error) {
	m, err := newShared()
	if err != nil {
		return nil, err
	}
	request, requestErr := unix.Eventfd(0, unix.EFD_CLOEXEC)
	reply, replyErr := unix.Eventfd(0, unix.EFD_CLOEXEC|unix.EFD_NONBLOCK)
	m.request, m.reply = uintptr(request), uintptr(reply)
	if options.Isolate {
		m.namespaces = unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWIPC | unix.CLONE_NEWUTS
	}
	s := &Starter{options: options, m: m, isRoot: os.Geteuid() == 0, limits: usualLimits()}

	// The file belongs to root unless the process is dumpable. Without it the
	// kernel still prefers to kill the largest process, so failure is no error.
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 1, 0, 0, 0)
	s.usualScore, _ = os.ReadFile("/proc/self/oom_score_adj")
	s.oomScore, _ = os.OpenFile("/proc/self/oom_score_adj", os.O_WRONLY, 0)

	return s, errors.Join(requestErr, replyErr,
		unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0),
		unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
}

// usualLimits keeps the operator's shell and the engine's defaults from changing how a subject behaves.
func usualLimits() []limit {
	limits := []limit{
		{unix.RLIMIT_STACK, unix.Rlimit{Cur: 8 << 20}},
		{unix.RLIMIT_NOFILE, unix.Rlimit{Cur: 1024}},
		{unix.RLIMIT_CORE, unix.Rlimit{Cur: 1}}, // unlike 0, this also stops a core handler on the host
	}
	for i := range limits {
		var current unix.Rlimit
		_ = unix.Getrlimit(int(limits[i].resource), &current)
		limits[i].value = unix.Rlimit{Cur: min(limits[i].value.Cur, current.Max), Max: current.Max}
	}
	return limits
}

// ready forks the starter if there is none. It resets the shared heap.
func (s *Starter) ready() error {
	m := s.m
	m.used = 0
	if s.pid != 0 {
		return unix.Kill(s.pid, unix.SIGCONT) // the last subject may have stopped it
	}
	if err := m.listRegions(); err != nil {
		return err
	}
	if s.keepMemory {
		m.regionCount = 0
	}
	m.setup.length = 0
	m.setup.add(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	m.setup.add(unix.SYS_UMASK, 0o022)
	defaultAction := address(place(m, [8]uint64{}))
	for signal := uintptr(1); signal <= lastSignal; signal++ {
		m.setup.try(unix.SYS_RT_SIGACTION, signal, defaultAction, 0, signalSetSize)
	}
	for _, l := range s.limits {
		m.setup.add(unix.SYS_PRLIMIT64, 0, l.resource, address(place(m, l.value)))
	}
	for _, file := range s.options.Cgroups {
		m.setup.add(unix.SYS_WRITE, file.Fd(), m.text("0"), 1)
	}
	if len(s.options.CPUs) > 0 {
		var set unix.CPUSet
		for _, cpu := range s.options.CPUs {
			set.Set(cpu)
		}
		m.setup.add(unix.SYS_SCHED_SETAFFINITY, 0, unsafe.Sizeof(set), address(place(m, set)))
	}
	if len(s.options.Filter) > 0 {
		s.filtering = m.setup.add(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, placeFilter(m, s.options.Filter))
	}
	return s.fork()
}

// placeFilter returns the address of a sock_fprog.
func placeFilter(m *shared, filter []unix.SockFilter) uintptr {
	program := place(m, struct {
		length uint16
		start  uintptr
	}{length: uint16(len(filter))})
	for i, instruction := range filter {
		if at := address(place(m, instruction)); i == 0 {
			program.start = at
		}
	}
	return address(program)
}

func (s *Starter) fork() error {
	var all, usual unix.Sigset_t
	for i := range all.Val {
		all.Val[i] = ^all.Val[i]
	}
	// The starter inherits both: it hears no signal, and when memory runs out
	// the kernel kills its descendants rather than the observer.
	if err := unix.PthreadSigmask(unix.SIG_SETMASK, &all, &usual); err != nil {
		return err
	}
	_, _ = s.oomScore.WriteString("1000")
	s.m.starter, s.m.errno = 0, 0
	first, errno := forkStarter(s.m)
	if errno == 0 {
		_, _, _ = wait(int(first), unix.WALL)
		errno = s.m.errno
	}
	_, _ = s.oomScore.Write(s.usualScore)
	_ = unix.PthreadSigmask(unix.SIG_SETMASK, &usual, nil)
	if errno != 0 {
		return fmt.Errorf("fork the process starter: %w", errno)
	}
	pid := s.m.starter
	if pid == 0 {
		return errStarterDied
	}
	pidfd, err := unix.PidfdOpen(int(pid), 0)
	if err != nil {
		return fmt.Errorf("pidfd_open (custody needs Linux 5.3 or later): %w", err)
	}
	s.pid, s.pidfd = int(pid), pidfd
	return nil
}

// Close ends the starter; another is forked if one is needed again.
func (s *Starter) Close() {
	if s.pid == 0 {
		return
	}
	_ = unix.Kill(s.pid, unix.SIGKILL)
	_, _, _ = wait(s.pid, unix.WALL)
	_ = unix.Close(s.pidfd)
	s.pid = 0
}

// launch has the starter fork a process that performs what compose adds to its script.
func (s *Starter) launch(network int, compose func(*shared)) (*Process, error) {
	p, err := s.launchOnce(network, compose)
	if errors.Is(err, errStarterDied) {
		// If the very first one dies, it needed what it shed, as in a build with both
		// coverage and the race detector. Keeping it costs only the smaller peaks.
		s.keepMemory = s.keepMemory || !s.served
		p, err = s.launchOnce(network, compose)
	}
	s.served = true
	return p, err
}

func (s *Starter) launchOnce(network int, compose func(*shared)) (*Process, error) {
	if err := s.ready(); err != nil {
		return nil, err
	}
	m := s.m
	m.pid, m.errno = 0, 0
	m.run, m.enter.length, m.become.length = outcome{}, 0, 0
	if s.options.Isolate {
		proc := m.text("proc")
		m.enter.add(unix.SYS_SETNS, uintptr(network), unix.CLONE_NEWNET)
		m.enter.add(unix.SYS_MOUNT, proc, m.text("/proc"), proc, unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC)
	}
	m.become.add(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, address(&m.run.confining))
	m.become.add(unix.SYS_SETSID)
	if !s.isRoot { // root would get them back on executing a program, and lose its personality for it
		m.become.add(unix.SYS_CAPSET, capabilityHeader(m), address(place(m, [2]unix.CapUserData{})))
	}
	m.become.add(unix.SYS_PRCTL, unix.PR_SET_PDEATHSIG, uintptr(unix.SIGKILL))
	if n := s.options.MaxTasks; n != 0 {
		// This fails only where the operator's own limit is lower still.
		m.become.try(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NPROC, address(place(m, unix.Rlimit{Cur: n, Max: n})))
	}
	compose(m)
	if err := s.exchange(); err != nil {
		return nil, err
	}
	if s.filtering != nil {
		// The starter shares the observer's descriptors, and has made this one before it forked.
		go s.options.Listen(int(s.filtering.result))
		s.filtering = nil
	}
	if m.errno != 0 {
		return nil, fmt.Errorf("fork: %w", m.errno)
	}
	pidfd, err := unix.PidfdOpen(int(m.pid), 0)
	return &Process{starter: s, pid: int(m.pid), FD: pidfd}, err
}

// exchange sends a request and waits for the fork, or for the starter's death.
// The reply only wakes the observer early: a quick subject can stop or kill the
// starter before it is sent, and must then be neither lost nor started twice.
func (s *Starter) exchange() error {
	const lookEvery = 5 // milliseconds
	m, token := s.m, [8]byte{1}
	if _, err := unix.Write(int(m.request), token[:]); err != nil {
		return err
	}
	watched := []unix.PollFd{{Fd: int32(m.reply), Events: unix.POLLIN}, {Fd: int32(s.pidfd), Events: unix.POLLIN}}
	for {
		if _, err := unix.Poll(watched, lookEvery); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if watched[0].Revents != 0 {
			_, _ = unix.Read(int(m.reply), token[:])
		}
		if m.pid != 0 || m.errno != 0 {
			return nil
		}
		if watched[1].Revents != 0 {
			return s.bury()
		}
	}
}

// bury cleans up after a starter that died with a request outstanding.
func (s *Starter) bury() error {
	s.Close()
	// The next starter must not find the request. Adding to it keeps the read from blocking.
	token := [8]byte{1}
	_, _ = unix.Write(int(s.m.request), token[:])
	_, _ = unix.Read(int(s.m.request), token[:])
	if c := s.m.setup.failure(); c != nil {
		return fmt.Errorf("set the unit's limits (system call %d): %w", c.trap, c.errno)
	}
	return errStarterDied
}

func capabilityHeader(m *shared) uintptr {
	return address(place(m, unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}))
}
