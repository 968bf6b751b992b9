package model

import (
	"bufio"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"
)

const chatPath = "/v1/chat/completions"

// program is a subject whose only network is a Session.
type program struct {
	session   *Session
	transport *http.Transport
	served    sync.WaitGroup
}

// listRecord has no earlier answers, and takes requests with the same bytes for equal.
type listRecord struct {
	mu    sync.Mutex
	calls []Call
}

func (*listRecord) Identify(call *Call) (string, func() bool) {
	return string(call.Request), func() bool { return false }
}

func (*listRecord) Explain(*Call) string { return "" }

func (r *listRecord) Add(call *Call) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, *call)
	return nil
}

func runOn(t *testing.T, recorder *Recorder) *program {
	t.Helper()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	p := &program{session: &Session{Record: new(listRecord), Recorder: recorder}}
	var dialling sync.Mutex
	p.transport = &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) {
		dialling.Lock()
		defer dialling.Unlock()
		inside, dialErr := net.Dial("tcp", listener.Addr().String())
		outside, err := listener.AcceptTCP()
		if err := errors.Join(dialErr, err); err != nil {
			return nil, err
		}
		serve := p.session.Accept(outside)
		p.served.Go(func() {
			defer outside.Close()
			serve(t.Context())
		})
		return inside, nil
	}}
	return p
}

func recorderOf(t *testing.T, settings *Settings) *Recorder {
	t.Helper()
	recorder, err := settings.Recorder(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return recorder
}

// record runs a program on a server of which only the URL is known.
func record(t *testing.T, settings *Settings) *program {
	t.Helper()
	settings.Model = ""
	return runOn(t, recorderOf(t, settings))
}

func (p *program) begin(method, target, body string, header ...string) (*http.Response, error) {
	request := httptest.NewRequest(method, "http://relay"+target, strings.NewReader(body))
	request.RequestURI = ""
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	return p.transport.RoundTrip(request)
}

// post returns all that the program saw of a call.
func (p *program) post(target, body string, header ...string) string {
	response, err := p.begin(http.MethodPost, target, body, header...)
	if err != nil {
		return "no reply"
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		text = append(text, " (cut)"...)
	}
	return fmt.Sprintf("%d %s %v", response.StatusCode, text, response.Header)
}

func (p *program) calls() []Call {
	p.served.Wait()
	calls := p.session.Record.(*listRecord).calls
	slices.SortFunc(calls, func(a, b Call) int { return int(a.Number - b.Number) })
	return calls
}

func TestEveryKindOfReplyIsKeptAsTheProgramGotIt(t *testing.T) {
	settings, requests := serve(t, func(w http.ResponseWriter, r *http.Request) {
		switch kind, _ := io.ReadAll(r.Body); string(kind) {
		case "gzip":
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, "plain \xff")
			packed.Close()
		case "empty":
			w.WriteHeader(http.StatusNoContent)
		case "error":
			answering(500, "oops")(w, r)
		case "cut":
			fmt.Fprint(w, "data: 1\n\nda")
			hangUp(w)
		case "mute":
			panic(http.ErrAbortHandler)
		case "hidden":
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, `{"error":{"code":429}}`)
		case "redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	})
	tests := [][3]string{
		{"gzip", "200 plain \xff map[]", ""}, {"empty", "204  map[]", ""}, {"error", "500 oops", ""},
		{"cut", "200 data: 1\n\nda (cut)", Cut}, {"mute", "no reply", Cut}, {"redirect", "502", Redirect},
		{"hidden", `429 {"error"`, ""},
	}
	live := record(t, settings)
	for i, test := range tests {
		saw := live.post(chatPath, test[0])
		if call := live.calls()[i]; !strings.HasPrefix(saw, test[1]) || !strings.Contains(saw, string(call.Body)) || call.Problem != test[2] {
			t.Errorf("%s: saw %q, kept %+v", test[0], saw, call)
		}
	}
	if requests.Load() != int64(len(tests))+1 { // and the list of models
		t.Errorf("%d requests", requests.Load())
	}
}

func TestStreamPassesLive(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if _, _ = io.Copy(io.Discard, r.Body); r.Method == http.MethodGet {
			return
		}
		fmt.Fprint(w, "data: first\n\n")
		http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	live := record(t, settings)
	response, err := live.begin(http.MethodPost, chatPath, "{}")
	if err != nil {
		t.Fatal(err)
	}
	if line, _ := bufio.NewReader(response.Body).ReadString('\n'); line != "data: first\n" {
		t.Errorf("the first event is %q", line)
	}
	response.Body.Close()
	if call := live.calls()[0]; call.Status != 200 || call.Problem != Cancelled || string(call.Body) != "data: first\n\n" {
		t.Errorf("%+v", call)
	}
}

// The model finishes the second of two equal requests first, and the program must not hear of that.
func TestEqualRequestsAreAnsweredInOrder(t *testing.T) {
	for _, reply := range []string{"{}", "data: {}\n\ndata: [DONE]\n\n"} {
		arrived, release := make(chan struct{}), make(chan struct{})
		var asked atomic.Bool
		settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodPost && !asked.Swap(true) {
				close(arrived)
				<-release
			}
			fmt.Fprint(w, reply)
		})
		live, ended := record(t, settings), make(chan string, 3)
		ask := func(name, body string) {
			live.post(chatPath, body)
			ended <- name
		}
		go ask("first", "same")
		<-arrived
		go ask("second", "same")
		for kept := live.session.Record.(*listRecord); !kept.has(1); {
			time.Sleep(time.Millisecond)
		}
		ask("unequal", "other")
		if got := <-ended; got != "unequal" {
			t.Errorf("the %s call ended while the first was under way", got)
		}
		close(release)
		<-ended
		<-ended
	}
}

func (r *listRecord) has(count int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.calls) >= count
}

func TestCallsAreNumberedAsTheirConnectionsWereOpened(t *testing.T) {
	settings, _ := serve(t, answering(200, ""))
	live := record(t, settings)
	var conns []net.Conn
	for range 5 {
		conn, err := live.transport.DialContext(t.Context(), "", "")
		if err != nil {
			t.Fatal(err)
		}
		conns = append(conns, conn)
	}
	conns[2].Close()
	for i, conn := range slices.Backward(conns) {
		fmt.Fprintf(conn, "POST %s HTTP/1.0\r\nContent-Length: 1\r\n\r\n%d", chatPath, i)
	}
	for _, conn := range conns {
		_, _ = io.Copy(io.Discard, conn)
		conn.Close()
	}
	var order []byte
	for _, call := range live.calls() {
		order = append(order, call.Request...)
	}
	if string(order) != "0134" {
		t.Errorf("the order is %s", order)
	}
}

func TestAbusePlantedSecretsAreNotKept(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+testKey || r.Method == http.MethodPost && r.URL.RawQuery != "beta=true" {
			t.Errorf("the server got %v and ?%s", r.Header, r.URL.RawQuery)
		}
		w.Header().Set("Set-Cookie", "planted")
		w.Header().Set("X-Request-Id", testKey)
		w.WriteHeader(http.StatusUnauthorized)
		fmt.Fprint(w, r.Header, r.URL, " sk-planted-by-a-gateway")
	})
	ask := func(p *program) string {
		return p.post(chatPath+"?key=planted&beta=true", "from an input: "+testKey, "Authorization", "Bearer planted", "Cookie", "planted", "X-Api-Key", "planted")
	}
	live := record(t, settings)
	saw := ask(live)
	if !strings.HasPrefix(saw, "401") {
		t.Errorf("saw %s", saw)
	}
	missing := runOn(t, nil)
	ask(missing)
	for _, call := range append(live.calls(), missing.calls()...) {
		all := fmt.Sprintf("%s %s %s %v %s %s", saw, call.Path, call.Request, call.Header, call.Body, call.Detail)
		if !call.Masked || strings.Contains(all, "planted") || strings.Contains(all, testKey) {
			t.Errorf("masked %t: %s", call.Masked, all)
		}
	}
}

func TestAbuseKeySplitAcrossChunksIsRemoved(t *testing.T) {
	var got []byte
	err := eachPiece(iotest.OneByteReader(strings.NewReader("a "+testKey+"\n"+testKey)), func(piece []byte) bool {
		got = append(got, newScrubber(testKey).bytes(piece, new(bool))...)
		return true
	})
	if err != nil || string(got) != "a "+mask+"\n"+mask {
		t.Errorf("%q, %v", got, err)
	}
}

func TestAbuseOnlyModelCallsArePassedOn(t *testing.T) {
	settings, requests := serve(t, answering(200, ""))
	live := record(t, settings)
	for _, call := range [][2]string{
		{"POST", "/v1/files"}, {"POST", "/api/pull"}, {"DELETE", "/v1/models/m"}, {"GET", "/v1/models/../files"},
		{"GET", "/v1/models/%2e%2e/files"}, {"POST", "/v1/messages%3f/../files"}, {"POST", "/v1/messages/batches"},
	} {
		response, err := live.begin(call[0], call[1], "")
		if err != nil {
			t.Fatal(err)
		}
		if response.Body.Close(); response.StatusCode != http.StatusForbidden || requests.Load() != 0 {
			t.Errorf("%s: status %d, %d requests", call, response.StatusCode, requests.Load())
		}
	}
}

func TestAbuseProgramCannotChooseTheHost(t *testing.T) {
	other, reached := serve(t, answering(200, "other"))
	settings, _ := serve(t, answering(200, "declared"))
	live := record(t, settings)
	request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, other.URL+chatPath, nil)
	response, err := live.transport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "declared" || reached.Load() != 0 {
		t.Errorf("%q; the other server got %d requests", body, reached.Load())
	}
}

func TestAbuseOtherVendorsKeyStaysHere(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", testKey)
	recorder, err := (&Settings{URL: "https://models.invalid", AllowRemote: true}).Recorder(t.Context())
	if err != nil || recorder.rest.anthropic.server.key != "" {
		t.Errorf("Anthropic's key would go to another vendor's server (%v)", err)
	}
}

func TestSessionIsBounded(t *testing.T) {
	settings, requests := serve(t, answering(200, strings.Repeat("x", 1000)))
	live := record(t, settings)
	live.session.held.Store(maxHeldBytes - 500)
	first, second := live.post(chatPath, ""), live.post(chatPath, strings.Repeat("x", 1000))
	calls := live.calls()
	if !strings.Contains(first, "(cut)") || !strings.HasPrefix(second, "413") || calls[0].Problem != TooLarge || calls[1].Problem != TooLarge || requests.Load() != 2 {
		t.Errorf("%s\n%s\n%+v", first, second, calls)
	}
	if held := live.session.held.Load(); held != maxHeldBytes-500 {
		t.Errorf("calls that have ended still hold %d bytes", held-maxHeldBytes+500)
	}
}
