package model

import (
	"bufio"
	"compress/gzip"
	"context"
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

	"github.com/google/go-cmp/cmp"
)

const chatPath = "/v1/chat/completions"

// program is a subject whose only network is a Session.
type program struct {
	session   *Session
	transport *http.Transport
	served    sync.WaitGroup
}

func runOn(t *testing.T, session *Session) *program {
	t.Helper()
	p := &program{session: session}
	p.transport = &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		inside, outside := net.Pipe()
		p.served.Go(func() { session.Serve(t.Context(), outside) })
		return inside, nil
	}}
	return p
}

func record(t *testing.T, settings *Settings) *program {
	t.Helper()
	settings.Model = ""
	recorder, err := settings.Recorder(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return runOn(t, recorder.Session())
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
	calls, _ := p.session.Calls()
	return calls
}

func TestEveryKindOfReplyRoundTrips(t *testing.T) {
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
		case "redirect":
			http.Redirect(w, r, "/elsewhere", http.StatusTemporaryRedirect)
		}
	})
	tests := [][3]string{
		{"gzip", "200 plain \xff map[]", ""}, {"empty", "204  map[]", ""}, {"error", "500 oops", ""},
		{"cut", "200 data: 1\n\nda (cut)", Cut}, {"mute", "no reply", Cut}, {"redirect", "502", Redirect},
	}
	live := record(t, settings)
	var saw []string
	for _, test := range tests {
		saw = append(saw, live.post(chatPath, test[0]))
	}
	calls := live.calls()
	again := runOn(t, Replay(calls))
	for i, test := range tests {
		if replayed := again.post(chatPath, test[0]); !strings.HasPrefix(saw[i], test[1]) || replayed != saw[i] || calls[i].Problem != test[2] {
			t.Errorf("%s: saw %q, then %q; problem %q", test[0], saw[i], replayed, calls[i].Problem)
		}
	}
	if diff := cmp.Diff(calls, again.calls()); diff != "" || requests.Load() != int64(len(tests)) {
		t.Errorf("%d requests\n%s", requests.Load(), diff)
	}
}

func TestStreamPassesLive(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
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

func TestIdenticalRequestsKeepTheirOwnAnswers(t *testing.T) {
	var serial atomic.Int64
	settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintf(w, "%s gets %d", body, serial.Add(1))
	})
	ask := func(p *program, workers, stride int) []string {
		saw := make([]string, 40)
		var group sync.WaitGroup
		for worker := range workers {
			group.Go(func() {
				for i := worker; i < len(saw); i += workers {
					saw[i] = p.post(chatPath, fmt.Sprint(i*stride%5))
				}
			})
		}
		group.Wait()
		slices.Sort(saw)
		return saw
	}
	live := record(t, settings)
	want := ask(live, 8, 1)
	for _, workers := range []int{1, 8} {
		if diff := cmp.Diff(want, ask(runOn(t, Replay(live.calls())), workers, 3)); diff != "" {
			t.Errorf("%d workers: %s", workers, diff)
		}
	}
}

func TestMissShowsTheDifference(t *testing.T) {
	settings, _ := serve(t, answering(200, "fine"))
	live := record(t, settings)
	padding := strings.Repeat("x", 1000)
	live.post(chatPath, "something else")
	live.post(chatPath, padding+"the colour red"+padding)
	again := runOn(t, Replay(live.calls()))
	again.post(chatPath, "something else")
	for i, test := range [][3]string{
		{chatPath, padding + "the colour blue" + padding, "differs from call 2 at byte 1011: recorded `" + padding[:29] + "the colour red" + padding[:40] + "`, now `" + padding[:29] + "the colour blue"},
		{chatPath, "something else", "time 2 with this body, and is on record 1 time"},
		{"/v1/messages", "something else", "the nearest is call 1, POST " + chatPath},
	} {
		saw := again.post(test[0], test[1])
		call := again.calls()[i+1]
		if !strings.HasPrefix(saw, "412 ") || !strings.Contains(saw, "on record") || call.Problem != Miss || !strings.Contains(call.Detail, test[2]) {
			t.Errorf("saw %s\n%s", saw, call.Detail)
		}
	}
}

func TestAbusePlantedSecretsAreNotKept(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+testKey || r.URL.RawQuery != "beta=true" {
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
	again := runOn(t, Replay(live.calls()))
	if replayed := ask(again); replayed != saw || !strings.HasPrefix(saw, "401") {
		t.Errorf("saw %s, then %s", saw, replayed)
	}
	for _, call := range append(live.calls(), again.calls()...) {
		all := fmt.Sprintf("%s %s %s %v %s %s", saw, call.Path, call.Request, call.Header, call.Body, call.Detail)
		if !call.Masked || strings.Contains(all, "planted") || strings.Contains(all, testKey) {
			t.Errorf("masked %t: %s", call.Masked, all)
		}
	}
}

func TestAbuseKeySplitAcrossChunksIsRemoved(t *testing.T) {
	var got []byte
	err := eachPiece(iotest.OneByteReader(strings.NewReader("a "+testKey+"\n"+testKey)), func(piece []byte) {
		got = append(got, newScrubber(testKey).bytes(piece, new(bool))...)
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
	if err != nil || recorder.anthropic.server.key != "" {
		t.Errorf("Anthropic's key would go to another vendor's server (%v)", err)
	}
}

func TestSessionIsBounded(t *testing.T) {
	settings, requests := serve(t, answering(200, strings.Repeat("x", 1000)))
	live := record(t, settings)
	live.session.spent.Store(maxSessionBytes - 500)
	first, second := live.post(chatPath, ""), live.post(chatPath, "")
	calls := live.calls()
	if !strings.Contains(first, "(cut)") || !strings.HasPrefix(second, "413") || len(calls) != 1 || calls[0].Problem != TooLarge ||
		live.session.dropped.Load() != 1 || requests.Load() != 1 {
		t.Errorf("%s\n%s\n%+v", first, second, calls)
	}
}

func FuzzExplainMiss(f *testing.F) {
	f.Add([]byte("abab"), []byte("ab"))
	f.Add([]byte(""), []byte("\x1b[2J\xff"))
	f.Fuzz(func(t *testing.T, recorded, asked []byte) {
		if text := explainMiss(&Call{Request: asked}, []Call{{Request: recorded}}); strings.ContainsAny(text, "\x1b\n") {
			t.Errorf("%q", text)
		}
	})
}
