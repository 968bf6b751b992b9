package relay

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Link is one end of the relay. Each connection has one frame of data under way
// in each direction, so a slow reader holds up only its own connection.
type Link struct {
	sending sync.Mutex
	out     io.Writer

	mutex   sync.Mutex
	streams map[uint64]*stream
	open    sync.WaitGroup
}

type stream struct {
	id       uint64
	socket   *os.File
	incoming chan Frame // data and end
	receipts chan Frame // taken and refused
	dropped  chan struct{}
}

// NewLink returns a link that sends its frames to out.
func NewLink(out io.Writer) *Link { return &Link{out: out, streams: map[uint64]*stream{}} }

// Write sends whole lines without mixing them with frames.
func (l *Link) Write(lines []byte) (int, error) {
	l.sending.Lock()
	defer l.sending.Unlock()
	return l.out.Write(lines)
}

// Send sends a frame. A failure means that the other end is gone, which its reader reports.
func (l *Link) Send(f Frame) { _, _ = l.Write(f.Line()) }

// Attach takes over a non-blocking socket as this end of a connection. The
// observer's end announces it. sent is called when the socket has no more to
// say, and closed when both directions are done.
func (l *Link) Attach(id uint64, socket *os.File, announce bool, sent, closed func()) {
	s := &stream{id, socket, make(chan Frame, 2), make(chan Frame, 1), make(chan struct{})}
	l.mutex.Lock()
	l.streams[id] = s
	l.mutex.Unlock()
	if announce {
		l.Send(Frame{Kind: Open, ID: id})
	}
	l.open.Go(func() {
		var delivering sync.WaitGroup
		delivering.Go(func() { l.deliver(s) })
		l.forward(s)
		sent()
		delivering.Wait()
		_ = socket.Close()
		l.mutex.Lock()
		delete(l.streams, id)
		l.mutex.Unlock()
		closed()
	})
}

func (l *Link) forward(s *stream) {
	buffer := make([]byte, chunkBytes)
	for {
		n, err := s.socket.Read(buffer)
		if err != nil {
			l.Send(Frame{Kind: end, ID: s.id})
			return
		}
		l.Send(Frame{data, s.id, buffer[:n]})
		select {
		case receipt := <-s.receipts:
			if receipt.Kind == refused {
				s.shutdown(unix.SHUT_RD)
				return
			}
		case <-s.dropped:
			return
		}
	}
}

func (l *Link) deliver(s *stream) {
	for {
		select {
		case f := <-s.incoming:
			if f.Kind == end {
				s.shutdown(unix.SHUT_WR)
				return
			}
			if _, err := s.socket.Write(f.Data); err != nil {
				l.Send(Frame{Kind: refused, ID: s.id})
				return
			}
			l.Send(Frame{Kind: taken, ID: s.id})
		case <-s.dropped:
			return
		}
	}
}

func (s *stream) shutdown(direction int) {
	if raw, err := s.socket.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), direction) })
	}
}

// Receive hands a frame to its connection, if that is still open. It never blocks.
func (l *Link) Receive(f Frame) error {
	l.mutex.Lock()
	s := l.streams[f.ID]
	l.mutex.Unlock()
	if s == nil {
		return nil
	}
	queue := s.incoming
	if f.Kind == taken || f.Kind == refused {
		queue = s.receipts
	}
	select {
	case queue <- f:
		return nil
	default:
		return errors.New("a relay frame came out of turn")
	}
}

// Drop closes all connections and waits until they are gone. Nothing may be attached meanwhile.
func (l *Link) Drop() {
	l.mutex.Lock()
	for _, s := range l.streams {
		close(s.dropped)
		_ = s.socket.Close()
	}
	l.mutex.Unlock()
	l.open.Wait()
}
