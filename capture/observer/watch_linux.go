package observer

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/observer/internal/spawn"
	"github.com/custody/custody/oracle/record"
)

// sampleEvery is how often a running step is checked against its limits.
const sampleEvery = 10 * time.Millisecond

// execute runs a command until all its processes are gone. end names the limit that it ran into, if any.
func (o *observer) execute(step *record.Step, command *spawn.Command) (result spawn.Result, end string, err error) {
	for _, s := range []*stream{&o.stdout, &o.stderr} {
		if err := s.open(o.job.Limits.OutputBytes); err != nil {
			return result, "", err
		}
		defer s.close()
	}
	command.Files = [3]int{o.null, o.stdout.ends[1], o.stderr.ends[1]}
	if step.Stdin != "" || step.StdinFile != "" {
		file, err := o.openStdin(step)
		if err != nil {
			return result, "", fmt.Errorf("prepare its input: %w", err)
		}
		defer file.Close()
		command.Files[0] = int(file.Fd())
	}
	gauge := o.newGauge(step)
	process, err := o.starter.Start(command)
	if err != nil {
		return result, "", err
	}
	end, watchErr := o.watch(process, &gauge, o.timeout(step))
	result, err = process.Finish()
	for o.stdout.read() || o.stderr.read() { //nolint:revive // reading is the work
	}
	if end == "" && (o.stdout.overflowed || o.stderr.overflowed) {
		end = record.EndOutputLimit
	}
	end = cmp.Or(end, gauge.ended(&result))
	return result, end, cmp.Or(watchErr, err)
}

// openStdin opens a step's input. No link leads a file's path out of its input.
func (o *observer) openStdin(step *record.Step) (*os.File, error) {
	if step.StdinFile == "" {
		return inputFile(string(step.Stdin))
	}
	if !fs.ValidPath(step.StdinFile) {
		return nil, fmt.Errorf("%q is not beneath /inputs", step.StdinFile)
	}
	input, path, inFolder := strings.Cut(step.StdinFile, "/")
	if !inFolder {
		return os.Open(o.job.Root + "/inputs/" + input)
	}
	return os.OpenInRoot(o.job.Root+"/inputs/"+input, path)
}

func (o *observer) timeout(step *record.Step) time.Duration {
	if step.Kind == record.KindCase {
		return time.Duration(cmp.Or(step.TimeoutNS, o.job.Limits.TimeoutNS))
	}
	return time.Duration(cmp.Or(step.TimeoutNS, o.job.Limits.BuildTimeoutNS))
}

// watch collects output until the command ends or must be ended. It never waits
// for the end of a stream, which a stray descendant could hold open.
func (o *observer) watch(process *spawn.Process, gauge *gauge, timeout time.Duration) (string, error) {
	var watched []unix.PollFd
	for _, fd := range []int{process.FD, o.stop.fd, o.stdout.ends[0], o.stderr.ends[0]} {
		watched = append(watched, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	start, nextSample := time.Now(), sampleEvery
	for {
		patience := unix.NsecToTimespec(int64(max(min(nextSample, timeout)-time.Since(start), 0)))
		if _, err := unix.Ppoll(watched, &patience, nil); errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil {
			return "", err
		}
		if watched[0].Revents != 0 || watched[1].Revents != 0 {
			return "", o.stop.err()
		}
		o.stdout.read()
		o.stderr.read()
		switch now := time.Since(start); {
		case o.stdout.overflowed || o.stderr.overflowed:
			return record.EndOutputLimit, nil
		case now >= timeout:
			return cmp.Or(gauge.refused(), record.EndTimeout), nil
		case now >= nextSample:
			process.ReapOrphans()
			if end := gauge.running(process); end != "" {
				return end, nil
			}
			// On a host with many processes a sample is slow; it may take a fifth of the time.
			cost := time.Since(start) - now
			nextSample = now + cost + min(max(sampleEvery, 4*cost), 10*sampleEvery)
		}
	}
}

// stream keeps the first bytes written to a pipe.
type stream struct {
	ends       [2]int
	limit      int
	data       []byte
	overflowed bool
}

func (s *stream) open(limit int64) error {
	s.limit, s.data, s.overflowed = int(limit), s.data[:0], false
	if err := unix.Pipe2(s.ends[:], unix.O_CLOEXEC); err != nil {
		return fmt.Errorf("make a pipe: %w", err)
	}
	_, err := unix.FcntlInt(uintptr(s.ends[0]), unix.F_SETFL, unix.O_NONBLOCK)
	return err
}

func (s *stream) close() {
	_ = unix.Close(s.ends[0])
	_ = unix.Close(s.ends[1])
}

// read takes what is waiting, and reports whether more may be.
func (s *stream) read() bool {
	const chunk = 64 << 10
	room := chunk
	if len(s.data) > chunk { // all that it may need, in one step
		room += s.limit - len(s.data)
	}
	s.data = slices.Grow(s.data, room)
	n, _ := unix.Read(s.ends[0], s.data[len(s.data):][:chunk])
	size := len(s.data) + max(n, 0)
	s.data, s.overflowed = s.data[:min(size, s.limit)], s.overflowed || size > s.limit
	return n > 0 && !s.overflowed
}

// bytes shares the stream's memory, so it is valid only until the stream is opened again.
func (s *stream) bytes() record.Bytes {
	return record.Bytes(unsafe.String(unsafe.SliceData(s.data), len(s.data)))
}

// inputFile holds a step's standard input in a sealed file, as a shell's < would: nothing has to feed it.
func inputFile(content string) (*os.File, error) {
	fd, err := unix.MemfdCreate("stdin", unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING)
	if err != nil {
		return nil, err
	}
	file := os.NewFile(uintptr(fd), "stdin")
	_, writeErr := file.WriteAt([]byte(content), 0)
	_, sealErr := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_WRITE|unix.F_SEAL_GROW|unix.F_SEAL_SHRINK)
	return file, errors.Join(writeErr, sealErr)
}

// collectFile reads a declared output. No link leads it out of the folder.
func collectFile(folder *os.Root, path string, limit int64) record.OutputFile {
	problem := func(text string) record.OutputFile { return record.OutputFile{Path: path, Problem: text} }
	switch info, err := folder.Lstat(path); {
	case errors.Is(err, fs.ErrNotExist):
		return problem("missing")
	case err != nil:
		return problem("unreadable")
	case !info.Mode().IsRegular():
		return problem("not a regular file")
	case info.Size() > limit:
		return problem("too large")
	}
	file, err := folder.Open(path)
	if err != nil {
		return problem("unreadable")
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return problem("unreadable")
	}
	return record.OutputFile{Path: path, Data: record.Bytes(data)}
}
