package spawn

import (
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// tick is the unit of the times in /proc, on every architecture that Go supports.
const tick = 10 * time.Millisecond

// cpuTally remembers what processes had used when they were last seen.
type cpuTally struct {
	living map[int]time.Duration
	gone   time.Duration
}

// SampleCPU returns the processor time of the command so far, given what Tasks has just listed. It is never too high.
//
// The kernel hands a dead process's time to the one that waits for it, and
// forgets it if the parent ignores SIGCHLD. The last sample then stands in.
func (p *Process) SampleCPU(tasks []Task) time.Duration {
	waited := p.reapedCPU()
	var running time.Duration
	living := make(map[int]time.Duration, len(tasks))
	for _, task := range tasks {
		// A clock that answers belongs to a process that no parent had counted when the tasks were listed.
		if own, alive := processClock(task.pid); alive {
			living[task.pid] = own
			running += own
			waited += task.childrenCPU
		}
	}
	for pid, before := range p.tally.living {
		if living[pid] < before { // it has gone, or another has its ID
			p.tally.gone += before
		}
	}
	p.tally.living = living
	return running + max(waited, p.tally.gone)
}

// reapedCPU is the time of the command's orphans that are dead. Call it before the clocks of the living are read.
func (p *Process) reapedCPU() time.Duration {
	if p.starter.options.Isolate {
		supervisor, _ := readTask(p.pid)
		return supervisor.childrenCPU
	}
	if p.result.CPU == nil {
		return 0
	}
	return time.Duration(*p.result.CPU)
}

// OwnCPU is the processor time of the calling process, without its children.
func OwnCPU() time.Duration {
	own, _ := processClock(os.Getpid())
	return own
}

// processClock reads the time of all of a process's threads, dead ones too, as clock_getcpuclockid(3) does.
func processClock(pid int) (time.Duration, bool) {
	const scheduler = 2 // CPUCLOCK_SCHED
	var now unix.Timespec
	err := unix.ClockGettime(int32(^pid<<3|scheduler), &now)
	return time.Duration(now.Nano()), err == nil
}
