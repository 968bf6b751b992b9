package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"
)

// An SDK hangs up on the last event of a stream, a moment before the server ends it. That stream is whole.
const hangUpGrace = 250 * time.Millisecond

// modelCalls are all that a program may do with the operator's key: no files, accounts or administration.
var modelCalls = regexp.MustCompile(`^(POST /v1/(chat/completions|completions|embeddings|responses|moderations|rerank|messages|messages/count_tokens)` +
	`|GET /v1/models(/[A-Za-z0-9][A-Za-z0-9._:@+-]*)*)(\?.*)?$`)

// forwardedHeaders are all of a program's headers that reach the server.
var forwardedHeaders = []string{"Accept", "Content-Type", "Anthropic-Version", "Anthropic-Beta", "OpenAI-Beta"}

// Recorder passes other programs' calls to the operator's endpoint and adds the key, which they never see.
type Recorder struct {
	client *Client
	// anthropic serves the calls of Anthropic's SDKs. It differs from client in its key at most.
	anthropic *Client
}

// Recorder connects to the server that the flags name. It discovers nothing: a program names its own model.
func (s *Settings) Recorder(ctx context.Context) (*Recorder, error) {
	open := func(s *Settings) (*Client, error) {
		if s.Model == "" && s.URL != "" {
			return ready(s.nameless())
		}
		return s.Open(ctx)
	}
	client, err := open(s)
	if err != nil {
		return nil, err
	}
	if client.server == nil {
		return nil, fmt.Errorf("a program's calls need a server, and %s has the protocol %s: pass --model-url", client.choice.Name, client.choice.Protocol)
	}
	recorder := &Recorder{client, client}
	// A local server may speak both protocols. A remote one is never sent the other vendor's key.
	if s.URL != "" && s.Protocol == "" && client.declared.loopback() {
		other := *s
		other.Protocol = anthropic
		second, err := open(&other)
		if err != nil {
			return nil, err
		}
		if second.server.key != "" {
			client.secrets = newScrubber(client.server.key, second.server.key)
			second.secrets, recorder.anthropic = client.secrets, second
		}
	}
	return recorder, nil
}

// Choice describes the endpoint. Its names say nothing: each request names a model.
func (r *Recorder) Choice() Choice { return r.client.choice }

// Session begins the record of one case.
func (r *Recorder) Session() *Session {
	s := &Session{}
	s.answer = func(w http.ResponseWriter, request *http.Request, call *Call) {
		client := r.client
		if request.Header.Get("Anthropic-Version") != "" {
			client = r.anthropic
		}
		if modelCalls.MatchString(call.Method + " " + call.Path) {
			s.relay(client, w, request, call)
		} else {
			call.Reply = refuse(http.StatusForbidden, Forbidden, "only model calls are passed on: completions, responses, messages, embeddings and the list of models")
			write(w, call.Reply)
		}
		call.Request = client.secrets.bytes(call.Request, &call.Masked)
		call.Path = client.secrets.text(call.Path, &call.Masked)
	}
	return s
}

// relay passes one call through. It never repeats a call: the program's SDK does that.
func (s *Session) relay(client *Client, w http.ResponseWriter, asked *http.Request, call *Call) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(asked.Context(), func() { time.AfterFunc(hangUpGrace, cancel) })()

	call.Reply = client.try(ctx, func(ctx context.Context) Reply { return s.stream(ctx, client, w, asked.Header, call) })
	client.learn(&call.Reply)
	// The key is the operator's, so its refusal says nothing about the program. A 403 or 404 may be about the model that the program chose.
	if call.Status == http.StatusUnauthorized && call.Problem == "" {
		client.advise(&call.Reply)
		call.Problem, call.Detail = GivenUp, "status 401; "+call.Detail
	}
	if call.Status == 0 && !call.broken() {
		call.Reply = refuse(http.StatusBadGateway, call.Problem, call.Detail)
		write(w, call.Reply)
	}
}

func (s *Session) stream(ctx context.Context, client *Client, w http.ResponseWriter, header http.Header, call *Call) Reply {
	server, secrets := client.server, client.secrets
	request, err := server.request(ctx, call.Method, strings.TrimPrefix(call.Path, "/v1"), call.Request)
	if err != nil {
		return Reply{Problem: Unreachable, Detail: cause(err)}
	}
	for _, name := range forwardedHeaders {
		if values := header.Values(name); len(values) > 0 {
			request.Header[http.CanonicalHeaderKey(name)] = values
		}
	}
	response, reply := server.roundTrip(request)
	if response == nil {
		return reply
	}
	defer response.Body.Close()
	if reply.Status < 200 || reply.Status/100 == 3 || reply.Status > 599 {
		return Reply{Problem: Redirect, Detail: fmt.Sprintf("the server sent status %d, which is never followed; declare the final URL", reply.Status)}
	}
	secrets.reply(&reply)
	write(w, reply)

	err = eachPiece(metered{response.Body, &s.spent}, func(piece []byte) {
		piece = secrets.body(piece, reply.Status, &reply.Masked)
		reply.Body = append(reply.Body, piece...)
		flush(w, piece)
	})
	switch {
	case errors.Is(err, errSpent):
		reply.Problem, reply.Detail = TooLarge, err.Error()
	case err != nil:
		reply.Problem, reply.Detail = Cut, "the reply ended early: "+cause(err)
	}
	return reply
}

// eachPiece hands over what has arrived up to its last white space, and the
// rest at the end. A key has no white space, so none is split between pieces;
// an event ends with a new line, so none is held back.
func eachPiece(body io.Reader, use func([]byte)) error {
	var held []byte
	chunk := make([]byte, 32<<10)
	for {
		n, err := body.Read(chunk)
		if end := bytes.LastIndexAny(chunk[:n], " \t\r\n") + 1; end > 0 {
			use(append(held, chunk[:end]...))
			held = append(held[:0], chunk[end:n]...)
		} else {
			held = append(held, chunk[:n]...)
		}
		if err != nil {
			use(held)
			if errors.Is(err, io.EOF) {
				return nil
			}
			return err
		}
	}
}
