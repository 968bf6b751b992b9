// Package chat is the judge of model calls: it builds the exact bytes of a
// request, and reads a recorded status and body into an Answer.
//
//	request := chat.Request{Protocol: choice.Protocol, Model: choice.Model, Messages: messages, Schema: schema, MaxTokens: 1024}
//	body, err := request.Body()      // its digest identifies the call
//	reply := client.Send(ctx, body)  // transports/model, or the record
//	answer := request.Read(reply.Status, reply.Body)
//
// It is pure and frozen under Version, so that old trials rebuild the same
// requests and the same answers. It knows no URL and no key. It checks that an
// answer is one JSON object; the members are for the caller to check, every
// time, because servers do not always obey a schema.
package chat

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Version names these rules in a plan.
const Version = "chat/v1"

// Protocols, as an operator's declaration spells them.
const (
	OpenAI = "openai" // chat completions: vLLM, llama.cpp, Ollama and others
	// OpenAIReasoning is OpenAI with max_completion_tokens. OpenAI's reasoning
	// models refuse max_tokens, and Ollama ignores anything else.
	OpenAIReasoning = "openai-reasoning"
	Anthropic       = "anthropic" // the Messages API
	Claude          = "claude"    // the claude command
	Codex           = "codex"     // the codex command
	Canned          = "canned"    // answers from a file; no model
)

// Roles of a Message.
const (
	System    = "system"
	User      = "user"
	Assistant = "assistant"
)

// Message is one turn. Bytes that are not UTF-8 are sent as U+FFFD.
type Message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// Request is all that decides a request's bytes.
type Request struct {
	Protocol string
	Model    string
	// Messages are an optional System turn, then User and Assistant in turn, ending with User.
	Messages []Message
	// Schema is the JSON schema of the answer, or empty for free text. Its members keep
	// their order, which is the order a model writes them in. Hosted APIs want every
	// property required and additionalProperties false.
	Schema string
	// MaxTokens bounds the answer. The commands have no such setting, nor a temperature.
	MaxTokens int64
	// Temperature is a decimal such as "0.2", or empty for the server's default.
	Temperature string

	v2, choseTokens, choseTemperature, wasTruncated bool
}

// Body returns the HTTP body, or a command's standard input.
func (r *Request) Body() ([]byte, error) {
	if err := r.check(); err != nil {
		return nil, fmt.Errorf("model request: %w", err)
	}
	messages := make([]Message, len(r.Messages))
	for i, m := range r.Messages {
		messages[i] = Message{m.Role, strings.ToValidUTF8(m.Content, "\uFFFD")}
	}
	switch r.Protocol {
	case OpenAI, OpenAIReasoning:
		return r.openAIBody(messages)
	case Anthropic:
		return r.anthropicBody(messages)
	case Claude, Codex:
		return r.commandInput(messages)
	case Canned:
		return transcript(messages), nil
	}
	return nil, fmt.Errorf("model request: %s knows no protocol %q", Version, r.Protocol)
}

var decimal = regexp.MustCompile(`^[0-2](\.[0-9]{1,6})?$`)

func (r *Request) check() error {
	switch {
	case r.MaxTokens < 1:
		return errors.New("the limit on tokens must be at least 1")
	case r.Temperature != "" && !decimal.MatchString(r.Temperature):
		return fmt.Errorf("temperature %q is not a decimal below 3, such as 0.2", r.Temperature)
	case r.Schema != "" && !isObject(r.Schema):
		return errors.New("the schema is not a JSON object")
	}
	_, turns := splitSystem(r.Messages)
	for i, m := range turns {
		if want := [2]string{User, Assistant}[i%2]; m.Role != want {
			return fmt.Errorf("turn %d has the role %q, not %q", i+1, m.Role, want)
		}
	}
	if len(turns)%2 == 0 {
		return errors.New("the last turn must be the user's")
	}
	return nil
}

func splitSystem(messages []Message) (system string, turns []Message) {
	if len(messages) > 0 && messages[0].Role == System {
		return messages[0].Content, messages[1:]
	}
	return "", messages
}

func isObject(text string) bool {
	value := jsontext.Value(text)
	return value.Kind() == '{' && value.IsValid()
}

// raw gives nil for no text, which omitzero leaves out.
func raw(text string) jsontext.Value {
	if text == "" {
		return nil
	}
	return jsontext.Value(text)
}

func (r *Request) openAIBody(messages []Message) ([]byte, error) {
	var format jsontext.Value
	if r.Schema != "" {
		format = raw(`{"type":"json_schema","json_schema":{"name":"answer","strict":true,"schema":` + r.Schema + `}}`)
	}
	older, newer := r.MaxTokens, int64(0)
	if r.Protocol == OpenAIReasoning {
		older, newer = newer, older
	}
	return json.Marshal(struct {
		Model         string         `json:"model"`
		Messages      []Message      `json:"messages"`
		MaxTokens     int64          `json:"max_tokens,omitzero"`
		MaxCompletion int64          `json:"max_completion_tokens,omitzero"`
		Temperature   jsontext.Value `json:"temperature,omitzero"`
		Format        jsontext.Value `json:"response_format,omitzero"`
		Stream        bool           `json:"stream"`
	}{r.Model, messages, older, newer, raw(r.Temperature), format, false})
}

func (r *Request) anthropicBody(messages []Message) ([]byte, error) {
	var output jsontext.Value
	if r.Schema != "" {
		output = raw(`{"format":{"type":"json_schema","schema":` + r.Schema + `}}`)
	}
	system, turns := splitSystem(messages)
	return json.Marshal(struct {
		Model       string         `json:"model"`
		System      string         `json:"system,omitzero"`
		Messages    []Message      `json:"messages"`
		MaxTokens   int64          `json:"max_tokens"`
		Temperature jsontext.Value `json:"temperature,omitzero"`
		Output      jsontext.Value `json:"output_config,omitzero"`
	}{r.Model, system, turns, r.MaxTokens, raw(r.Temperature), output})
}

const commandPreamble = "The JSON below holds a conversation. Write the assistant's next turn and nothing else. " +
	"If it has an answer_schema, that turn is one JSON object which follows the schema.\n"

// The commands attach the file behind "@path" and load the skill behind "$name"
// even with tools off, so neither sign may reach them unescaped.
var hideMentions = strings.NewReplacer("@", `\u0040`, "$", `\u0024`)

// commandInput carries the schema too, so that nothing of a request is ever an argument.
func (r *Request) commandInput(messages []Message) ([]byte, error) {
	conversation, err := json.Marshal(struct {
		Model    string         `json:"model"`
		Messages []Message      `json:"messages"`
		Schema   jsontext.Value `json:"answer_schema,omitzero"`
	}{r.Model, messages, raw(r.Schema)})
	if err != nil {
		return nil, err
	}
	return []byte(commandPreamble + hideMentions.Replace(string(conversation)) + "\n"), nil
}

// transcript is plain text, so that a canned answer can match a prompt as it reads.
func transcript(messages []Message) []byte {
	var text []byte
	for _, m := range messages {
		text = fmt.Appendf(text, "[%s]\n%s\n", m.Role, m.Content)
	}
	return text
}
