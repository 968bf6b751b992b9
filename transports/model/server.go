package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"syscall"
	"time"
)

const connectTimeout = 5 * time.Second

// keptHeaders are all that is returned of a reply's headers: no cookie, account or organisation.
var keptHeaders = []string{"content-type", "request-id", "retry-after", "retry-after-ms", "x-request-id", "x-should-retry"}

// server is an HTTP endpoint with its key. It uses a bare transport, which follows no redirect and keeps no cookie.
type server struct {
	base      string
	protocol  string
	key       string
	transport *http.Transport
}

func (c *Client) useServer() error {
	d := &c.declared
	variable := d.keyVariable()
	key := strings.TrimSpace(os.Getenv(variable))
	if key == "" && (d.KeyEnv != "" || d.Protocol == anthropic && d.remote()) {
		return fmt.Errorf("%s is not set; export the key in it", variable)
	}
	if strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("%s holds a space or a character that no key has; copy the key again", variable)
	}
	c.secrets = newScrubber(key)
	if d.withholdsKey() {
		key = ""
	}
	c.server = &server{base: d.URL, protocol: d.Protocol, key: key, transport: newTransport(d.loopback())}
	c.attempt = func(ctx context.Context, body []byte) Reply {
		return c.server.exchange(ctx, http.MethodPost, d.chatPath(), body)
	}
	return nil
}

func newTransport(loopback bool) *http.Transport {
	dialer := &net.Dialer{Timeout: connectTimeout}
	transport := &http.Transport{
		DialContext:            dialer.DialContext,
		TLSHandshakeTimeout:    2 * connectTimeout,
		MaxResponseHeaderBytes: 64 << 10,
		// A POST on a connection that the server has just closed is lost, and servers wait two seconds or more.
		IdleConnTimeout:     time.Second,
		MaxIdleConnsPerHost: 128,
	}
	if loopback {
		dialer.Control = onlyLoopback
	} else {
		transport.Proxy = http.ProxyFromEnvironment
	}
	return transport
}

// onlyLoopback holds "localhost" to its word, whatever the resolver says.
func onlyLoopback(_, address string, _ syscall.RawConn) error {
	if host, _, err := net.SplitHostPort(address); err != nil || !isLoopback(host) {
		return fmt.Errorf("%s is not a loopback address", address)
	}
	return nil
}

// request adds the key. The target is appended to the base, so it cannot name another host.
func (s *server) request(ctx context.Context, method, target string, body []byte) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.base+target, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Close = true // only a program's calls come fast enough to gain from one connection
	request.Header.Set("User-Agent", "custody")
	if len(body) > 0 {
		request.Header.Set("Content-Type", "application/json")
	}
	if s.protocol == anthropic {
		request.Header.Set("Anthropic-Version", "2023-06-01")
	}
	switch {
	case s.key == "":
	case s.protocol == anthropic:
		request.Header.Set("X-Api-Key", s.key)
	default:
		request.Header.Set("Authorization", "Bearer "+s.key)
	}
	return request, nil
}

// roundTrip returns an open response, or else the Reply that says why there is none.
func (s *server) roundTrip(request *http.Request) (*http.Response, Reply) {
	var connected atomic.Bool
	trace := &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }}
	response, err := s.transport.RoundTrip(request.WithContext(httptrace.WithClientTrace(request.Context(), trace)))
	switch {
	case err == nil:
		return response, Reply{Status: response.StatusCode, Header: keepHeaders(response.Header)}
	case connected.Load():
		return nil, Reply{Problem: Cut, Detail: "the server sent no reply: " + cause(err)}
	}
	return nil, Reply{Problem: Unreachable, Detail: "cannot connect to the model's server: " + cause(err) + "; check that it runs and its URL"}
}

func (s *server) exchange(ctx context.Context, method, target string, body []byte) Reply {
	request, err := s.request(ctx, method, target, body)
	if err != nil {
		return Reply{Problem: Unreachable, Detail: cause(err)}
	}
	response, reply := s.roundTrip(request)
	if response == nil {
		return reply
	}
	defer response.Body.Close()
	reply.Body, err = io.ReadAll(io.LimitReader(response.Body, maxBodyBytes+1))
	switch {
	case len(reply.Body) > maxBodyBytes:
		reply.overflow()
	case err != nil:
		reply.Problem, reply.Detail = Cut, fmt.Sprintf("a reply of status %d ended early: %s", reply.Status, cause(err))
		reply.Status = 0
	case reply.Status/100 == 3:
		reply.Problem, reply.Detail = Redirect, "the server redirects, which is never followed; declare the final URL"
	}
	return reply
}

func (r *Reply) overflow() {
	r.Status, r.Body = 0, r.Body[:maxBodyBytes]
	r.Problem, r.Detail = TooLarge, fmt.Sprintf("the reply is over %d MiB", maxBodyBytes>>20)
}

func keepHeaders(header http.Header) map[string]string {
	var kept map[string]string
	for _, name := range keptHeaders {
		if value := header.Get(name); value != "" {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[name] = value
		}
	}
	return kept
}

// cause drops the addresses from a network error: it may be stored, and evidence names no endpoint.
func cause(err error) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return lookup.Err
	}
	if operation, ok := errors.AsType[*net.OpError](err); ok {
		return cause(operation.Err)
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return cause(wrapped.Err)
	}
	return err.Error()
}
