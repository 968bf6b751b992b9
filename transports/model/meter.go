package model

import (
	"cmp"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/custody/custody/transports/lazy"
)

// Budget bounds the calls of one run. Zero is no limit.
type Budget struct {
	MaxCalls  int64
	MaxTokens int64
	MaxTime   time.Duration
}

// Meter holds the calls of one run to a Budget. A nil one allows all. It is safe for concurrent use.
type Meter struct {
	budget Budget

	ended         *sync.Cond
	calls, tokens int64
	// promised is the most that the calls under way can still cost.
	promised int64
	deadline time.Time
}

// NewMeter returns a Meter on which nothing is spent.
func NewMeter(budget Budget) *Meter {
	return &Meter{budget: budget, ended: sync.NewCond(new(sync.Mutex))}
}

// MostTokens is what a request can cost at worst.
func MostTokens(request []byte) int64 { return readAsking(request).mostTokens(request) }

// Begin takes a call that costs most tokens at worst, or says which budget is spent. It waits while those
// under way might use the tokens up, so however many are made at once, only the last can pass the budget.
func (m *Meter) Begin(most int64) error {
	if m == nil {
		return nil
	}
	m.ended.L.Lock()
	defer m.ended.L.Unlock()
	limit := m.budget
	if m.deadline.IsZero() {
		m.deadline = time.Now().Add(limit.MaxTime)
	}
	for m.tokens < limit.MaxTokens && m.tokens+m.promised >= limit.MaxTokens {
		m.ended.Wait()
	}
	switch {
	case limit.MaxCalls > 0 && m.calls >= limit.MaxCalls:
		return fmt.Errorf("the budget of %d calls (--max-calls) is spent", limit.MaxCalls)
	case limit.MaxTokens > 0 && m.tokens >= limit.MaxTokens:
		return fmt.Errorf("the budget of %d tokens (--max-tokens) is spent", limit.MaxTokens)
	case limit.MaxTime > 0 && time.Now().After(m.deadline):
		return fmt.Errorf("the budget of %s (--max-time) is spent", limit.MaxTime)
	}
	m.calls++
	m.promised += most
	return nil
}

// Deadline is when the time is spent, which counts from the first call. Ask once Begin has returned.
func (m *Meter) Deadline() time.Time { return m.deadline }

// End settles a call that Begin took, and the times that it was repeated.
func (m *Meter) End(most, repeats, tokens int64) {
	if m == nil {
		return
	}
	m.ended.L.Lock()
	defer m.ended.L.Unlock()
	m.promised -= most
	m.calls += repeats
	m.tokens += tokens
	m.ended.Broadcast()
}

// written finds the model's own text in a reply, without the wrapping that a stream repeats for each token.
var written = lazy.Regexp(`"(?:content|text|delta|arguments|partial_json|reasoning|reasoning_content|thinking)": ?"((?:[^"\\]|\\.)*)"`)

// cost is the server's count of a call's tokens, or one for every three bytes where it gave none.
func (m *Meter) cost(request []byte, reply *Reply) int64 {
	if m == nil || m.budget.MaxTokens == 0 || reply.Status != http.StatusOK && !reply.broken() {
		return 0
	}
	input, output := Tokens(reply.Body)
	if output == nil {
		output = new(int64)
		for _, match := range written().FindAllSubmatch(reply.Body, -1) {
			*output += int64(len(match[1])+2) / 3
		}
	}
	const absurd = 1 << 40
	sane := func(count int64) int64 { return min(max(count, 0), absurd) }
	return sane(*cmp.Or(input, new(int64(len(request))/3))) + sane(*output)
}
