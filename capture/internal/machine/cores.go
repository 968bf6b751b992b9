// Package machine reads what a timing depends on, and shares cores and GPUs out among running units.
// It changes no setting of the machine.
package machine

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Machine is Linux's account of the hardware.
type Machine struct {
	// Root holds proc and sys.
	Root fs.FS
}

// Core is a physical core.
type Core struct {
	// CPU is the hardware thread on which steps run. The core's other Threads stay idle.
	CPU     int
	Threads []int

	node string
}

func (m Machine) read(name string) string {
	data, _ := fs.ReadFile(m.Root, name)
	return strings.TrimSpace(string(data))
}

func cpuFolder(cpu int) string { return fmt.Sprint("sys/devices/system/cpu/cpu", cpu) }

// Cores lists the physical cores on which this process may run.
func (m Machine) Cores() (cores []Core) {
	_, status, _ := strings.Cut(m.read("proc/self/status"), "Cpus_allowed_list:")
	allowed, _, _ := strings.Cut(status, "\n")
	taken := map[int]bool{}
	for _, cpu := range parseList(allowed) {
		// The list includes processors that are offline or absent, which have no topology.
		threads := parseList(m.read(cpuFolder(cpu) + "/topology/thread_siblings_list"))
		if len(threads) == 0 || taken[threads[0]] {
			continue
		}
		taken[threads[0]] = true
		core := Core{CPU: cpu, Threads: threads}
		if nodes, _ := fs.Glob(m.Root, cpuFolder(cpu)+"/node[0-9]*"); len(nodes) > 0 {
			core.node = path.Base(nodes[0])
		}
		cores = append(cores, core)
	}
	return cores
}

// parseList reads the kernel's "0-3,8".
func parseList(text string) (numbers []int) {
	for part := range strings.SplitSeq(strings.TrimSpace(text), ",") {
		from, to, _ := strings.Cut(part, "-")
		first, firstErr := strconv.Atoi(from)
		last, lastErr := strconv.Atoi(cmp.Or(to, from))
		for n := first; firstErr == nil && lastErr == nil && n <= last; n++ {
			numbers = append(numbers, n)
		}
	}
	return numbers
}

// Groups returns the sets of cores from each of which a unit may take its count:
// the NUMA nodes that are large enough or, if none is, all the cores, node by node.
func Groups(cores []Core, count int) (groups [][]Core) {
	cores = slices.Clone(cores)
	slices.SortStableFunc(cores, func(a, b Core) int { return cmp.Compare(a.node, b.node) })
	for start, end := 0, 1; start < len(cores); end++ {
		if end < len(cores) && cores[end].node == cores[start].node {
			continue
		}
		if end-start >= count {
			groups = append(groups, cores[start:end])
		}
		start = end
	}
	if len(groups) == 0 && len(cores) >= count {
		return [][]Core{cores}
	}
	return groups
}
