package chat

import (
	"bytes"
	"fmt"
	"strings"
	"unicode/utf8"
)

// Failures: why a reply holds no usable answer.
const (
	NoReply     = "no_reply"     // nothing came back; the record says why
	ServerError = "server_error" // a status other than 200, or an error in place of an answer
	BadEnvelope = "bad_envelope" // not a reply of this protocol
	Truncated   = "truncated"    // the token limit ended it; worth one more attempt
	Refused     = "refused"      // the model or a filter declined
	UsedTool    = "used_tool"    // the model called a tool, though it was given none
	Empty       = "empty"        // no text, or only reasoning
	NotJSON     = "not_json"     // a schema was asked for and the text is not one JSON object
)

// Answer is what a reply amounts to.
type Answer struct {
	// Failure is empty when Text is usable. Detail then says more in one short
	// line of printable ASCII; it may quote the server, so escape it like any foreign text.
	Failure string
	Detail  string

	// Text is the model's text less an outer reasoning block and code fence.
	Text string

	// The token counts are nil when the server gave none. Failures have them too.
	PromptTokens     *int64
	CompletionTokens *int64
	// PromptCut says that the server counted too few tokens to have read the whole
	// prompt, as Ollama does past its context size. Such an answer should decide nothing.
	PromptCut bool

	refusesTemperature bool
}

// Read judges the reply to r. Status 0 means that there was none.
func (r *Request) Read(status int, body []byte) Answer {
	switch status {
	case 0:
		return failed(NoReply, "")
	case 200:
	default:
		answer := failed(ServerError, strings.TrimSuffix(fmt.Sprintf("status %d: %s", status, r.complaint(body)), ": "))
		answer.refusesTemperature = (status == 400 || status == 422) && bytes.Contains(body, []byte("emperature"))
		return answer
	}
	answer := r.open(body)
	answer.PromptCut = r.promptCut(answer.PromptTokens)
	answer.Text = unwrap(answer.Text)
	switch {
	case answer.Failure != "":
	case answer.Text == "":
		answer.Failure = Empty
	case r.Schema != "" && !isObject(answer.Text):
		answer.Failure, answer.Detail = NotJSON, brief(answer.Text)
	}
	return answer
}

func (r *Request) open(body []byte) Answer {
	if !utf8.Valid(body) {
		return failed(BadEnvelope, "the body is not UTF-8")
	}
	if bytes.Count(body, []byte(",")) > 100_000 { // each may decode to a struct
		return failed(BadEnvelope, "the body has more than 100000 commas")
	}
	switch r.Protocol {
	case OpenAI, OpenAIReasoning:
		return r.readOpenAI(body)
	case Anthropic:
		return r.readAnthropic(body)
	case Claude:
		return r.readClaude(body)
	case Codex:
		return readCodex(body)
	case Canned:
		return Answer{Text: string(body)}
	}
	return failed(BadEnvelope, "unknown protocol "+r.Protocol)
}

// complaint finds the message in a failed reply. The commands explain themselves in their usual envelope.
func (r *Request) complaint(body []byte) string {
	if r.Protocol == Claude || r.Protocol == Codex {
		if answer := r.open(body); answer.Failure == ServerError {
			return answer.Detail
		}
	}
	return brief(errorMessage(body))
}

func failed(failure, detail string) Answer {
	return Answer{Failure: failure, Detail: brief(detail)}
}

// brief keeps to ASCII because Unicode's tables of what is printable change between releases.
func brief(text string) string {
	const limit = 200
	var line []byte
	for _, c := range trim(text) {
		switch {
		case len(line) == limit:
			return string(line) + "..."
		case c == '\n' || c == '\t' || c == '\r':
			c = ' '
		case c < ' ' || c > '~':
			c = '?'
		}
		line = append(line, byte(c))
	}
	return string(line)
}

func trim(text string) string { return strings.Trim(text, " \t\r\n") }

// unwrap removes what servers put around an answer. It never searches prose
// for JSON: an object that a model merely mentions is not its answer.
func unwrap(text string) string {
	text = trim(text)
	if inner := unfence(text); isObject(inner) {
		return inner
	}
	// Some chat templates put the opening tag in the prompt, so only the closing one is certain.
	if _, after, closed := strings.Cut(text, "</think>"); closed && !strings.HasPrefix(text, "{") {
		return unfence(trim(after))
	}
	if strings.HasPrefix(text, "<think>") {
		return ""
	}
	return unfence(text)
}

func unfence(text string) string {
	inner, opened := strings.CutPrefix(text, "```")
	inner, closed := strings.CutSuffix(inner, "```")
	if !opened || !closed {
		return text
	}
	if language, rest, found := strings.Cut(inner, "\n"); found && !strings.ContainsAny(language, "{[\"") {
		return trim(rest)
	}
	return trim(strings.TrimPrefix(inner, "json"))
}

// promptCut rests on a floor: tokenizers spend about one token or more on each
// run of letters and digits. A fifth is taken off for those that join a few.
func (r *Request) promptCut(counted *int64) bool {
	if counted == nil {
		return false
	}
	var words int64
	for _, m := range r.Messages {
		inWord := false
		for _, c := range []byte(m.Content) {
			letter := c >= utf8.RuneSelf || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
			if letter && !inWord {
				words++
			}
			inWord = letter
		}
	}
	return *counted < words*4/5
}
