package model

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/custody/custody/transports/lazy"
)

// An SDK hangs up on the last event of a stream, a moment before the server ends it. That stream is whole.
const hangUpGrace = 250 * time.Millisecond

// modelCalls are all that a program may do with the operator's key: no files, accounts or administration.
var modelCalls = lazy.Regexp(`^(POST /v1/(chat/completions|completions|embeddings|responses(/compact|/input_tokens)?|moderations|rerank|messages(/count_tokens)?)` +
	`|GET /v1/models(/[A-Za-z0-9][A-Za-z0-9._:@+-]*)*)(\?.*)?$`)

// forwardedHeaders are all of a program's headers that reach the server.
var forwardedHeaders = []string{"Accept", "Content-Type", "Anthropic-Version", "Anthropic-Beta", "OpenAI-Beta"}

// vet returns the refusal of a call that must get no answer, not even an earlier one.
func (r *Recorder) vet(x *exchange) Reply {
	if !modelCalls().MatchString(x.Method + " " + x.Path) {
		return refuse(http.StatusForbidden, Forbidden, "only model calls are passed on: completions, responses, messages, embeddings and the list of models")
	}
	if x.Method == http.MethodGet {
		return Reply{}
	}
	served, err := r.serving(x.Model)
	if err != nil {
		return Refusal(Undeclared, err.Error())
	}
	if err := served.check(x.asked.Context()); err != nil {
		return Refusal(OtherModel, err.Error())
	}
	return Reply{}
}

// relay passes one call through. It never repeats a call: the program's SDK does that.
func (r *Recorder) relay(x *exchange) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	defer context.AfterFunc(x.asked.Context(), func() { time.AfterFunc(hangUpGrace, cancel) })()

	if x.Method == http.MethodGet {
		if r.rest == nil {
			x.Reply = r.listDeclared(x.Path)
		} else {
			x.forward(ctx, r.rest, x.body)
		}
		return
	}
	served, _ := r.serving(x.Model) // it was vetted
	most := x.mostTokens(x.body)
	if err := r.Meter.Begin(most); err != nil {
		x.Reply = Refusal(OverBudget, err.Error())
		return
	}
	body := x.body
	if served.rename != "" {
		body = renamed(body, served.rename)
	}
	x.Source = served.source(ctx)
	x.forward(ctx, served.route, body)
	r.Meter.End(most, 0, r.Meter.cost(x.body, &x.Reply))
	if err := served.checkReply(&x.Reply); err != nil {
		x.Problem, x.Detail = OtherModel, err.Error()
	}
}

func (x *exchange) forward(ctx context.Context, to *route, body []byte) {
	client := to.client
	if x.asked.Header.Get("Anthropic-Version") != "" {
		client = to.anthropic
	}
	x.Reply = client.try(ctx, func(ctx context.Context) Reply { return x.stream(ctx, client, body) })
	client.learn(&x.Reply)
	// The key is the operator's, so its refusal says nothing about the program. A 403 or 404 may be about the model that the program chose.
	if x.Status == http.StatusUnauthorized && x.Problem == "" {
		client.advise(&x.Reply)
		x.Problem, x.Detail = GivenUp, "status 401; "+x.Detail
	}
	if x.Status == 0 && !x.broken() {
		x.Reply = refuse(http.StatusBadGateway, x.Problem, x.Detail)
	}
}

// stream sends on all of the reply as it comes, but for its end.
func (x *exchange) stream(ctx context.Context, client *Client, body []byte) Reply {
	server, secrets := client.server, client.secrets
	request, err := server.request(ctx, x.Method, strings.TrimPrefix(x.Path, "/v1"), body)
	if err != nil {
		return Reply{Problem: Unreachable, Detail: cause(err)}
	}
	request.Close = x.asked.Close
	for _, name := range forwardedHeaders {
		if values := x.asked.Header.Values(name); len(values) > 0 {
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
	x.Reply = reply
	live := !x.inOnePiece()
	if live {
		x.send(0)
	}
	err = eachPiece(metered{response.Body, x}, func(piece []byte) (more bool) {
		x.Body = append(x.Body, secrets.body(piece, x.Status, &x.Masked)...)
		more = !endsStream(x.Body)
		if live && more {
			x.send(len(x.Body))
		}
		return more
	})
	switch {
	case errors.Is(err, errTooLarge):
		x.Problem, x.Detail = TooLarge, err.Error()
	case err != nil:
		x.Problem, x.Detail = Cut, "the reply ended early: "+cause(err)
	case !live && x.Status == http.StatusOK && passing(hiddenStatus(x.Body)):
		// No SDK looks for it there, and each would fail on the missing answer.
		x.Status, x.Detail = hiddenStatus(x.Body), "the server sent this error with status 200"
	}
	return x.Reply
}

// endsStream knows the event after which OpenAI's SDKs read no more.
func endsStream(body []byte) bool {
	return bytes.HasSuffix(body, []byte("\ndata: [DONE]\n\n")) || bytes.HasSuffix(body, []byte("\ndata: [DONE]\r\n\r\n"))
}

// eachPiece hands over what has arrived up to its last white space, and the
// rest at the end. A key has no white space, so none is split between pieces;
// an event ends with a new line, so none is held back.
func eachPiece(body io.Reader, use func([]byte) (more bool)) error {
	var held []byte
	chunk := make([]byte, 8<<10)
	for {
		n, err := body.Read(chunk)
		if end := bytes.LastIndexAny(chunk[:n], " \t\r\n") + 1; end > 0 {
			if !use(append(held, chunk[:end]...)) {
				return nil
			}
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
