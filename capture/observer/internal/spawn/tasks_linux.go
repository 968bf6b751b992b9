package spawn

import (
	"bytes"
	"os"
	"strconv"
	"strings"
)

// Task is one process, as /proc showed it.
type Task struct {
	Threads       int64
	ResidentBytes int64

	pid, parent, group int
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
	const parent, group, threads, resident = 1, 2, 17, 21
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
	}

	return task, true
}

// ProportionalBytes is the resident set with shared pages divided among their
// users. It costs far more to read than ResidentBytes, which it falls back to.
func (t Task) ProportionalBytes() int64 {
	rollup, err := os.ReadFile("/proc/" + strconv.Itoa(t.pid) + "/smaps_rollup")
	if os.IsPermission(err) {
		return t.ResidentBytes
	}
	_, rest, _ := strings.Cut(string(rollup), "\nPss:")
	text, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kibibytes, _ := strconv.ParseInt(text, 10, 64)
	return kibibytes << 10
}
