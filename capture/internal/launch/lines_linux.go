package launch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/relay"
)

// longLines makes the long lines of all units take turns, so that memory does not
// grow with the number of jobs. An observer waits between two steps, never during one.
var longLines = [...]struct {
	over   int
	places chan struct{}
}{{1 << 20, make(chan struct{}, 2)}, {5 << 20, make(chan struct{}, 1)}}

// lineReader splits an observer's output into lines.
type lineReader struct {
	input   *bufio.Reader
	maxLine int
	// hurry is closed when the unit can no longer afford to wait for a turn.
	hurry <-chan struct{}

	// long is mapped outside Go's heap, where it grows without a copy and is freed at once.
	long []byte
	// passed counts the entries of longLines that the present line has reached, and held the places that it got.
	passed int
	held   []chan struct{}
}

func newLineReader(input io.Reader, maxLine int, hurry <-chan struct{}) *lineReader {
	return &lineReader{input: bufio.NewReaderSize(input, relay.MaxFrameBytes), maxLine: maxLine, hurry: hurry}
}

// each gives take one line after another, to read or overwrite but not to keep.
// It drops a last line that the observer's death cut short.
func (r *lineReader) each(take func(line []byte) error) error {
	defer r.release()
	for {
		line, err := r.input.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			line, err = r.gather(line)
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read from the observer: %w", err)
		}
		// What follows the line in the buffer is the next one.
		if err := take(line[: len(line)-1 : len(line)]); err != nil {
			return err
		}
		r.release()
	}
}

// bytes gives take the next size bytes, in pieces and at least once.
func (r *lineReader) bytes(size int, take func([]byte) error) error {
	for {
		if _, err := r.input.Peek(min(size, 1)); err != nil {
			return nil // the observer has died, and how it did says why
		}
		piece, _ := r.input.Peek(min(size, r.input.Buffered()))
		if err := take(piece); err != nil {
			return err
		}
		_, _ = r.input.Discard(len(piece)) // they are buffered
		if size -= len(piece); size == 0 {
			return nil
		}
	}
}

// gather reads the rest of a line that the buffer cannot hold.
func (r *lineReader) gather(part []byte) ([]byte, error) {
	size := 0
	for err := bufio.ErrBufferFull; ; part, err = r.input.ReadSlice('\n') {
		if err := r.makeRoom(size + len(part)); err != nil {
			return nil, err
		}
		if size += copy(r.long[size:], part); !errors.Is(err, bufio.ErrBufferFull) {
			return r.long[:size], err
		}
	}
}

func (r *lineReader) makeRoom(size int) (err error) {
	if size > r.maxLine {
		return errors.New("a line is too long")
	}
	for ; r.passed < len(longLines) && size > longLines[r.passed].over; r.passed++ {
		select {
		case longLines[r.passed].places <- struct{}{}:
			r.held = append(r.held, longLines[r.passed].places)
		case <-r.hurry:
		}
	}
	room := r.long
	if room == nil {
		room, err = unix.Mmap(-1, 0, 2*size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANONYMOUS)
	} else if size > len(room) {
		room, err = unix.Mremap(room, 2*size, unix.MREMAP_MAYMOVE)
	}
	if err == nil {
		r.long = room
	}
	return err
}

// release frees the last long line, and what was decoded from a very long one, before it gives up its turn.
func (r *lineReader) release() {
	if r.long != nil {
		_ = unix.Munmap(r.long) // it fails only on what was not mapped
	}
	if r.passed == len(longLines) {
		runtime.GC()
	}
	for _, place := range r.held {
		<-place
	}
	r.long, r.passed, r.held = nil, 0, nil
}
