package cgroup

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Meter watches a Set through open files, so it outlasts the view of the host's file system.
type Meter struct {
	// Limits are as the kernel reports them; 0 is no limit.
	Limits Limits

	oomKills, refusedForks *os.File
	// One of these counts processor time: the first in version 1, the second in version 2.
	cpuUsage, cpuStat *os.File
}

// Container returns the cgroups as an engine shows them to a container.
func Container() Set {
	set := Set{}
	for _, controller := range controllers {
		set[controller] = filepath.Join(Mount, controller)
		if isVersion2(Mount) {
			set[controller] = Mount
		}
	}
	return set
}

// Meter reads the limits back and opens the event counters. What it cannot read counts as absent.
func (s Set) Meter() *Meter {
	m := &Meter{}
	if folder, ok := s[Pids]; ok {
		m.Limits.Tasks = number(words(folder, "pids.max"), 0)
		m.refusedForks, _ = os.Open(filepath.Join(folder, "pids.events"))
	}
	if folder, ok := s[Memory]; ok {
		limitFile, eventFile := "memory.limit_in_bytes", "memory.oom_control"
		if isVersion2(folder) {
			limitFile, eventFile = "memory.max", "memory.events"
		}
		m.Limits.MemoryBytes = number(words(folder, limitFile), 0)
		m.oomKills, _ = os.Open(filepath.Join(folder, eventFile))
	}
	if folder, ok := s[CPU]; ok {
		share := slices.Concat(words(folder, "cpu.max"), words(folder, "cpu.cfs_quota_us"), words(folder, "cpu.cfs_period_us"))
		if quota, every := number(share, 0), number(share, 1); every > 0 {
			m.Limits.CPUs = (quota + every - 1) / every
		}
	}
	for controller, folder := range s {
		switch {
		case m.cpuStat == nil && isVersion2(folder):
			m.cpuStat, _ = os.Open(filepath.Join(folder, "cpu.stat"))
		case controller == Accounting:
			m.cpuUsage, _ = os.Open(filepath.Join(folder, "cpuacct.usage"))
		}
	}
	return m
}

// CPUTime is the processor time of all that have ever been in the cgroup, if the kernel counts it.
func (m *Meter) CPUTime() (time.Duration, bool) {
	if m.cpuStat != nil {
		return time.Duration(counter(m.cpuStat, "usage_usec")) * time.Microsecond, true
	}
	return time.Duration(number(reread(m.cpuUsage), 0)), m.cpuUsage != nil
}

// Entrances opens the files through which a single-threaded process joins the cgroups.
func (s Set) Entrances() ([]*os.File, error) {
	var files []*os.File
	for _, folder := range slices.Compact(slices.Sorted(maps.Values(s))) {
		name := "tasks" // moving one thread spares the kernel a global lock
		if isVersion2(folder) {
			name = "cgroup.procs"
		}
		file, err := os.OpenFile(filepath.Join(folder, name), os.O_WRONLY, 0)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

// Events counts how often the limits have bitten.
type Events struct {
	OOMKills, RefusedForks int64
}

// Events returns the counts so far.
func (m *Meter) Events() Events {
	return Events{counter(m.oomKills, "oom_kill"), counter(m.refusedForks, "max")}
}

// reread returns the first words of an open file as it is now.
func reread(file *os.File) []string {
	if file == nil {
		return nil
	}
	var buffer [256]byte
	n, _ := file.ReadAt(buffer[:], 0)
	return strings.Fields(string(buffer[:n]))
}

func counter(file *os.File, key string) int64 {
	fields := reread(file)
	if i := slices.Index(fields, key); i >= 0 {
		return number(fields, i+1)
	}
	return 0
}

// number is 0 for a missing field, "max" and -1.
func number(fields []string, i int) int64 {
	if i >= len(fields) {
		return 0
	}
	n, _ := strconv.ParseInt(fields[i], 10, 64)
	return max(n, 0)
}
