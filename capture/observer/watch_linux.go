package observer

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/observer/internal/spawn"
	"github.com/custody/custody/oracle/record"
)

// sampleEvery is how often a running step is checked against its limits.
const sampleEvery = 10 * time.Millisecond

// execute runs a command until all its processes are gone. end names the limit that it ran into, if any.
func (o *observer) execute(step *record.Step, command *spawn.Command) (result spawn.Result, end string, err error) {
	for _, s := range []*stream{&o.stdout, &o.stderr} {
		if err := s.open(o.job); err != nil {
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
	end, watchErr := o.watch(step, process, &gauge)
	result, err = process.Finish()
	for o.stdout.read() || o.stderr.read() { //nolint:revive // reading is the work
	}
	watchErr = cmp.Or(watchErr, o.forwardRest())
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
func (o *observer) watch(step *record.Step, process *spawn.Process, gauge *gauge) (string, error) {
	var watched []unix.PollFd
	for _, fd := range []int{process.FD, o.stop.fd, o.stdout.ends[0], o.stderr.ends[0], o.forwarder.done} {
		watched = append(watched, unix.PollFd{Fd: int32(fd), Events: unix.POLLIN})
	}
	start, nextSample, timeout := time.Now(), sampleEvery, o.timeout(step)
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
		if err := o.forward(step, time.Since(start), watched[4].Revents != 0); err != nil {
			return "", err
		}
		watched[2].Events, watched[3].Events = o.stdout.attend(), o.stderr.attend()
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
