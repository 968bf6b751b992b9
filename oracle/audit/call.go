package audit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/custody/custody/oracle/chat"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// ModelEffect is one call to a model. Its request is a *Request, and each attempt on the wire is a Reply.
const ModelEffect = "model/v1"

// Request is the recorded request of a call.
type Request struct {
	Model Model `json:"model"`
	// Body is exactly what is sent.
	Body string `json:"body"`

	config   *Config
	chat     chat.Request
	hasTools bool
}

// Reply is one attempt's raw status and body.
type Reply struct {
	Status  int               `json:"status"` // 0 when no whole reply came
	Header  map[string]string `json:"header"`
	Body    record.Bytes      `json:"body"`
	Problem string            `json:"problem,omitzero"`
	Detail  string            `json:"detail,omitzero"`
	// Masked says that a key or a secret was replaced before the reply was stored.
	Masked bool `json:"masked,omitzero"`
}

// Call is a line of a finding's transcript.
type Call struct {
	Unit     string         `json:"unit"`
	Model    string         `json:"model"`
	Messages []chat.Message `json:"messages"`
	Answer   string         `json:"answer"`
	Failure  string         `json:"failure,omitzero"`
	// Tool is the read or search that the answer asked for.
	Tool *ToolUse `json:"tool,omitzero"`
	// ReusedFrom names the trial that the answer was adopted from.
	ReusedFrom   string `json:"reused_from,omitzero"`
	InputTokens  *int64 `json:"input_tokens"`
	OutputTokens *int64 `json:"output_tokens"`
	ElapsedNS    *int64 `json:"elapsed_ns"`
}

func (c *Config) request(model Model, messages []chat.Message, hasTools bool) (*Request, error) {
	request := chat.Request{
		Protocol: model.Protocol, Model: model.Model, Messages: messages, Schema: c.worded(schemaFor(model.Protocol, hasTools)),
		MaxTokens: c.AnswerTokens, Temperature: c.Temperature,
	}
	if c.second {
		request = request.V2(model.Paid)
	}
	body, err := request.Body()
	return &Request{Model: model, Body: string(body), config: c, chat: request, hasTools: hasTools}, err
}

// reading is what a call came to. Its Failure is empty when said is usable.
type reading struct {
	chat.Answer
	said answer
	unit string
}

func (r *Request) read(reply Reply) (got reading) {
	got.Answer = r.chat.Read(reply.Status, []byte(reply.Body))
	switch {
	case reply.Problem != "":
		got.Failure, got.Detail = reply.Problem, reply.Detail
	case got.Failure == chat.ServerError && reply.Detail != "":
		got.Detail += "; " + reply.Detail
	case got.Failure == chat.Truncated:
		got.Detail = "the answer ran into its limit; --answer-tokens allows more"
	case got.Failure == "":
		if got.said, got.Detail = r.config.parseAnswer(got.Text, r.hasTools); got.Detail != "" {
			got.Failure = "wrong_shape"
		}
	}
	return got
}

// Unusable says why no other trial should adopt this reply, or is empty. A
// failure that gets a retry is kept, or the retry's answer could not be reached.
func (r *Request) Unusable(reply Reply) string {
	got := r.read(reply)
	if _, again := r.chat.Again(got.Answer); again {
		return ""
	}
	if got.Failure == "" && got.PromptCut {
		return "prompt_cut"
	}
	return got.Failure
}

// ask makes a call, and another while that could do better.
func (a *audit) ask(sample *Sample, unit string, request Request) (reading, error) {
	for attempt := 1; ; attempt++ {
		got, err := a.call(sample, fmt.Sprintf("%s/try%d", unit, attempt), new(request))
		next, again := request.chat.Again(got.Answer)
		if err != nil || !again {
			return got, err
		}
		if got.Failure == chat.Truncated {
			sample.usage.TruncationRetries++
		}
		body, _ := next.Body() // it differs from a valid request only in a number or two
		request.chat, request.Body = next, string(body)
	}
}

// call asks for one effect, and accounts for it in the sample.
func (a *audit) call(sample *Sample, unit string, request *Request) (got reading, err error) {
	var last Reply
	var attempts int64
	outcome, err := a.world.Do(replay.Effect{Unit: unit, Kind: ModelEffect, Request: request}, func(line []byte) error {
		last, attempts = Reply{}, attempts+1
		return DecodeReply(line, &last)
	})
	if err != nil {
		return got, err
	}
	switch {
	case outcome.Declined != "":
		got.Failure, got.Detail = "declined", outcome.Declined
		sample.usage.DeclinedCalls++
	case outcome.Interrupted || attempts == 0:
		got.Failure, got.Detail = "interrupted", cmp.Or(outcome.Problem(), "nothing was recorded")
	default:
		got = request.read(last)
		sample.usage.count(got.Answer, attempts, outcome.Adopted != nil)
	}
	got.unit = unit
	if a.world.ShowsRows() {
		line := Call{
			Unit: unit, Model: request.Model.Name, Messages: request.chat.Messages, Answer: got.Text, Failure: got.failure(),
			InputTokens: got.PromptTokens, OutputTokens: got.CompletionTokens, ElapsedNS: outcome.ElapsedNS,
		}
		if outcome.Adopted != nil {
			line.ReusedFrom = outcome.Adopted.Trial
		}
		sample.calls = append(sample.calls, line)
	}
	return got, nil
}

func (r reading) failure() string { return strings.TrimSuffix(r.Failure+": "+r.Detail, ": ") }

func (u *Usage) count(got chat.Answer, attempts int64, reused bool) {
	switch {
	case reused:
		u.ReusedCalls++
		return
	case got.PromptTokens == nil || got.CompletionTokens == nil:
		u.UnmeteredCalls++
	default:
		u.InputTokens += *got.PromptTokens
		u.OutputTokens += *got.CompletionTokens
	}
	u.ModelCalls += attempts
}
