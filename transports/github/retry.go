package github

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	maxRetries = 3
	// longestWait is how long a job may be held up at once. An hourly quota can take far longer to come back.
	longestWait = 5 * time.Minute
)

// limited reports whether the refusal is a rate limit's, primary or secondary.
func (r *refusal) limited() bool {
	says := r.header.Get("Retry-After") != "" || r.header.Get("X-Ratelimit-Remaining") == "0" || strings.Contains(strings.ToLower(r.message), "rate limit")
	return r.status == http.StatusTooManyRequests || r.status == http.StatusForbidden && says
}

// retryAfter says whether a failed request is sent again, and when, as GitHub's documentation asks.
func retryAfter(request Request, err error, attempt int) (wait time.Duration, again bool) {
	refused, isRefusal := errors.AsType[*refusal](err)
	if !isRefusal || attempt == maxRetries {
		return 0, false
	}
	if !refused.limited() {
		// A POST that met a server's error may have taken effect.
		return time.Second << attempt, refused.status >= http.StatusInternalServerError && request.Method != http.MethodPost
	}
	seconds, badSeconds := strconv.ParseInt(refused.header.Get("Retry-After"), 10, 32)
	reset, badReset := strconv.ParseInt(refused.header.Get("X-Ratelimit-Reset"), 10, 64)
	switch {
	case badSeconds == nil:
		wait = time.Duration(seconds) * time.Second
	case badReset == nil && refused.header.Get("X-Ratelimit-Remaining") == "0":
		wait = time.Until(time.Unix(reset+1, 0))
	default:
		wait = time.Minute << attempt
	}
	return wait, wait <= longestWait
}
