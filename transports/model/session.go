package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxCallBytes bounds a call's request and reply together, and maxHeldBytes all of a case's that are under way.
	MaxCallBytes = 128 << 20
	maxHeldBytes = 512 << 20
)

// keptQuery is all of a query that is sent on, stored and matched. Anything else might be a key.
var keptQuery = []string{"after", "after_id", "api-version", "before_id", "beta", "limit"}

// Record keeps a case's calls, and may have earlier answers for them. Its methods are called concurrently.
type Record interface {
	// Identify returns what the call has in common with equal ones, and how to look for its answer.
	// It may take secrets out of the request. Calls are looked for one at a time, in their order.
	Identify(call *Call) (kind string, look func() (found bool))
	// Explain says why a call has no answer.
	Explain(call *Call) string
	// Add keeps a call. After an error, the Session passes nothing more on.
	Add(call *Call) error
}

// Session answers the calls of one case: from its Record, or else through its Recorder.
// Nothing of a request's headers is kept, and they are no part of its identity.
type Session struct {
	Record Record
	// Recorder is nil in a replay, where a call that is not on record is a Miss.
	Recorder *Recorder

	findingKeys sync.Once
	usualKeys   scrubber

	queue queue
	held  atomic.Int64
	// full is why the Record takes no more. The first call after that is added all the same, to say so.
	full atomic.Pointer[error]
	said atomic.Bool
}

// Conn is a program's connection.
type Conn interface {
	net.Conn
	CloseWrite() error
}

// Accept takes the program's next connection, and returns at once. Serve
// answers one call on it, and returns when either side has closed it or ctx ends.
func (s *Session) Accept(conn Conn) (serve func(ctx context.Context)) {
	place := s.queue.join()
	return func(ctx context.Context) {
		defer place.leave()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		serveOnce(conn, func(w http.ResponseWriter, r *http.Request) { s.answer(place, w, r) })
		// The program hangs up when it has read the reply, which an equal call may be waiting for.
		_ = errors.Join(conn.CloseWrite(), conn.SetReadDeadline(time.Now().Add(hangUpGrace)))
		_, _ = io.Copy(io.Discard, conn)
	}
}

// exchange is a call that is under way.
type exchange struct {
	Call
	asking
	session *Session
	asked   *http.Request
	// body is the request's, as the program sent it.
	body []byte
	held int64

	w http.ResponseWriter
	// begun says that the reply's header has gone to the program, and sent how much of its body.
	begun bool
	sent  int
}

func (s *Session) answer(place *place, w http.ResponseWriter, r *http.Request) {
	x := &exchange{Call: Call{Method: r.Method, Path: keptPath(r.URL)}, session: s, asked: r, w: w}
	defer func() { s.held.Add(-x.held) }()
	refusal := x.receive()
	if full := s.full.Load(); full != nil {
		refusal = *full
	}
	if refusal != nil {
		x.Reply = refuse(http.StatusRequestEntityTooLarge, TooLarge, refusal.Error())
		place.admit("", func(number int64) { x.Number = number })
		if !s.said.Swap(true) {
			s.add(&x.Call)
		}
		x.send(len(x.Body))
		return
	}
	x.asking = readAsking(x.body)
	x.Request, x.Model = x.body, x.model()
	x.obtain(place)
	// The program sees the end of a reply only once it is kept, so a kill loses no answer that it had.
	kept := x.Call
	s.add(&kept)
	place.awaitEqual(r.Context())
	x.send(len(x.Body))
	if x.broken() {
		panic(http.ErrAbortHandler) // the program must not take a part for the whole
	}
}

// obtain finds the reply.
func (x *exchange) obtain(place *place) {
	s, found := x.session, false
	s.secrets().request(&x.Call)
	kind, look := s.Record.Identify(&x.Call)
	var refusal Reply
	if s.Recorder != nil {
		refusal = s.Recorder.vet(x)
	}
	place.admit(kind, func(number int64) {
		x.Number = number
		found = refusal.Status == 0 && look()
	})
	masked := x.Masked
	switch {
	case found:
	case s.Recorder == nil:
		x.Reply = Refusal(Miss, s.Record.Explain(&x.Call))
	case refusal.Status != 0:
		x.Reply = refusal
	default:
		s.Recorder.relay(x)
	}
	x.Masked = x.Masked || masked
}

// secrets knows the keys that a request may quote from the program's inputs. A replay needs none, but its operator may have some.
func (s *Session) secrets() scrubber {
	if s.Recorder != nil {
		return s.Recorder.secrets
	}
	s.findingKeys.Do(func() {
		s.usualKeys = newScrubber(strings.TrimSpace(os.Getenv("OPENAI_API_KEY")), strings.TrimSpace(os.Getenv("ANTHROPIC_API_KEY")))
	})
	return s.usualKeys
}

func (s *Session) add(call *Call) {
	if err := s.Record.Add(call); err != nil {
		s.full.CompareAndSwap(nil, &err)
	}
}

var errTooLarge = fmt.Errorf("a model call may take %d MiB, and those that a case makes at once %d MiB", MaxCallBytes>>20, maxHeldBytes>>20)

// receive reads the request's body.
func (x *exchange) receive() error {
	const trusted = 4 << 20 // of a Content-Length
	body := bytes.NewBuffer(make([]byte, 0, min(max(x.asked.ContentLength, 0), trusted)+bytes.MinRead))
	_, err := body.ReadFrom(metered{x.asked.Body, x})
	if err != nil && !errors.Is(err, errTooLarge) {
		panic(http.ErrAbortHandler) // the program left before it had asked
	}
	x.body = body.Bytes()
	return err
}

func keptPath(target *url.URL) string {
	query := target.Query()
	maps.DeleteFunc(query, func(name string, _ []string) bool { return !slices.Contains(keptQuery, name) })
	return (&url.URL{Path: target.Path, RawQuery: query.Encode()}).RequestURI()
}

// metered charges what is read to a call and to its session.
type metered struct {
	io.Reader
	to *exchange
}

func (m metered) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.to.held += int64(n)
	if m.to.session.held.Add(int64(n)) > maxHeldBytes || m.to.held > MaxCallBytes {
		return 0, errTooLarge
	}
	return n, err
}

// inOnePiece reports whether the reply is a document, which a program can do nothing with until it has all.
func (x *exchange) inOnePiece() bool {
	return !x.streams() && strings.Contains(x.Header["content-type"], "application/json")
}

// send passes the reply on, up to a place in its body. A status of 0 is no reply at all.
// It ignores errors: a program that has left shows in its request's context.
func (x *exchange) send(end int) {
	if x.Status == 0 {
		return
	}
	if header := x.w.Header(); !x.begun {
		header["Date"], header["Content-Type"] = nil, nil // a replay must not differ by the clock or a guess
		for _, name := range keptHeaders {
			if value, ok := x.Header[name]; ok {
				header.Set(name, value)
			}
		}
		if x.inOnePiece() && (!x.broken() || x.Status == http.StatusRequestEntityTooLarge) {
			header.Set("Content-Length", strconv.Itoa(len(x.Body)))
		}
		x.w.WriteHeader(x.Status)
	}
	_, _ = x.w.Write(x.Body[x.sent:end])
	_ = http.NewResponseController(x.w).Flush()
	x.begun, x.sent = true, end
}
