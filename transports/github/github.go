// Package github publishes to a repository through GitHub's REST API, and
// reads its webhooks. It sends what it is given, so callers mask secrets first.
//
// The token goes only to the address that the operator names: no redirect is
// followed, and no address is taken from an answer or a payload.
package github

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

const (
	apiVersion     = "2022-11-28"
	requestTimeout = time.Minute
	maxAnswerBytes = 64 << 20
)

// Client reaches one server.
type Client struct {
	base, token string
	http        http.Client
	// after is time.After.
	after func(time.Duration) <-chan time.Time
}

// NewClient contacts nothing. The address must be https, unless it is this machine's.
func NewClient(address, token string) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.User != nil || base.RawQuery != "" || base.Fragment != "" {
		return nil, errors.New("the API's address must be a URL with no credentials and no query")
	}
	ip, _ := netip.ParseAddr(base.Hostname()) // a name is no loopback address
	if local := ip.IsLoopback() || base.Hostname() == "localhost"; base.Scheme != "https" && (base.Scheme != "http" || !local) {
		return nil, fmt.Errorf("%s would carry the token in the clear; use https", address)
	}
	if token = strings.TrimSpace(token); token == "" {
		return nil, errors.New("there is no token; set GITHUB_TOKEN, or pass --dry-run")
	}
	return &Client{base: strings.TrimSuffix(address, "/"), token: token, after: time.After, http: http.Client{
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// Request is one call of the API.
type Request struct {
	Method string            `json:"method"`
	Path   string            `json:"path"`
	Body   map[string]string `json:"body,omitzero"`
}

// refusal is an answer that is no success.
type refusal struct {
	status  int
	message string
	header  http.Header
}

func (r *refusal) Error() string {
	hint := map[int]string{
		http.StatusUnauthorized: "; check GITHUB_TOKEN",
		http.StatusForbidden:    "; the token needs pull-requests: write to comment, and security-events: write to upload",
		http.StatusNotFound:     "; check the repository's name, and that the token may read it",
	}[r.status]
	if r.limited() {
		hint = "; its rate limit is spent, so publish again later"
	}
	return fmt.Sprintf("the server answered %d, %.300q%s", r.status, r.message, hint)
}

func (c *Client) do(ctx context.Context, r Request, answer any) error {
	for attempt := 0; ; attempt++ {
		err := c.exchange(ctx, r, answer)
		if err == nil {
			return nil
		}
		wait, again := retryAfter(r, err, attempt)
		if !again {
			return fmt.Errorf("%s %s: %w", r.Method, r.Path, err)
		}
		select {
		case <-c.after(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Client) exchange(ctx context.Context, r Request, answer any) error {
	var body bytes.Buffer
	header := http.Header{
		"Accept": {"application/vnd.github+json"}, "Authorization": {"Bearer " + c.token},
		"User-Agent": {"custody"}, "X-Github-Api-Version": {apiVersion},
	}
	if r.Body != nil {
		header.Set("Content-Type", "application/json")
		if err := json.MarshalWrite(&body, r.Body, json.Deterministic(true)); err != nil {
			return err
		}
	}
	request, err := http.NewRequestWithContext(ctx, r.Method, c.base+r.Path, &body)
	if err != nil {
		return err
	}
	request.Header = header
	response, err := c.http.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	content := io.LimitReader(response.Body, maxAnswerBytes)
	if response.StatusCode/100 == 2 {
		if err := json.UnmarshalRead(content, answer); err != nil {
			return fmt.Errorf("the answer is not GitHub's; check --api-url: %w", err)
		}
		return nil
	}
	var said struct {
		Message string `json:"message"`
	}
	_ = json.UnmarshalRead(content, &said) // a proxy's page has none
	return &refusal{response.StatusCode, cmp.Or(strings.ReplaceAll(said.Message, c.token, "[token]"), http.StatusText(response.StatusCode)), response.Header}
}
