package spawn

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	signalSetSize = 8
	lastSignal    = 64
	// maxArguments is the kernel's own bound on arguments and environment under an 8 MiB stack.
	maxArguments = 2 << 20
)

// shared is the memory that the observer and its forks have in common, until they execute a program.
type shared struct {
	request, reply uintptr // eventfds
	token          uint64
	namespaces     uintptr
	childSignal    uint64
	pageSize       uintptr

	starter int32
	pid     int32 // what the starter forked; the kernel writes it before the fork runs
	errno   syscall.Errno
	run     outcome

	become script // turns a fork into the subject
	enter  script // prepares a step's namespaces
	setup  script // prepares the starter

	used int
	heap [maxArguments + 4096]byte // what the scripts point at

	regionCount int
	regions     [1024]struct{ start, end uintptr }
}

// outcome is what the forks report of one step.
type outcome struct {
	started unix.Timespec
	// Between confining and confined the fork worked for custody, and not for the subject.
	confining, confined unix.Timespec
	before              unix.Rusage // of the fork, before it became the subject

	// The rest serves a step with its own namespaces.
	abort, supervised bool
	errno             syscall.Errno
	status            unix.WaitStatus
	ended             unix.Timespec
	usage             unix.Rusage
	leftovers         int
}

// script is a list of system calls that the observer writes and a fork performs.
type script struct {
	length int
	calls  [lastSignal + 32]call
}

type call struct {
	trap     uintptr
	args     [5]uintptr
	optional bool
	result   uintptr
	errno    syscall.Errno
}

func (s *script) add(trap uintptr, args ...uintptr) *call {
	c := &s.calls[s.length]
	s.length++
	*c = call{trap: trap}
	copy(c.args[:], args)
	return c
}

func (s *script) try(trap uintptr, args ...uintptr) *call {
	c := s.add(trap, args...)
	c.optional = true
	return c
}

// failure returns the call at which the script stopped, if any.
func (s *script) failure() *call {
	for i := range s.calls[:s.length] {
		if c := &s.calls[i]; c.errno != 0 && !c.optional {
			return c
		}
	}
	return nil
}

func newShared() (*shared, error) {
	memory, err := unix.MmapPtr(-1, 0, nil, unsafe.Sizeof(shared{}), unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED|unix.MAP_ANONYMOUS)
	if err != nil {
		return nil, fmt.Errorf("map shared memory: %w", err)
	}
	m := (*shared)(memory)
	m.childSignal = 1 << (unix.SIGCHLD - 1)
	m.pageSize = uintptr(os.Getpagesize())
	return m, nil
}

func address[T any](p *T) uintptr { return uintptr(unsafe.Pointer(p)) }

// place copies a value without pointers to where the forks can reach it.
func place[T any](m *shared, value T) *T {
	m.used = (m.used + 7) &^ 7
	p := (*T)(unsafe.Pointer(&m.heap[m.used]))
	m.used += int(unsafe.Sizeof(value))
	*p = value
	return p
}

func (m *shared) text(s string) uintptr {
	start := m.used
	m.used += copy(m.heap[start:], s) + 1
	m.heap[m.used-1] = 0
	return address(&m.heap[start])
}

// texts places a null-terminated array of C strings.
func (m *shared) texts(list []string) uintptr {
	const word = int(unsafe.Sizeof(uintptr(0)))
	array := unsafe.Slice(place(m, uintptr(0)), len(list)+1)
	m.used += len(list) * word
	for i, s := range list {
		array[i] = m.text(s)
	}
	array[len(list)] = 0
	return address(&array[0])
}

// listRegions notes the private writable memory, which the starter will shed.
func (m *shared) listRegions() error {
	maps, err := os.ReadFile("/proc/self/maps")
	if err != nil {
		return err
	}
	m.regionCount = 0
	for line := range strings.Lines(string(maps)) {
		var start, end uintptr
		var access string
		if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &access); err != nil {
			return fmt.Errorf("/proc/self/maps: %w", err)
		}
		switch {
		case access == "r-xp":
			// Or a fork's few instructions would count as megabytes of its resident set.
			_, _ = raw(unix.SYS_MADVISE, start, end-start, unix.MADV_NOHUGEPAGE, 0)
		case access == "rw-p" && m.regionCount < len(m.regions):
			m.regions[m.regionCount].start, m.regions[m.regionCount].end = start, end
			m.regionCount++
		}
	}
	return nil
}
