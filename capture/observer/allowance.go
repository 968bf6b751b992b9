package observer

import "github.com/custody/custody/oracle/record"

// observerThreads is more than the observer ever uses with GOMAXPROCS at 2.
const observerThreads = 14

// maxHeldBytes is the most of a stream that the observer holds, which version 1 does whole.
const maxHeldBytes = 32 << 20

// helperTasks counts the processes between the observer and a step: the starter, and an isolated step's process 1.
func helperTasks(l *record.Limits) int64 {
	if l.Isolation == "case" {
		return 2
	}
	return 1
}

// CgroupLimits returns the number of tasks and the bytes of memory to which a cgroup
// must be limited so that steps get these limits. On an engine it holds the observer too.
func CgroupLimits(l *record.Limits, holdsObserver bool) (tasks, memoryBytes int64) {
	const page = 64 << 10 // the largest in use; the kernel rounds down to its own
	tasks, memoryBytes = l.Processes+helperTasks(l), l.MemoryBytes
	if holdsObserver {
		tasks += observerThreads + 2
		memoryBytes += 32<<20 + 32*min(l.OutputBytes, maxHeldBytes) // two streams, sixfold as JSON, and garbage
		if l.SeparateScratch {
			memoryBytes += l.ScratchBytes // an engine's scratch is a tmpfs all the same
		}
	}
	return tasks, (memoryBytes + page - 1) / page * page
}
