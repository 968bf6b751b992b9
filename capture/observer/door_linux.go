package observer

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/custody/custody/capture/internal/relay"
	"github.com/custody/custody/oracle/record"
)

// drainFor is how long the host may take to read what a dead step had still sent.
const drainFor = 5 * time.Second

// doorPort is the same on every run, since programs print their model's address. The kernel hands out only higher ones.
const doorPort = 21842

// door is the listener of one relayed step. Package net would make the observer link dynamically.
type door struct {
	*observer
	address  string
	listener *os.File
	slots    chan struct{}
	givenUp  chan struct{}

	accepting sync.WaitGroup
	sending   sync.WaitGroup // connections that have more to send
}

// openDoor takes any port only where its own is in use, which needs a network that is shared.
func (o *observer) openDoor(seen *record.Observation) (*door, error) {
	d, err := o.openDoorAt(doorPort)
	if errors.Is(err, unix.EADDRINUSE) {
		addNote(seen, fmt.Sprintf("port %d was in use, so the model had another address than usual", doorPort))
		return o.openDoorAt(0)
	}
	return d, err
}

func (o *observer) openDoorAt(port int) (*door, error) {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("open the relay: %w", err)
	}
	// Accepted sockets inherit TCP_NODELAY, without which small events of a stream would wait.
	err = errors.Join(unix.SetsockoptInt(fd, unix.IPPROTO_TCP, unix.TCP_NODELAY, 1),
		unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), // the last step's connections still linger
		unix.Bind(fd, &unix.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: port}), unix.Listen(fd, unix.SOMAXCONN))
	name, nameErr := unix.Getsockname(fd)
	bound, ok := name.(*unix.SockaddrInet4)
	if err != nil || !ok {
		unix.Close(fd)
		return nil, fmt.Errorf("open the relay: %w", errors.Join(err, nameErr))
	}
	d := &door{
		observer: o, address: fmt.Sprint("127.0.0.1:", bound.Port), listener: os.NewFile(uintptr(fd), "relay"),
		slots: make(chan struct{}, relay.MaxConnections), givenUp: make(chan struct{}),
	}
	raw, err := d.listener.SyscallConn()
	if err != nil {
		return nil, err
	}
	d.accepting.Go(func() {
		_ = raw.Read(func(uintptr) bool { return !d.acceptWaiting(fd) })
		d.acceptWaiting(fd) // the step may have connected just before it ended
	})
	return d, nil
}

// acceptWaiting relays the connections that are waiting, and reports whether to go on.
func (d *door) acceptWaiting(listener int) bool {
	release := func() { <-d.slots }
	for {
		select {
		case d.slots <- struct{}{}:
		case <-d.givenUp:
			return false
		}
		fd, _, err := unix.Accept4(listener, unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC)
		if err != nil {
			release()
			if errors.Is(err, unix.ECONNABORTED) {
				continue
			}
			return true
		}
		d.connections++
		d.sending.Add(1)
		d.link.Attach(d.connections, relay.File{File: os.NewFile(uintptr(fd), "relayed")}, true, d.sending.Done, release)
	}
}

// close delivers what the step had sent, then waits until the host has done with it.
func (d *door) close() error {
	timer := time.AfterFunc(drainFor, func() { close(d.givenUp) })
	defer timer.Stop()
	_ = d.listener.SetReadDeadline(time.Now())
	d.accepting.Wait()
	_ = d.listener.Close()

	drained := make(chan struct{})
	go func() {
		d.sending.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-d.givenUp:
	case <-d.stop.raised:
	}
	d.link.Drop()
	return d.ask(relay.StepEnd)
}
