package model

import (
	"net/http"
	"strconv"
	"time"
)

// retryAfter says how long to wait before repeating a call. The rules are those of OpenAI's and Anthropic's SDKs.
func retryAfter(reply *Reply, repeats int, now time.Time) (wait time.Duration, again bool) {
	status := reply.Status
	if status == http.StatusOK {
		status = hiddenStatus(reply.Body)
	}
	switch asked := reply.Header["x-should-retry"]; {
	case status < 400, asked == "false", asked != "true" && !passing(status):
		return 0, false
	}
	if wait, ok := parseWait(reply.Header["retry-after-ms"], time.Millisecond); ok {
		return wait, true
	}
	if wait, ok := parseWait(reply.Header["retry-after"], time.Second); ok {
		return wait, true
	}
	if date, err := http.ParseTime(reply.Header["retry-after"]); err == nil {
		return max(date.Sub(now), 0), true
	}
	return time.Second / 2 << repeats, true
}

// passing reports whether a failure with this status may be over a moment later.
func passing(status int) bool {
	return status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests || status >= 500
}

func parseWait(text string, unit time.Duration) (time.Duration, bool) {
	count, err := strconv.ParseFloat(text, 64)
	return time.Duration(min(count, 1e9) * float64(unit)), err == nil && count >= 0
}
