package chat

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A decoder's message may change with its version, so it never reaches an Answer.
func malformed() Answer { return failed(BadEnvelope, "the body is not a reply of this protocol") }

// count is nil for what cannot be a count. Servers that do not count send zero.
func count(parts ...int64) *int64 {
	var sum int64
	for _, n := range parts {
		if n < 0 || n > 1<<32 {
			return nil
		}
		sum += n
	}
	if sum == 0 {
		return nil
	}
	return &sum
}

// errorMessage reads {"error": {"message": M}}, {"error": M} and {"message": M}; anything else is its own message.
func errorMessage(body []byte) string {
	for range 3 {
		var text string
		if json.Unmarshal(body, &text) == nil {
			return text
		}
		var outer struct {
			Error   jsontext.Value `json:"error"`
			Message jsontext.Value `json:"message"`
		}
		switch err := json.Unmarshal(body, &outer); {
		case err == nil && present(outer.Error):
			body = outer.Error
		case err == nil && present(outer.Message):
			body = outer.Message
		}
	}
	return string(body)
}

func present(value jsontext.Value) bool { return len(value) > 0 && value.Kind() != 'n' }

func (r *Request) readOpenAI(body []byte) Answer {
	var reply struct {
		Error   jsontext.Value `json:"error"`
		Choices []struct {
			Finish  string `json:"finish_reason"`
			Message *struct {
				Content   string           `json:"content"`
				Refusal   string           `json:"refusal"`
				ToolCalls []jsontext.Value `json:"tool_calls"`
			} `json:"message"`
		} `json:"choices"`
		Usage struct {
			Prompt     int64 `json:"prompt_tokens"`
			Completion int64 `json:"completion_tokens"`
		} `json:"usage"`
	}
	var listed *json.Unmarshalers
	if r.v2 {
		listed = json.UnmarshalFromFunc(readParts)
	}
	switch err := json.Unmarshal(body, &reply, json.WithUnmarshalers(listed)); {
	case err == nil && present(reply.Error):
		return failed(ServerError, errorMessage(body))
	case err != nil || len(reply.Choices) != 1 || reply.Choices[0].Message == nil:
		return malformed()
	}
	finish, message := reply.Choices[0].Finish, reply.Choices[0].Message
	answer := Answer{Text: message.Content, PromptTokens: count(reply.Usage.Prompt), CompletionTokens: count(reply.Usage.Completion)}
	switch {
	case finish == "length":
		answer.Failure = Truncated
	case finish == "content_filter" || message.Refusal != "":
		answer.Failure, answer.Detail = Refused, brief(message.Refusal)
	case len(message.ToolCalls) > 0:
		answer.Failure = UsedTool
	case r.v2 && slices.Contains(discarded, finish):
		answer.Failure, answer.Detail = ServerError, finish
	}
	return answer
}

// discarded are the reasons for stopping after which even a text that parses is no answer.
var discarded = []string{"schema_enforcement_failed", "pause_turn", "error"}

// block is a part of a message. Thinking has another type than "text".
type block struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

func textOf(blocks []block) string {
	var text []byte
	for _, b := range blocks {
		if b.Type == "text" {
			text = append(text, b.Text...)
		}
	}
	return string(text)
}

// readParts takes a list of parts where a text is due.
func readParts(in *jsontext.Decoder, text *string) error {
	if in.PeekKind() != '[' {
		return errors.ErrUnsupported // which has it read as usual
	}
	var parts []block
	err := json.UnmarshalDecode(in, &parts)
	*text = textOf(parts)
	return err
}

// anthropicUsage counts cached prompt tokens apart from the others.
type anthropicUsage struct {
	Input        int64 `json:"input_tokens"`
	CacheWritten int64 `json:"cache_creation_input_tokens"`
	CacheRead    int64 `json:"cache_read_input_tokens"`
	Output       int64 `json:"output_tokens"`
}

func (r *Request) anthropicAnswer(body []byte, text, stop string, u anthropicUsage) Answer {
	answer := Answer{Text: text, PromptTokens: count(u.Input, u.CacheWritten, u.CacheRead), CompletionTokens: count(u.Output)}
	switch stop {
	case "max_tokens", "model_context_window_exceeded":
		answer.Failure = Truncated
	case "refusal":
		answer.Failure = Refused
	case "tool_use":
		answer.Failure = UsedTool
	}
	var why struct {
		Details struct {
			Category    string `json:"category"`
			Explanation string `json:"explanation"`
		} `json:"stop_details"`
	}
	if r.v2 && slices.Contains(discarded, stop) {
		answer.Failure, answer.Detail = ServerError, stop
	} else if r.v2 && stop == "refusal" && json.Unmarshal(body, &why) == nil {
		answer.Detail = brief(why.Details.Category + " " + why.Details.Explanation)
	}
	return answer
}

func (r *Request) readAnthropic(body []byte) Answer {
	var reply struct {
		Error   jsontext.Value `json:"error"`
		Content *[]block       `json:"content"`
		Stop    string         `json:"stop_reason"`
		Usage   anthropicUsage `json:"usage"`
	}
	switch err := json.Unmarshal(body, &reply); {
	case err == nil && present(reply.Error):
		return failed(ServerError, errorMessage(body))
	case err != nil || reply.Content == nil:
		return malformed()
	}
	return r.anthropicAnswer(body, textOf(*reply.Content), reply.Stop, reply.Usage)
}

func (r *Request) readClaude(body []byte) Answer {
	type event struct {
		Type    string         `json:"type"`
		Subtype string         `json:"subtype"`
		IsError bool           `json:"is_error"`
		Result  string         `json:"result"`
		Stop    string         `json:"stop_reason"`
		Usage   anthropicUsage `json:"usage"`
	}
	// In verbose mode the command prints every event, and the result among them.
	var events []jsontext.Value
	if r.v2 && json.Unmarshal(body, &events) == nil {
		for _, value := range events {
			if e := (event{}); json.Unmarshal(value, &e) == nil && e.Type == "result" {
				body = value
			}
		}
	}
	var last event
	if json.Unmarshal(body, &last) != nil || last.Type != "result" {
		return malformed()
	}
	answer := r.anthropicAnswer(body, last.Result, last.Stop, last.Usage)
	switch {
	case last.IsError && last.Result != "":
		answer.Failure, answer.Detail = ServerError, brief(last.Result)
	case last.IsError || last.Subtype != "success":
		answer.Failure, answer.Detail = ServerError, brief(last.Subtype)
	}
	return answer
}

// readCodex reads one event a line. An "error" event may be a retry that later succeeded, so the end of the turn decides.
func readCodex(body []byte) Answer {
	unfinished, text, tool := malformed(), "", ""
	for line := range bytes.Lines(body) {
		var event struct {
			Type  string `json:"type"`
			Item  block  `json:"item"`
			Usage struct {
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			} `json:"usage"`
		}
		if trim(string(line)) != "" && json.Unmarshal(line, &event) != nil {
			return malformed()
		}
		switch event.Item.Type {
		case "agent_message":
			text = event.Item.Text
		case "", "reasoning", "todo_list", "plan", "error":
		default:
			tool = event.Item.Type
		}
		switch event.Type {
		case "error", "turn.failed":
			unfinished = failed(ServerError, errorMessage(line))
		case "turn.completed":
			answer := Answer{Text: text, PromptTokens: count(event.Usage.Input), CompletionTokens: count(event.Usage.Output)}
			if tool != "" {
				answer.Failure, answer.Detail = UsedTool, brief(tool)
			}
			return answer
		}
	}
	return unfinished
}
