package observer

import (
	"time"

	"github.com/custody/custody/capture/observer/internal/spawn"
	"github.com/custody/custody/oracle/record"
)

// startingCost is more than a cgroup counts for forking a step and making its namespaces.
const startingCost = 5 * time.Millisecond

// cgroupCPU is the time that all steps so far have used, if a cgroup counts it.
func (o *observer) cgroupCPU() (time.Duration, bool) {
	if o.job.Version == record.V1 {
		return 0, false
	}
	if o.inside != nil {
		return o.meter.CPUTime()
	}
	// An engine that makes no cgroup may show the container the whole machine's.
	if tasks, _ := CgroupLimits(&o.job.Limits, true); o.meter.Limits.Tasks != tasks {
		return 0, false
	}
	own := spawn.OwnCPU()
	all, counted := o.meter.CPUTime()
	return all - own, counted
}

// cpuGauge follows the processor time of all of one step's processes.
type cpuGauge struct {
	limit, used time.Duration
	// sampled is set where no cgroup counts it. Otherwise before is what the cgroup had counted at the start.
	sampled bool
	before  time.Duration
}

func (o *observer) newCPUGauge(step *record.Step) cpuGauge {
	before, counted := o.cgroupCPU()
	g := cpuGauge{before: before, sampled: !counted && o.job.Version != record.V1}
	if step.Kind == record.KindCase {
		g.limit = time.Duration(o.job.Limits.CPUTimeNS)
	}
	return g
}

func (g *cpuGauge) spent() bool { return g.limit > 0 && g.used >= g.limit }

func (g *gauge) readCgroupCPU() {
	if now, counted := g.cgroupCPU(); counted {
		g.cpu.used = now - g.cpu.before
	}
}

// completeCPU adds to the result the time of the processes that nobody waited for.
// Where there were none, the result's own figure is the more exact.
func (g *gauge) completeCPU(result *spawn.Result) {
	if result.CPU == nil {
		return
	}
	stoppedAt := g.cpu.used
	wasStopped := g.cpu.spent()
	g.readCgroupCPU()
	waited := time.Duration(*result.CPU)
	switch {
	case wasStopped:
		g.cpu.used = max(g.cpu.used, stoppedAt, waited)
	case g.cpu.used < waited+startingCost:
		g.cpu.used = waited
	}
	*result.CPU = int64(g.cpu.used)
}
