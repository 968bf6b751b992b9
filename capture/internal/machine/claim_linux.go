package machine

import (
	"errors"
	"fmt"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"
)

// Claim holds things that no other custody on the machine may use meanwhile.
//
// Each is a name among the abstract sockets, on which nothing listens. Unlike a
// lock file it binds all users alike, and the kernel frees it when its holder dies.
type Claim struct{ sockets []int }

// Take adds count of the items to the claim and returns them. If fewer are free it takes none, and returns nil.
func Take[T any](claim *Claim, items []T, count int, name func(T) string) ([]T, error) {
	var own Claim
	var taken []T
	for _, item := range items {
		err := own.hold(name(item))
		if errors.Is(err, unix.EADDRINUSE) {
			continue
		}
		if err != nil {
			own.Release()
			return nil, fmt.Errorf("claim %s: %w", name(item), err)
		}
		if taken = append(taken, item); len(taken) == count {
			claim.sockets = append(claim.sockets, own.sockets...)
			return taken, nil
		}
	}
	own.Release()
	return nil, nil
}

func (c *Claim) hold(name string) error {
	socket, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	if err := unix.Bind(socket, &unix.SockaddrUnix{Name: "@custody-" + digest.FromString(name).Encoded()}); err != nil {
		_ = unix.Close(socket)
		return err
	}
	c.sockets = append(c.sockets, socket)
	return nil
}

// Release frees all that is held.
func (c *Claim) Release() {
	for _, socket := range c.sockets {
		_ = unix.Close(socket)
	}
	c.sockets = nil
}
