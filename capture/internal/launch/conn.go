package launch

import (
	"errors"
	"net"
	"time"
)

// Conn is one end of a connection within this process. Unlike net.Pipe's, it can be closed in one direction.
type Conn struct {
	// The embedded pipe is the one that is read.
	net.Conn
	out net.Conn
}

func newConns() (a, b *Conn) {
	aIn, bOut := net.Pipe()
	bIn, aOut := net.Pipe()
	return &Conn{aIn, aOut}, &Conn{bIn, bOut}
}

func (c *Conn) Write(p []byte) (int, error) { return c.out.Write(p) }

// CloseRead fails the other end's writes.
func (c *Conn) CloseRead() error { return c.Conn.Close() }

// CloseWrite ends the other end's reads.
func (c *Conn) CloseWrite() error { return c.out.Close() }

// Close closes both directions.
func (c *Conn) Close() error { return errors.Join(c.CloseRead(), c.CloseWrite()) }

// SetWriteDeadline implements net.Conn.
func (c *Conn) SetWriteDeadline(t time.Time) error { return c.out.SetWriteDeadline(t) }

// SetDeadline implements net.Conn.
func (c *Conn) SetDeadline(t time.Time) error {
	return errors.Join(c.SetReadDeadline(t), c.SetWriteDeadline(t))
}
