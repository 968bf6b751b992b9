package model

import (
	"io"
	"log"
	"net"
	"net/http"
)

// serveOnce speaks HTTP for one request, and leaves the connection open.
func serveOnce(conn net.Conn, handle http.HandlerFunc) {
	server := &http.Server{Handler: handle, MaxHeaderBytes: 16 << 10, ErrorLog: silent} //nolint:gosec // the case's own deadline bounds a slow client
	server.SetKeepAlivesEnabled(false)
	listener := &singleListener{Conn: conn, done: make(chan struct{})}
	server.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateClosed {
			close(listener.done)
		}
	}
	_ = server.Serve(listener) // always net.ErrClosed
}

var silent = log.New(io.Discard, "", 0)

// singleListener hands out itself as one connection, and fails once that has been served.
type singleListener struct {
	net.Conn
	taken bool
	done  chan struct{}
}

func (l *singleListener) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.LocalAddr() }
