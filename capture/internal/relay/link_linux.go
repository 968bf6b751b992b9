package relay

import (
	"errors"
	"io"
	"os"
	"sync"

	"golang.org/x/sys/unix"
)

// Link is one end of the relay. Each connection has a window of data under way
// in each direction, so a slow reader holds up only its own connection.
type Link struct {
	sending sync.Mutex
	out     io.Writer
	line    []byte // of the frame being sent

	mutex   sync.Mutex
	streams map[uint64]*stream
	open    sync.WaitGroup
}

// Socket is this end of a connection. Closing it ends a Read or Write that is waiting.
type Socket interface {
	io.ReadWriteCloser
	CloseRead() error
	CloseWrite() error
}

// File is a non-blocking socket. Package net would make the observer link dynamically.
type File struct{ *os.File }

// CloseRead implements Socket.
func (f File) CloseRead() error { return f.shutdown(unix.SHUT_RD) }

// CloseWrite implements Socket.
func (f File) CloseWrite() error { return f.shutdown(unix.SHUT_WR) }

func (f File) shutdown(direction int) error {
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	return raw.Control(func(fd uintptr) { _ = unix.Shutdown(int(fd), direction) }) // the other side may have left
}

type stream struct {
	id       uint64
	socket   Socket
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
func (l *Link) Send(f Frame) {
	l.sending.Lock()
	defer l.sending.Unlock()
	l.line = f.appendLine(l.line[:0])
	_, _ = l.out.Write(l.line)
}

// Attach takes over a socket as this end of a connection. The
// observer's end announces it. sent is called when all that the socket had to
// say is delivered, and closed when both directions are done.
func (l *Link) Attach(id uint64, socket Socket, announce bool, sent, closed func()) {
	s := &stream{id, socket, make(chan Frame, window+1), make(chan Frame, 3), make(chan struct{})}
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

var buffers = sync.Pool{New: func() any { return new([chunkBytes]byte) }}

func (l *Link) forward(s *stream) {
	buffer := buffers.Get().(*[chunkBytes]byte)
	defer buffers.Put(buffer)
	for room := window; ; room-- {
		for ; room == 0 || len(s.receipts) > 0; room += window / 2 {
			if !s.awaitRoom() {
				_ = s.socket.CloseRead()
				return
			}
		}
		n, err := s.socket.Read(buffer[:])
		if err != nil {
			break
		}
		l.Send(Frame{data, s.id, buffer[:n]})
	}
	l.Send(Frame{Kind: end, ID: s.id})
	for more := true; more; {
		more = s.awaitRoom()
	}
}

// awaitRoom reports false once the other end takes no more.
func (s *stream) awaitRoom() bool {
	select {
	case receipt := <-s.receipts:
		return receipt.Kind == taken
	case <-s.dropped:
		return false
	}
}

func (l *Link) deliver(s *stream) {
	for delivered := 1; ; delivered++ {
		select {
		case f := <-s.incoming:
			if f.Kind == end {
				_ = s.socket.CloseWrite()
				l.Send(Frame{Kind: refused, ID: s.id})
				return
			}
			if _, err := s.socket.Write(f.Data); err != nil {
				l.Send(Frame{Kind: refused, ID: s.id})
				return
			}
			if delivered%(window/2) == 0 {
				l.Send(Frame{Kind: taken, ID: s.id})
			}
		case <-s.dropped:
			return
		}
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
