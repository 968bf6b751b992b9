package observer

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"unsafe"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/rooted"
	"github.com/custody/custody/oracle/record"
)

// The kernel holds each call that names a path until the tracer has seen it. Unlike ptrace,
// that leaves a subject free to trace itself, as LeakSanitizer and debuggers do.

// pathCall is a system call that looks a path up. With at, a folder's descriptor comes before the path.
type pathCall struct{ at, executes bool }

// pathCalls holds, by architecture, the kernel's name for it and the calls by their numbers.
var pathCalls = map[string]struct {
	audit uint32
	calls map[uint32]pathCall
}{
	"amd64": {unix.AUDIT_ARCH_X86_64, map[uint32]pathCall{
		2: {}, 4: {}, 6: {}, 21: {}, 80: {}, 89: {}, 137: {}, // open, stat, lstat, access, chdir, readlink, statfs
		257: {at: true}, 262: {at: true}, 267: {at: true}, 269: {at: true}, // openat, newfstatat, readlinkat, faccessat
		332: {at: true}, 437: {at: true}, 439: {at: true}, // statx, openat2, faccessat2
		59: {executes: true}, 322: {at: true, executes: true},
	}},
	"arm64": {unix.AUDIT_ARCH_AARCH64, map[uint32]pathCall{
		43: {}, 49: {}, // statfs, chdir
		56: {at: true}, 79: {at: true}, 78: {at: true}, 48: {at: true},
		291: {at: true}, 437: {at: true}, 439: {at: true},
		221: {executes: true}, 281: {at: true, executes: true},
	}},
}

// traceFilter is the seccomp program that hands those calls to a listener.
func traceFilter() ([]unix.SockFilter, error) {
	known, supported := pathCalls[runtime.GOARCH]
	if !supported {
		return nil, errors.New("tracing is for amd64 and arm64")
	}
	const numberOffset, archOffset = 0, 4
	load := func(offset uint32) unix.SockFilter {
		return unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}
	}
	const jumpIfEqual = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	count := uint8(len(known.calls))
	filter := []unix.SockFilter{load(archOffset), {Code: jumpIfEqual, K: known.audit, Jf: count + 1}, load(numberOffset)}
	for i, number := range slices.Sorted(maps.Keys(known.calls)) {
		filter = append(filter, unix.SockFilter{Code: jumpIfEqual, K: number, Jt: count - uint8(i)})
	}
	return append(filter,
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
		unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_USER_NOTIF}), nil
}

// tracer gathers the folders, links and files that a job's steps reach. A nil one gathers nothing.
type tracer struct {
	mu      sync.Mutex
	touched map[string]bool
}

// notification and response are the kernel's seccomp_notif and seccomp_notif_resp.
type notification struct {
	id        uint64
	pid, _    uint32
	number, _ uint32
	_         uint64
	arguments [6]uint64
}

type response struct {
	id    uint64
	_     int64
	_     int32
	flags uint32
}

// listen serves one filter until no process has it.
func (t *tracer) listen(listener int) {
	defer unix.Close(listener)
	for {
		watched := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(watched, -1); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || watched[0].Revents&unix.POLLIN == 0 {
			return
		}
		var call notification
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_RECV, uintptr(unsafe.Pointer(&call))); errno != 0 {
			continue // the caller was killed or interrupted
		}
		t.noteCall(&call)
		proceed := response{id: call.id, flags: unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE}
		_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(listener), unix.SECCOMP_IOCTL_NOTIF_SEND, uintptr(unsafe.Pointer(&proceed)))
		if errno == unix.EINVAL {
			return // before Linux 5.5; closing the listener fails the steps, which would else wait for ever
		}
	}
}

func (t *tracer) noteCall(call *notification) {
	kind, arguments, folder := pathCalls[runtime.GOARCH].calls[call.number], call.arguments[:], "cwd"
	if kind.at {
		if fd := int32(arguments[0]); fd != unix.AT_FDCWD {
			folder = fmt.Sprint("fd/", fd)
		}
		arguments = arguments[1:]
	}
	name := readText(int(call.pid), uintptr(arguments[0]))
	if name == "" {
		return
	}
	if !path.IsAbs(name) {
		start, err := os.Readlink(fmt.Sprintf("/proc/%d/%s", call.pid, folder))
		if err != nil {
			return
		}
		name = start + "/" + name
	}
	if kind.executes {
		t.noteProgram(name)
	} else {
		t.note(name)
	}
}

// readText reads a path from another process, in two pieces since the second page may not exist.
func readText(pid int, address uintptr) string {
	var text [unix.PathMax]byte
	first := len(text) - int(address)%len(text)
	local := unix.Iovec{Base: &text[0]}
	local.SetLen(len(text))
	remote := []unix.RemoteIovec{{Base: address, Len: first}, {Base: address + uintptr(first), Len: len(text) - first}}
	n, err := unix.ProcessVMReadv(pid, []unix.Iovec{local}, remote, 0)
	if err != nil {
		return ""
	}
	name, _, _ := bytes.Cut(text[:n], []byte{0})
	return string(name)
}

// note follows a path now, while the links that a step made on the way are still there.
func (t *tracer) note(name string) {
	if t == nil || rooted.Within(name, "/proc", "/dev", "/sys") {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	_, _ = rooted.Root("").Follow(name, func(step string) { // a missing file is needed by nobody
		if !rooted.Within(step, "/scratch", "/tmp/case") {
			t.touched[step] = true
		}
	})
}

// noteProgram also notes what the kernel opens by itself: a script's interpreter, or a program's loader.
func (t *tracer) noteProgram(name string) {
	const maxInterpreters = 6 // the kernel's
	for i := 0; t != nil && name != "" && i < maxInterpreters; i++ {
		t.note(name)
		file := rooted.Root("").Find(name, "")
		if words := rooted.Root("").Interpreter(file); len(words) > 0 {
			name = words[0]
		} else if object := rooted.ReadObject(file); object != nil {
			name = object.Loader
		} else {
			return
		}
	}
}

// noteStart covers what a step needs before its process can be read.
func (t *tracer) noteStart(step *record.Step, program, folder string) {
	t.note(folder)
	t.noteProgram(resolve(folder, program))
	if step.StdinFile != "" {
		t.note("/inputs/" + step.StdinFile)
	}
}

// report is a line for each path, as a JSON form of record.Bytes.
func (t *tracer) report() ([]byte, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines strings.Builder
	for name := range t.touched {
		if err := json.MarshalWrite(&lines, record.Bytes(name)); err != nil {
			return nil, err
		}
		lines.WriteByte('\n')
	}
	return []byte(lines.String()), nil
}
