package model

import (
	"bytes"
	"cmp"

	"github.com/go-json-experiment/json"
)

// usage has the names of OpenAI's two APIs and of Anthropic's, which counts cached tokens apart.
type usage struct {
	Prompt       *int64 `json:"prompt_tokens"`
	Completion   *int64 `json:"completion_tokens"`
	Input        *int64 `json:"input_tokens"`
	Output       *int64 `json:"output_tokens"`
	CacheWritten *int64 `json:"cache_creation_input_tokens"`
	CacheRead    *int64 `json:"cache_read_input_tokens"`
}

// counted is a whole reply, or one event of a stream.
type counted struct {
	Usage    usage    `json:"usage"`
	Message  *counted `json:"message"`
	Response *counted `json:"response"`
}

// update takes the counts that a reply has. A stream's later events hold totals, not increments.
func (u *usage) update(text []byte) {
	r := new(counted)
	if !bytes.Contains(text, []byte(`"usage"`)) || json.Unmarshal(text, r, lenient) != nil {
		return
	}
	later := cmp.Or(r.Message, r.Response, r).Usage
	u.Input = cmp.Or(later.Prompt, later.Input, u.Input)
	u.Output = cmp.Or(later.Completion, later.Output, u.Output)
	if later.Prompt == nil {
		u.CacheWritten, u.CacheRead = cmp.Or(later.CacheWritten, u.CacheWritten), cmp.Or(later.CacheRead, u.CacheRead)
	}
}

// Tokens returns the counts that a reply states, streamed or not. Claims rest
// on them through the table calls, so what this reads is part of query/v1.
func Tokens(body []byte) (input, output *int64) {
	var u usage
	for event := range events(body) {
		u.update(event)
	}
	for _, cached := range []*int64{u.CacheWritten, u.CacheRead} {
		if cached != nil && u.Input != nil {
			*u.Input += *cached
		}
	}
	return u.Input, u.Output
}
