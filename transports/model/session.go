package model

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/go-json-experiment/json"
)

const (
	maxSessionCalls = 10_000
	maxSessionBytes = 32 << 20 // requests and replies together
)

// Problems that only a Session's calls have.
const (
	Forbidden = "forbidden" // not a model call, so it was not sent
	Miss      = "miss"      // not on record; Detail shows the difference
)

// keptQuery is all of a query that is sent on, stored and matched. Anything else might be a key.
var keptQuery = []string{"after", "after_id", "api-version", "before_id", "beta", "limit"}

// Call is one request of another program, with the reply exactly as that
// program got it. So, unlike in Send, a stream that was cut keeps its status,
// and a refusal by the Session itself has a status and a body.
type Call struct {
	Method string
	Path   string
	// Digest is of the request's body as it was sent; Request is that body less any key.
	Digest  string
	Request []byte
	Reply
}

// Session answers the calls of one case, from a server or from a record.
// Nothing of a request's headers is kept, and they are no part of its identity.
type Session struct {
	answer func(w http.ResponseWriter, r *http.Request, call *Call)
	// admit runs under the lock, so it sees calls in the order in which they are listed.
	admit func(call *Call)

	spent   atomic.Int64
	dropped atomic.Int64
	mu      sync.Mutex
	calls   []*Call
}

// Calls returns the calls in order of arrival, and how many more were refused
// unrecorded because the case had passed 10,000 calls or 32 MiB. Call it once
// every Serve has returned.
func (s *Session) Calls() (calls []Call, dropped int64) {
	for _, call := range s.calls {
		calls = append(calls, *call)
	}
	return calls, s.dropped.Load()
}

// Serve speaks HTTP on conn until either side closes it or ctx ends.
func (s *Session) Serve(ctx context.Context, conn net.Conn) {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	listener := &singleListener{conn: conn, done: make(chan struct{})}
	server := &http.Server{ //nolint:gosec // the case's own deadline bounds a slow client
		Handler:        s,
		MaxHeaderBytes: 16 << 10,
		ErrorLog:       log.New(io.Discard, "", 0),
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateClosed {
				close(listener.done)
			}
		},
	}
	_ = server.Serve(listener) // always net.ErrClosed
}

// singleListener hands out one connection, and fails once that has been served.
type singleListener struct {
	conn  net.Conn
	taken bool
	done  chan struct{}
}

func (l *singleListener) Accept() (net.Conn, error) {
	if !l.taken {
		l.taken = true
		return l.conn, nil
	}
	<-l.done
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error   { return nil }
func (l *singleListener) Addr() net.Addr { return l.conn.LocalAddr() }

// ServeHTTP answers one call.
func (s *Session) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	call, err := s.receive(r)
	if errors.Is(err, errSpent) {
		s.dropped.Add(1)
		write(w, refuse(http.StatusRequestEntityTooLarge, TooLarge, err.Error()))
		return
	}
	if err != nil {
		panic(http.ErrAbortHandler) // the program left before it had asked
	}
	s.answer(w, r, call)
	if call.broken() {
		panic(http.ErrAbortHandler) // the program must not take a part for the whole
	}
}

func (c *Call) broken() bool {
	return slices.Contains([]string{Cut, Timeout, Cancelled, TooLarge}, c.Problem)
}

var errSpent = fmt.Errorf("one case may make %d model calls, of %d MiB in all; split it", maxSessionCalls, maxSessionBytes>>20)

func (s *Session) receive(r *http.Request) (*Call, error) {
	path := keptPath(r.URL)
	if s.spent.Add(int64(len(r.Method)+len(path))) > maxSessionBytes {
		return nil, errSpent
	}
	body, err := io.ReadAll(metered{r.Body, &s.spent})
	if err != nil {
		return nil, err
	}
	call := &Call{Method: r.Method, Path: path, Digest: fmt.Sprintf("sha256:%x", sha256.Sum256(body)), Request: body}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.calls) == maxSessionCalls {
		return nil, errSpent
	}
	s.calls = append(s.calls, call)
	if s.admit != nil {
		s.admit(call)
	}
	return call, nil
}

func keptPath(target *url.URL) string {
	query := target.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return !slices.Contains(keptQuery, name) })
	return (&url.URL{Path: target.Path, RawQuery: query.Encode()}).RequestURI()
}

// metered charges what is read to a session, so that parallel calls share one bound.
type metered struct {
	io.Reader
	spent *atomic.Int64
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if m.spent.Add(int64(n)) > maxSessionBytes {
		return 0, errSpent
	}
	return n, err
}

// refuse words an error so that both vendors' SDKs show its message and do not retry.
func refuse(status int, problem, detail string) Reply {
	body, _ := json.Marshal(map[string]any{ // strings of valid UTF-8 always encode
		"type":  "error",
		"error": map[string]string{"type": "custody_" + problem, "message": "custody: " + detail},
	}, json.Deterministic(true))
	header := map[string]string{"content-type": "application/json", "x-should-retry": "false"}
	return Reply{Status: status, Header: header, Body: body, Problem: problem, Detail: detail}
}

// write sends a reply, or the beginning of one. A status of 0 is no reply at all.
func write(w http.ResponseWriter, reply Reply) {
	if reply.Status == 0 {
		return
	}
	w.Header()["Date"], w.Header()["Content-Type"] = nil, nil // a replay must not differ by the clock or a guess
	for _, name := range keptHeaders {
		if value, ok := reply.Header[name]; ok {
			w.Header().Set(name, value)
		}
	}
	w.WriteHeader(reply.Status)
	flush(w, reply.Body)
}

// flush ignores errors: a program that has left shows in its request's context.
func flush(w http.ResponseWriter, data []byte) {
	_, _ = w.Write(data)
	_ = http.NewResponseController(w).Flush()
}
