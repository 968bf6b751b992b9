package observer

import (
	"fmt"
	"slices"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/oracle/record"
)

const (
	readBytes = 64 << 10
	// forwardEvery bounds how much of what a step printed is lost with a killed producer. A shorter step sends no frame.
	forwardEvery = 50 * time.Millisecond
	// maxWaitingBytes of a stream wait for a slow or suspended host. Then the step's writes block, as on any pipe.
	maxWaitingBytes = 4 << 20
)

// stream takes the first bytes written to a pipe.
type stream struct {
	ends [2]int
	// left is how many more bytes the limit allows.
	left int64
	// data is what has not gone to the host, and room the most that it can come to.
	data       []byte
	room       int
	forwarded  bool
	overflowed bool
}

func (s *stream) open(job *Job) error {
	*s = stream{left: job.Limits.OutputBytes, room: int(min(job.Limits.OutputBytes, maxWaitingBytes)), data: s.data[:0]}
	if job.Version == record.V1 {
		s.room = int(s.left)
	}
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
	room := readBytes
	if len(s.data) > readBytes { // all that it may need, in one step
		room += max(s.room-len(s.data), 0)
	}
	s.data = slices.Grow(s.data, room)
	n, _ := unix.Read(s.ends[0], s.data[len(s.data):][:readBytes])
	taken := min(int64(max(n, 0)), s.left)
	s.data, s.left = s.data[:len(s.data)+int(taken)], s.left-taken
	s.overflowed = s.overflowed || int64(n) > taken
	return n > 0 && !s.overflowed
}

// attend reads the stream unless too much of it waits for the host, and returns the events to poll for.
func (s *stream) attend() int16 {
	if len(s.data) > s.room {
		return 0
	}
	s.read()
	return unix.POLLIN
}

// result gives the stream as an observation has it. The host completes the blob of one that went in frames.
// The bytes share the stream's memory, so they are valid only until it is opened again.
func (s *stream) result() (record.Bytes, *record.Blob) {
	if s.forwarded {
		return "", new(record.Blob)
	}
	return record.Bytes(unsafe.String(unsafe.SliceData(s.data), len(s.data))), nil
}

// forwarder sends frames while a step runs. It writes from a goroutine, so that
// a host which does not read never keeps the observer from ending the step.
type forwarder struct {
	frames []byte
	// done is an eventfd that counts the writes that have ended, and result has the error of the last.
	done   int
	result chan error
	busy   bool
	// last is when the running step's streams were last due, or 0.
	last time.Duration
}

func newForwarder() (forwarder, error) {
	fd, err := unix.Eventfd(0, unix.EFD_CLOEXEC)
	return forwarder{done: fd, result: make(chan error, 1)}, err
}

// wait returns once no write is under way.
func (f *forwarder) wait() error {
	if !f.busy {
		return nil
	}
	f.busy = false
	err := <-f.result
	_, _ = unix.Read(f.done, make([]byte, 8))
	return err
}

// forward sends what is due of a step's streams, which has run for so long.
func (o *observer) forward(step *record.Step, elapsed time.Duration, written bool) error {
	f := &o.forwarder
	if o.job.Version == record.V1 || f.busy && !written {
		return nil
	}
	if err := f.wait(); err != nil {
		return err
	}
	f.frames = f.frames[:0]
	due := elapsed >= f.last+forwardEvery
	if due {
		if f.last == 0 {
			f.frames = appendContent(f.frames, "", nil)
		}
		f.last = elapsed
	}
	// A fact's output stays here, to be compared with what it must be.
	o.frameStreams(func(*stream) bool { return due && step.Want == nil })
	if f.busy = len(f.frames) > 0; f.busy {
		go func() {
			_, err := o.link.Write(f.frames)
			_, _ = unix.Write(f.done, []byte{1, 7: 0})
			f.result <- err
		}()
	}
	return nil
}

// forwardRest sends all that a step's record will not hold.
func (o *observer) forwardRest() error {
	f := &o.forwarder
	if err := f.wait(); err != nil || o.job.Version == record.V1 {
		return err
	}
	f.frames, f.last = f.frames[:0], 0
	if o.frameStreams(func(s *stream) bool { return s.forwarded }); len(f.frames) == 0 {
		return nil
	}
	_, err := o.link.Write(f.frames)
	return err
}

// frameStreams takes what the streams hold, if that is too long for a record or due.
func (o *observer) frameStreams(due func(*stream) bool) {
	for i, s := range [...]*stream{&o.stdout, &o.stderr} {
		if len(s.data) > record.MaxInlineStream || len(s.data) > 0 && due(s) {
			o.forwarder.frames = appendContent(o.forwarder.frames, [...]string{record.Stdout, record.Stderr}[i], s.data)
			s.data, s.forwarded = s.data[:0], true
		}
	}
}
