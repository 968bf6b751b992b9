package spawn

import (
	"bytes"
	"os"
	"strconv"
	"strings"
	"time"
)

// Task is one process, as /proc showed it.
type Task struct {
	Threads       int64
	ResidentBytes int64

	pid, parent, group int
	// childrenCPU is the time of the children that it has waited for.
	childrenCPU time.Duration
}

// Tasks lists the command and its descendants, whatever session they have moved to.
func (p *Process) Tasks() []Task {
	proc, err := os.Open("/proc")
	if err != nil {
		return nil
	}
	defer proc.Close()
	names, _ := proc.Readdirnames(-1)
	children := map[int][]Task{}
	for _, name := range names {
		if pid, err := strconv.Atoi(name); err == nil && pid != p.starter.pid {
			if task, ok := readTask(pid); ok {
				children[task.parent] = append(children[task.parent], task)
			}
		}
	}
	root := os.Getpid()
	if p.starter.options.Isolate {
		root = p.pid
	}
	tasks := children[root]
	delete(children, root)
	for i := 0; i < len(tasks); i++ {
		pid := tasks[i].pid
		tasks = append(tasks, children[pid]...)
		delete(children, pid)
	}
	return tasks
}

// OwnThreads counts the calling process's threads.
func OwnThreads() int64 {
	task, _ := readTask(os.Getpid())
	return task.Threads
}

func readTask(pid int) (Task, bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return Task{}, false
	}
	task, ok := parseStat(stat)
	task.pid = pid
	return task, ok
}

// parseStat reads /proc/PID/stat from the last parenthesis on: the subject chooses the name before it.
func parseStat(stat []byte) (Task, bool) {
	const parent, group, childrenUser, childrenSystem, threads, resident = 1, 2, 13, 14, 17, 21
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= resident {
		return Task{}, false
	}
	number := func(i int) int64 {
		n, _ := strconv.ParseInt(fields[i], 10, 64)
		return n
	}
	task := Task{
		parent: int(number(parent)), group: int(number(group)),
		Threads: number(threads), ResidentBytes: number(resident) * int64(os.Getpagesize()),
		childrenCPU: time.Duration(number(childrenUser)+number(childrenSystem)) * tick,
	}

	return task, true
}

// Memory is a resident set by the kind of its pages, each divided among the processes that share it.
type Memory struct {
	// Shared is shared memory, and Mapped the pages of files on a disk.
	Anonymous, Shared, Mapped int64
}

// Memory costs far more to read than ResidentBytes. A process that hides its mappings counts its shared pages whole.
func (t Task) Memory() Memory {
	folder := "/proc/" + strconv.Itoa(t.pid)
	names := []string{"Pss_Anon", "Pss_Shmem", "Pss_File"}
	table, err := os.ReadFile(folder + "/smaps_rollup")
	if os.IsPermission(err) {
		names = []string{"RssAnon", "RssShmem", "RssFile"}
		table, _ = os.ReadFile(folder + "/status")
	}
	size := func(name string) int64 {
		_, rest, _ := strings.Cut(string(table), "\n"+name+":")
		text, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		kibibytes, _ := strconv.ParseInt(text, 10, 64)
		return kibibytes << 10
	}
	return Memory{Anonymous: size(names[0]), Shared: size(names[1]), Mapped: size(names[2])}
}
