package model

import (
	"net/http"
	"sync/atomic"
	"testing"
	"time"
)

func TestWhatIsRepeated(t *testing.T) {
	const never, soon = -1, time.Second / 2
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, test := range []struct {
		status              int
		header, value, body string
		want                time.Duration
	}{
		{status: 408, want: soon}, {status: 409, want: soon}, {status: 500, want: soon}, {status: 529, want: soon},
		{status: 400, want: never}, {status: 0, want: never},
		{status: 400, header: "x-should-retry", value: "true", want: soon},
		{status: 200, header: "x-should-retry", value: "true", want: never},
		{status: 503, header: "x-should-retry", value: "false", want: never},
		{status: 429, header: "retry-after-ms", value: "12.5", want: 12500 * time.Microsecond},
		{status: 429, header: "retry-after", value: "Tue, 01 Jan 2030 00:00:07 GMT", want: 7 * time.Second},
		{status: 429, header: "retry-after", value: "NaN", want: soon},
		{status: 200, body: `{"error": {"code": 429}}`, want: soon},
		{status: 200, body: ` {"error": {"code": "502"}}`, want: soon},
		{status: 200, body: `{"type": "error", "error": {"type": "overloaded_error"}}`, want: soon},
		{status: 200, body: `{"choices": [{"error": {"code": 503}}]}`, want: soon},
		{status: 200, body: `{"error": {"code": 402}}`, want: never},
		{status: 200, body: `{"error": "no such model"}`, want: never},
		{status: 200, body: `{"error": null, "choices": [{"message": {"content": "{\"error\": {\"code\": 429}}"}}]}`, want: never},
	} {
		reply := Reply{Status: test.status, Header: map[string]string{test.header: test.value}, Body: []byte(test.body)}
		if wait, again := retryAfter(&reply, 0, now); again != (test.want != never) || again && wait != test.want {
			t.Errorf("%+v: %s, %t", test, wait, again)
		}
	}
}

func TestGatewaysHiddenRateLimitIsRepeated(t *testing.T) {
	var asked atomic.Bool
	settings, _ := serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Retry-After-Ms", "1")
		answering(200, map[bool]string{false: `{"error": {"code": 429}}`, true: "fine"}[asked.Swap(true)])(w, r)
	})
	if reply := mustOpen(t, settings).Send(t.Context(), nil); string(reply.Body) != "fine" || len(reply.Earlier) != 1 {
		t.Errorf("%+v", reply)
	}
}

func TestAStreamThatFailedIsNoAnswer(t *testing.T) {
	const begun = "data: {\"type\":\"response.created\",\"response\":{\"error\":null}}\n\n"
	for event, answered := range map[string]bool{
		`{"type":"response.completed","response":{"error":null}}`:                 true,
		`{"type":"response.output_text.delta","delta":"error"}`:                   true,
		`{"type":"response.failed","response":{"error":{"code":"server_error"}}}`: false,
		`{"type":"error","code":"rate_limit_exceeded","message":"slow down"}`:     false,
		`{"type":"error","error":{"type":"overloaded_error"}}`:                    false,
	} {
		reply := Reply{Status: 200, Body: []byte(begun + "data: " + event + "\n\n")}
		if reply.Answered() != answered {
			t.Errorf("%s: answered is %t", event, !answered)
		}
	}
}
