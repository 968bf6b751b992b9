package github

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const token = "token-of-the-test"

func serve(t *testing.T, handler http.HandlerFunc) *Client {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	client, err := NewClient(server.URL, token)
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}

func publication() *Publication {
	return &Publication{Target: Target{Repository: "acme/shop", Pull: 7}, Commit: "abc", Comment: "<!-- mark -->\nnews"}
}

func TestOnlyTheTokensOwnCommentIsReplaced(t *testing.T) {
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		const theirs = `{"id":9,"body":"<!-- mark -->","user":{"login":"other","type":"Bot"}}`
		switch r.Method + " " + r.URL.Path + r.URL.Query().Get("page") {
		case "GET /user":
			fmt.Fprint(w, `{"login":"own"}`)
		case "GET /repos/acme/shop/pulls/7":
			fmt.Fprint(w, `{"head":{"sha":"abc"}}`)
		case "GET /repos/acme/shop/issues/7/comments1":
			fmt.Fprint(w, "[", strings.Repeat(theirs+",", commentsPerPage-1), theirs, "]")
		case "GET /repos/acme/shop/issues/7/comments2":
			fmt.Fprint(w, `[{"id":5,"body":"<!-- mark -->\nold","user":{"login":"own"}},{"id":6,"body":"thanks","user":{"login":"own"}},`, theirs, "]")
		case "PATCH /repos/acme/shop/issues/comments/5":
			fmt.Fprint(w, `{"html_url":"five"}`)
		default:
			http.NotFound(w, r)
		}
	})
	if receipt, err := client.Publish(t.Context(), publication()); err != nil || receipt.CommentURL != "five" {
		t.Errorf("got %+v, %v", receipt, err)
	}
}

func TestARateLimitIsWaitedOutAndNoCommentIsPostedTwice(t *testing.T) {
	later := func(wait time.Duration) string { return fmt.Sprint(time.Now().Add(wait).Unix()) }
	for _, test := range []struct {
		method        string
		status        int
		header        map[string]string
		message, want string
	}{
		{"POST", 429, map[string]string{"Retry-After": "120"}, "", "[2m0s 2m0s 2m0s]"},
		{"POST", 403, nil, "You have exceeded a secondary rate limit", "[1m0s 2m0s 4m0s]"},
		{"GET", 403, map[string]string{"X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": later(3 * time.Minute)}, "", "[3m0s 3m0s 3m0s]"},
		{"GET", 403, map[string]string{"X-Ratelimit-Remaining": "0", "X-Ratelimit-Reset": later(time.Hour)}, "", "[]"},
		{"GET", 403, map[string]string{"X-Ratelimit-Remaining": "9"}, "Resource not accessible", "[]"},
		{"GET", 502, nil, "", "[0s 0s 0s]"},
		{"POST", 502, nil, "", "[]"},
	} {
		var waits []time.Duration
		var asked atomic.Int32
		client := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			if asked.Add(1) <= maxRetries {
				for name, value := range test.header {
					w.Header().Set(name, value)
				}
				w.WriteHeader(test.status)
			}
			fmt.Fprintf(w, `{"message":%q}`, test.message)
		})
		client.after = func(wait time.Duration) <-chan time.Time {
			waits = append(waits, wait.Round(time.Minute))
			return time.After(0)
		}
		err := client.do(t.Context(), Request{Method: test.method, Path: "/x"}, &struct{}{})
		if got := fmt.Sprint(waits); got != test.want || (err == nil) != (waits != nil) {
			t.Errorf("%+v: waited %s, and got %v", test, got, err)
		}
	}
}

func TestTheTokenGoesNowhereElse(t *testing.T) {
	var followed atomic.Bool
	other := serve(t, func(http.ResponseWriter, *http.Request) { followed.Store(true) })
	client := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", other.base)
		w.WriteHeader(http.StatusTemporaryRedirect)
		fmt.Fprintf(w, `{"message":%q}`, r.Header.Get("Authorization"))
	})
	_, err := client.Publish(t.Context(), publication())
	if wantError(t, err, `307, "Bearer [token]"`); followed.Load() {
		t.Error("a redirect was followed")
	}
	_, err = NewClient("http://code.invalid", token)
	wantError(t, err, "in the clear")
}

func TestATargetCannotNameAnotherPath(t *testing.T) {
	for _, target := range []Target{
		{Repository: "acme/..", Pull: 1}, {Repository: "acme/shop/issues", Pull: 1}, {Repository: "acme/shop?x", Pull: 1},
		{Repository: "acme/shop"}, {Repository: "acme/shop", Pull: 1, Branch: "main"}, {Repository: "acme/shop", Branch: "../../x"},
	} {
		if target.Check() == nil {
			t.Errorf("%+v passed", target)
		}
	}
}

func TestSignatures(t *testing.T) {
	// The example in GitHub's guide to validating deliveries.
	const secret, payload = "It's a Secret to Everybody", "Hello, World!"
	const signature = "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
	_, err := ReadEvent(strings.NewReader(payload), signature, secret)
	wantError(t, err, "not an event in JSON")
	for _, c := range [][3]string{
		{payload + "\n", signature, secret}, {payload, signature[:70], secret}, {payload, "", secret}, {payload, signature[7:], secret}, {payload, signature, "another"},
	} {
		_, err := ReadEvent(strings.NewReader(c[0]), c[1], c[2])
		wantError(t, err, "signature is not valid")
	}
}

const push = `{"repository":{"full_name":"acme/shop"},"ref":"refs/heads/release/1","after":"abc"}`

func TestAPushNamesItsBranch(t *testing.T) {
	if event, err := parseEvent([]byte(push)); err != nil || event.Ref() != "refs/heads/release/1" || event.Commit != "abc" {
		t.Errorf("got %+v, %v", event, err)
	}
	_, err := parseEvent([]byte(strings.Replace(push, "heads", "tags", 1)))
	wantError(t, err, "neither")
}

func FuzzParseEvent(f *testing.F) {
	f.Add(push)
	f.Fuzz(func(t *testing.T, payload string) {
		if event, err := parseEvent([]byte(payload)); err == nil && (strings.Count(event.path(""), "/") != 3 || strings.Contains(event.Ref(), "/..")) {
			t.Errorf("accepted %+v", event)
		}
	})
}
