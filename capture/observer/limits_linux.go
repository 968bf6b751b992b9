package observer

import (
	"fmt"
	"os"
	"runtime"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/cgroup"
	"github.com/custody/custody/capture/observer/internal/spawn"
	"github.com/custody/custody/oracle/record"
)

// exact reports whether a cgroup holds the steps to just the plan's limit. An
// engine's cgroup also holds the observer, so it is wider, and sampling closes the gap.
func (o *observer) exact(controller string) bool { return o.job.Cgroups[controller] != "" }

// limitTasks prepares for a process limit that also counts the observer's threads.
func (o *observer) limitTasks() {
	if o.exact(cgroup.Pids) || o.job.Root != "" {
		return
	}
	reserveThreads()
	if users, _ := os.Readlink("/proc/self/ns/user"); o.job.Apptainer != nil && users != o.job.Apptainer.HostUsers && countsTasksByNamespace() {
		// Apptainer's own threads are in the namespace too, and cannot be counted from inside.
		const margin = 64
		o.options.MaxTasks = uint64(helperTasks(&o.job.Limits) + spawn.OwnThreads() + o.job.Limits.Processes + margin)
	}
	if o.inside != nil && countsTasksByNamespace() {
		// The kernel reports no refused fork here, so a step may pass the limit far enough to be seen,
		// even when a thread of the observer's that was still starting takes one of the places.
		const margin = 4
		o.options.MaxTasks = uint64(helperTasks(&o.job.Limits) + spawn.OwnThreads() + o.job.Limits.Processes + margin)
	}
}

// reserveThreads starts all the threads that the observer could need. Go
// crashes when it cannot start one, and never ends one that is idle.
func reserveThreads() {
	release := make(chan struct{})
	defer close(release)
	for range observerThreads {
		// Unlike /proc, this counts threads that are still starting. One too many would take a step's place in an engine's cgroup.
		if threads, _ := runtime.ThreadCreateProfile(nil); threads >= observerThreads {
			return
		}
		var locked sync.WaitGroup
		locked.Add(1)
		go func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			locked.Done()
			<-release
		}()
		locked.Wait()
	}
}

// countsTasksByNamespace reports whether RLIMIT_NPROC counts only this
// sandbox's tasks. Before Linux 5.14 it counted all of the user's.
func countsTasksByNamespace() bool {
	var name unix.Utsname
	var major, minor int
	_ = unix.Uname(&name)
	_, _ = fmt.Sscanf(unix.ByteSliceToString(name.Release[:]), "%d.%d", &major, &minor)
	return major > 5 || major == 5 && minor >= 14
}

// gauge tells whether one step has run into a limit.
type gauge struct {
	*observer
	before      cgroup.Events
	alreadyFull bool
	cpu         cpuGauge
	// mapped is the most that a sample has found resident of mapped files.
	mapped int64
}

func (o *observer) newGauge(step *record.Step) gauge {
	return gauge{observer: o, before: o.meter.Events(), alreadyFull: o.space.full(), cpu: o.newCPUGauge(step)}
}

// refused returns the limit at which the kernel has refused the step something, or "".
func (g *gauge) refused() string {
	switch now := g.meter.Events(); {
	case now.RefusedForks > g.before.RefusedForks:
		return record.EndProcessLimit
	case !g.alreadyFull && g.space.full():
		return record.EndScratchLimit
	case now.OOMKills > g.before.OOMKills:
		return record.EndMemoryLimit
	}
	return ""
}

// running returns the limit that a running step has passed, or "".
func (g *gauge) running(p *spawn.Process) string {
	if end := g.refused(); end != "" {
		return end
	}
	if g.space.diskOvergrown() {
		return record.EndScratchLimit
	}
	g.readCgroupCPU()
	if !g.exact(cgroup.Pids) || !g.exact(cgroup.Memory) || g.cpu.sampled {
		if end := g.sample(p); end != "" {
			return end
		}
	}
	if g.cpu.spent() {
		return record.EndCPUTime
	}
	return ""
}

// sample looks at the step's processes, for the limits that no cgroup keeps.
func (g *gauge) sample(p *spawn.Process) string {
	tasks := p.Tasks()
	if g.cpu.sampled {
		g.cpu.used = max(g.cpu.used, p.SampleCPU(tasks))
	}
	var threads int64
	for _, task := range tasks {
		threads += task.Threads
	}
	switch {
	case threads > g.job.Limits.Processes:
		return record.EndProcessLimit
	case !g.exact(cgroup.Memory) && g.sampleMemory(tasks):
		return record.EndMemoryLimit
	case g.job.Root != "" && g.space.overgrown():
		return record.EndScratchLimit
	}
	return ""
}

// ended completes the result's processor time, and returns the limit that the step passed since the last sample, or "".
func (g *gauge) ended(result *spawn.Result) string {
	g.completeCPU(result)
	switch end := g.refused(); {
	case end != "":
		return end
	case int64(result.Leftovers) >= g.job.Limits.Processes:
		return record.EndProcessLimit
	case !g.exact(cgroup.Memory) && result.PeakBytes != nil && g.peakedPastLimit(*result.PeakBytes):
		return record.EndMemoryLimit
	case g.cpu.spent():
		return record.EndCPUTime
	}
	return ""
}
