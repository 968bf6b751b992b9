package query

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/replay"
)

// Sample is a row of the table samples, with what was said in it.
type Sample struct {
	File, Task, Model, ID string
	Epoch                 int
	Scorer                string
	Score                 *float64
	Transcript            []Turn
	TaskArgs              string
}

// Turn is a message, or something that the harness adds, such as the target.
type Turn struct{ Speaker, Text string }

// EachSample reads the evaluation logs that a run wrote. It reads all that it can, and returns why it could not read the rest.
func EachSample(row *replay.Row, visit func(Sample)) error {
	if row.Observation == nil {
		return nil
	}
	var unread []error
	files := filesOf(writer{name: row.Role + " on " + row.Case, files: row.Observation})
	for _, file := range files {
		err := readSamples(file, files, func(s sample) error {
			visit(Sample{file.path, s.task, s.model, s.id, s.epoch, s.scorer, s.score, s.transcript(), s.taskArgs})
			return nil
		})
		if err != nil {
			unread = append(unread, file.cannotBeRead(err))
		}
	}
	return errors.Join(unread...)
}

type inspectMessage struct {
	Role string `json:"role"`
	// Content is a text, or a list of parts.
	Content  any    `json:"content"`
	Function string `json:"function"`
	Calls    []struct {
		Function  string         `json:"function"`
		Arguments jsontext.Value `json:"arguments"`
	} `json:"tool_calls"`
	Error map[string]any `json:"error"`
}

func (s *inspectSample) transcript() (turns []Turn) {
	var messages []inspectMessage
	if len(s.Messages) > 0 && json.Unmarshal(s.Messages, &messages, lenient) != nil {
		messages, turns = nil, []Turn{{"messages", string(s.Messages)}}
	}
	for _, m := range messages {
		turns = addTurn(turns, strings.TrimSpace(m.Role+" "+m.Function), m.Content)
		turns = addTurn(turns, m.Function+" failed", m.Error["message"])
		for _, call := range m.Calls {
			turns = append(turns, Turn{m.Role + " calls " + call.Function, string(call.Arguments)})
		}
	}
	turns = addTurn(turns, "error", s.Error)
	turns = addTurn(turns, "target", s.Target)
	for _, scorer := range slices.Sorted(maps.Keys(s.Scores)) {
		turns = addTurn(turns, "answer, as "+scorer+" read it", s.Scores[scorer].Answer)
		turns = addTurn(turns, "explanation by "+scorer, s.Scores[scorer].Explanation)
	}
	return turns
}

// transcript shows each prompt once. A task of multiple choice asks one with each choice.
func (l *harnessLine) transcript() (turns []Turn) {
	requests, _ := l.Rest["arguments"].(map[string]any)
	replies, _ := l.Rest["resps"].([]any)
	asked := ""
	for i, reply := range replies {
		request, _ := requests[fmt.Sprint("gen_args_", i)].(map[string]any)
		if prompt := spoken(request["arg_0"]); prompt != asked {
			asked, turns = prompt, addTurn(turns, "prompt", prompt)
		}
		if choice, isChoice := request["arg_1"].(string); isChoice {
			turns = append(turns, Turn{"choice, its log-likelihood, and whether it is the greedy one", choice + "\n" + spoken(reply)})
		} else {
			turns = addTurn(turns, "reply", reply)
		}
	}
	return addTurn(turns, "target", l.Rest["target"])
}

func addTurn(turns []Turn, speaker string, content any) []Turn {
	if text := spoken(content); text != "" {
		return append(turns, Turn{speaker, text})
	}
	return turns
}

// spoken gives the text of a JSON value. A part that is no text, such as an image, is only named.
func spoken(content any) string {
	switch value := content.(type) {
	case nil:
		return ""
	case []any:
		parts := make([]string, len(value))
		for i, part := range value {
			parts[i] = spoken(part)
		}
		return strings.Join(parts, "\n")
	case map[string]any:
		named := "[" + spoken(value["type"]) + "]"
		if reasoning := spoken(value["reasoning"]); reasoning != "" {
			return named + " " + reasoning
		}
		return cmp.Or(spoken(value["text"]), spoken(value["message"]), named)
	}
	return fmt.Sprint(content)
}
