package machine

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/custody/custody/ledger"
)

// tick is the unit of the times in /proc.
const tick = 10 * time.Millisecond

// Watch follows the machine while a unit runs.
type Watch struct {
	machine Machine
	cpus    []int
	start   time.Time
	before  counters
}

type counters struct {
	busy              time.Duration
	swapped, throttle int64
}

// Watch begins to follow the cores, with all their threads.
func (m Machine) Watch(cores []Core) *Watch {
	w := &Watch{machine: m, start: time.Now()}
	for _, core := range cores {
		w.cpus = append(w.cpus, core.Threads...)
	}
	w.before = w.count()
	return w
}

func (w *Watch) count() (c counters) {
	number := func(text string) int64 {
		n, _ := strconv.ParseInt(text, 10, 64)
		return n
	}
	for line := range strings.Lines(w.machine.read("proc/stat")) {
		const user, nice, system, irq, softIRQ, stolen = 1, 2, 3, 6, 7, 8
		fields := strings.Fields(line)
		if len(fields) <= stolen {
			continue
		}
		if cpu, err := strconv.Atoi(strings.TrimPrefix(fields[0], "cpu")); err == nil && slices.Contains(w.cpus, cpu) {
			for _, i := range []int{user, nice, system, irq, softIRQ, stolen} {
				c.busy += time.Duration(number(fields[i])) * tick
			}
		}
	}
	for line := range strings.Lines(w.machine.read("proc/vmstat")) {
		if name, value, _ := strings.Cut(strings.TrimSpace(line), " "); name == "pswpin" || name == "pswpout" {
			c.swapped += number(value)
		}
	}
	for _, cpu := range w.cpus {
		c.throttle += number(w.machine.read(cpuFolder(cpu) + "/thermal_throttle/core_throttle_count"))
	}
	return c
}

// End says how the machine was, given the wall and processor time of the unit's steps.
func (w *Watch) End(stepsElapsed, stepsCPU time.Duration) *ledger.Timing {
	now, elapsed := w.count(), time.Since(w.start)
	// Between its steps a unit keeps about one processor busy with starting, cleaning and storing.
	own := stepsCPU + max(elapsed-stepsElapsed, 0)
	return &ledger.Timing{
		Governor: w.governor(), Turbo: w.machine.turbo(),
		SwappedPages: now.swapped - w.before.swapped, Throttled: now.throttle - w.before.throttle,
		CapacityNS: int64(elapsed) * int64(len(w.cpus)), BusyNS: int64(now.busy - w.before.busy), OwnNS: int64(own),
	}
}

func (w *Watch) governor() string {
	var names []string
	for _, cpu := range w.cpus {
		if name := w.machine.read(cpuFolder(cpu) + "/cpufreq/scaling_governor"); name != "" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), ", ")
}

// turbo is "on", "off", or "" where the kernel does not know, as in a virtual machine.
func (m Machine) turbo() string {
	const folder = "sys/devices/system/cpu/"
	switch boost, forbidden := m.read(folder+"cpufreq/boost"), m.read(folder+"intel_pstate/no_turbo"); {
	case boost == "1" || forbidden == "0":
		return "on"
	case boost == "0" || forbidden == "1":
		return "off"
	}
	return ""
}
