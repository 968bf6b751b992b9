package spawn

import (
	"errors"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Identity is what a process finds out about itself at the point where it would become a subject.
type Identity struct {
	UID             int
	HasCapabilities bool
	NoNewPrivileges bool
	// TasksLimited says that RLIMIT_NPROC binds it, which it never does the host's root.
	TasksLimited bool
	// Isolated says that it is in another PID namespace than the observer.
	Isolated bool
	// CPUs counts the processors that it may run on.
	CPUs int
}

// Identify starts a process like any other, which examines itself and ends.
func (s *Starter) Identify(network int) (Identity, error) {
	var uid, pid, privileges, fork *call
	var capabilities *[2]unix.CapUserData
	var cpus *unix.CPUSet
	p, err := s.launch(network, func(m *shared) {
		capabilities = place(m, [2]unix.CapUserData{})
		m.become.add(unix.SYS_CAPGET, capabilityHeader(m), address(capabilities))
		cpus = place(m, unix.CPUSet{})
		m.become.try(unix.SYS_SCHED_GETAFFINITY, 0, unsafe.Sizeof(*cpus), address(cpus))
		uid = m.become.add(unix.SYS_GETEUID)
		pid = m.become.add(unix.SYS_GETPID)
		privileges = m.become.add(unix.SYS_PRCTL, unix.PR_GET_NO_NEW_PRIVS)
		m.become.add(unix.SYS_PRLIMIT64, 0, unix.RLIMIT_NPROC, address(place(m, unix.Rlimit{Cur: 1, Max: 1})))
		fork = m.become.try(unix.SYS_CLONE)
	})
	if err != nil {
		return Identity{}, err
	}
	p.reap(p.pid, unix.WALL)
	result, err := p.Finish()
	if err = errors.Join(err, result.StartError); err != nil {
		return Identity{}, err
	}
	if result.Status != 0 {
		return Identity{}, errors.New("the probing process was killed; the memory limit may be too low")
	}
	return Identity{
		UID:             int(uid.result),
		HasCapabilities: *capabilities != [2]unix.CapUserData{},
		NoNewPrivileges: privileges.result == 1,
		TasksLimited:    fork.errno == unix.EAGAIN,
		Isolated:        int(pid.result) != p.pid,
		CPUs:            cpus.Count(),
	}, nil
}
