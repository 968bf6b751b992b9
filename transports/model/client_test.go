package model

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestSendPassesBytesAndAddsTheKey(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "openai-key\n")
	t.Setenv("ANTHROPIC_API_KEY", "anthropic-key")
	for protocol, want := range map[string]string{
		openAI:    "/v1/chat/completions|Bearer openai-key|||any\xff",
		anthropic: "/v1/messages||anthropic-key|2023-06-01|any\xff",
	} {
		settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			got := strings.Join([]string{r.URL.Path, r.Header.Get("Authorization"), r.Header.Get("X-Api-Key"), r.Header.Get("Anthropic-Version"), string(body)}, "|")
			if got != want {
				t.Errorf("the server got %q, want %q", got, want)
			}
			w.Header().Set("Set-Cookie", "session=1")
			w.Header().Set("Content-Type", "text/x")
			w.Header().Set("Content-Encoding", "gzip")
			packed := gzip.NewWriter(w)
			fmt.Fprint(packed, "raw\xfe")
			packed.Close()
		})
		settings.Protocol = protocol
		reply := mustOpen(t, settings).Send(t.Context(), []byte("any\xff"))
		if diff := cmp.Diff(Reply{Status: 200, Header: map[string]string{"content-type": "text/x"}, Body: []byte("raw\xfe")}, reply); diff != "" {
			t.Error(diff)
		}
	}
}

func TestFailuresAreReplies(t *testing.T) {
	for name, test := range map[string]struct {
		handler       http.HandlerFunc
		status        int
		problem, body string
	}{
		"empty": {answering(204, ""), 204, "", ""},
		"error": {answering(418, "oops"), 418, "", "oops"},
		"cut":   {func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "{"); hangUp(w) }, 0, Cut, "{"},
		"mute":  {func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }, 0, Cut, ""},
		"endless": {func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write(bytes.Repeat([]byte("x"), 1<<16))
			}
		}, 0, TooLarge, strings.Repeat("x", maxBodyBytes)},
	} {
		settings, requests := serve(t, test.handler)
		reply := mustOpen(t, settings).Send(t.Context(), nil)
		if reply.Status != test.status || reply.Problem != test.problem || string(reply.Body) != test.body || requests.Load() != 1 {
			t.Errorf("%s: status %d, problem %q, %d bytes, %d requests", name, reply.Status, reply.Problem, len(reply.Body), requests.Load())
		}
	}
}

func TestAbuseRedirectIsNotFollowed(t *testing.T) {
	other, reached := serve(t, answering(200, "{}"))
	settings, _ := serve(t, http.RedirectHandler(other.URL, http.StatusTemporaryRedirect).ServeHTTP)
	if reply := mustOpen(t, settings).Send(t.Context(), []byte("code")); reply.Problem != Redirect || reached.Load() != 0 {
		t.Errorf("%+v; the other server got %d requests", reply, reached.Load())
	}
}

func TestAbuseLoopbackNeverLeaves(t *testing.T) {
	// Go's own exemption misses this spelling.
	client := mustOpen(t, &Settings{Model: "m", URL: "http://LOCALHOST:1", MinMemoryMiB: new(int64(0))})
	if client.server.transport.Proxy != nil {
		t.Error("a loopback server may be reached through a proxy")
	}
	wantError(t, onlyLoopback("tcp", "192.0.2.1:80", nil), "not a loopback address")
}

func TestAKeyTravelsInTheClearOnlyIfNamed(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	for _, test := range []struct{ url, keyEnv, want string }{
		{"http://models.invalid/v1", "", ""},
		{"HTTP://models.invalid/v1", "", ""},
		{"http://models.invalid/v1", "OPENAI_API_KEY", testKey},
		{"https://models.invalid/v1", "", testKey},
		{"http://127.0.0.1:1/v1", "", testKey},
	} {
		c := &Client{declared: Declaration{Protocol: openAI, URL: test.url, KeyEnv: test.keyEnv}}
		if err := c.useServer(); err != nil || c.server.key != test.want {
			t.Fatalf("%+v would send %q (%v)", test, c.server.key, err)
		}
		if advice := c.keyAdvice(); strings.Contains(advice, "key_env") != (test.want == "") {
			t.Errorf("%+v is advised: %s", test, advice)
		}
	}
}

func TestAbuseEchoedKeyIsRemoved(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", testKey)
	for _, status := range []int{200, 401} {
		settings, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("X-Request-Id", testKey)
			w.WriteHeader(status)
			fmt.Fprint(w, testKey, " ", url.QueryEscape(testKey), " ", strings.NewReplacer("/", `\/`, "+", `\u002B`).Replace(testKey), " sk-proj-****************wxyz")
		})
		reply := mustOpen(t, settings).Send(t.Context(), nil)
		if all := fmt.Sprintf("%s %v", reply.Body, reply.Header); !reply.Masked || strings.Contains(all, "0123456789") || strings.Contains(all, "wxyz") != (status == 200) {
			t.Errorf("status %d: masked %t: %s", status, reply.Masked, all)
		}
	}
}

func TestPlaceholderKeyDamagesNoAnswer(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "EMPTY")
	settings, _ := serve(t, answering(200, "EMPTY = []"))
	if reply := mustOpen(t, settings).Send(t.Context(), nil); string(reply.Body) != "EMPTY = []" || reply.Masked {
		t.Errorf("%+v", reply)
	}
}

func TestShortWaitsAreHonouredAndKept(t *testing.T) {
	for _, test := range []struct{ busy, status, earlier int }{{1, 200, 1}, {99, 429, maxAttempts - 1}} {
		var seen atomic.Int64
		settings, _ := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if seen.Add(1) <= int64(test.busy) {
				w.Header().Set("Retry-After", "0.05")
				w.WriteHeader(http.StatusTooManyRequests)
			}
		})
		start := time.Now()
		reply := mustOpen(t, settings).Send(t.Context(), nil)
		if reply.Status != test.status || len(reply.Earlier) != test.earlier || reply.Earlier[0].Status != 429 || time.Since(start) < 50*time.Millisecond {
			t.Errorf("%+v after %s", reply, time.Since(start))
		}
	}
}

func TestLongWaitFailsAndKeepsFailing(t *testing.T) {
	for _, wait := range []string{"259200", "1e30", time.Now().AddDate(0, 0, 3).UTC().Format(http.TimeFormat)} {
		settings, requests := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", wait)
			w.WriteHeader(http.StatusTooManyRequests)
		})
		client := mustOpen(t, settings)
		first, second := client.Send(t.Context(), nil), client.Send(t.Context(), nil)
		if first.Status != 429 || first.Problem != LongWait || second.Problem != GivenUp || requests.Load() != 1 {
			t.Errorf("%s: %+v, then %+v", wait, first, second)
		}
	}
}

func TestDeadServerKeepsFailingFast(t *testing.T) {
	server := httptest.NewServer(nil)
	client := mustOpen(t, &Settings{Model: "m", URL: server.URL, MinMemoryMiB: new(int64(0))})
	server.Close()
	first, second := client.Send(t.Context(), nil), client.Send(t.Context(), nil)
	if first.Problem != Unreachable || second.Problem != GivenUp || strings.Contains(second.Detail, "127.0.0.1") {
		t.Errorf("%+v, then %+v", first, second)
	}
}

func TestStalledServerIsGivenUp(t *testing.T) {
	settings, _ := serve(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	settings.Timeout = "20ms"
	client := mustOpen(t, settings)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	got := []string{client.Send(cancelled, nil).Problem}
	for range 3 {
		got = append(got, client.Send(t.Context(), nil).Problem)
	}
	if diff := cmp.Diff([]string{Cancelled, Timeout, Timeout, GivenUp}, got); diff != "" {
		t.Error(diff)
	}
}

func TestCannedAnswers(t *testing.T) {
	path := saved(t, "answers.json", "\uFEFF"+`[{"match": "a\nb", "reply": {"x": 1}}, {"match": "b", "reply": "free \"text\""}]`)
	client := mustOpen(t, &Settings{Answers: path})
	if choice := client.Choice(); choice.Protocol != "canned" || choice.Remote || !weightsGrammar().MatchString(choice.Weights) {
		t.Errorf("%+v", choice)
	}
	for prompt, want := range map[string]string{"a\nb": `200 {"x": 1}`, "b": `200 free "text"`, "c": "404 no canned answer matches this prompt"} {
		if reply := client.Send(t.Context(), []byte(prompt)); fmt.Sprintf("%d %s", reply.Status, reply.Body) != want {
			t.Errorf("%q: %d %s", prompt, reply.Status, reply.Body)
		}
	}
	for content, want := range map[string]string{`[{"match": "a"}]`: "answer 1 has no reply", `[{"when": ""}]`: "when", `{}`: "write ["} {
		_, err := (&Settings{Answers: saved(t, "answers.json", content)}).Open(t.Context())
		wantError(t, err, want)
	}
}

func TestARefusedDeclarationIsGivenUp(t *testing.T) {
	t.Setenv("CUSTODY_TEST_KEY", testKey)
	const newer = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."
	for _, test := range []struct {
		statuses []int
		body     string
		want     string // in the advice, or empty if the model is kept
	}{
		{[]int{401}, "", "CUSTODY_TEST_KEY"},
		{[]int{200, 401}, "", "CUSTODY_TEST_KEY"},
		{[]int{403}, "", "CUSTODY_TEST_KEY"},
		{[]int{200, 403}, "", ""},
		{[]int{404}, "", "the model's name"},
		{[]int{400}, newer, "openai-reasoning"},
		{[]int{400}, "the prompt is too long", ""},
	} {
		var status atomic.Int64
		settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) { answering(int(status.Load()), test.body)(w, r) })
		settings.Config, settings.URL = saved(t, "c.toml", fmt.Sprintf("[[model]]\nname = 'm'\nkey_env = 'CUSTODY_TEST_KEY'\nurl = %q", settings.URL)), ""
		client := mustOpen(t, settings)
		var last Reply
		for _, next := range test.statuses {
			status.Store(int64(next))
			last = client.Send(t.Context(), nil)
		}
		next := client.Send(t.Context(), nil)
		if (next.Problem == GivenUp) != (test.want != "") || !strings.Contains(last.Detail, test.want) || !strings.Contains(next.Detail, test.want) {
			t.Errorf("%v: %+v, then %+v", test.statuses, last, next)
		}
	}
}
