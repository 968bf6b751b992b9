package query

import (
	"cmp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// call is one request to a model. What its record does not say is nil or "".
type call struct {
	number               int
	model, path, problem string
	status               *int64
	input, output        *int64
	request, response    string
}

var callFields = []field[*call]{
	integer("call", func(c *call) int { return c.number }),
	optionalText("model", func(c *call) string { return c.model }),
	optionalText("path", func(c *call) string { return c.path }),
	optionalInteger("status", func(c *call) *int64 { return c.status }),
	text("problem", func(c *call) string { return c.problem }),
	measured(optionalInteger("input_tokens", func(c *call) *int64 { return c.input })),
	measured(optionalInteger("output_tokens", func(c *call) *int64 { return c.output })),
	optionalText("request", func(c *call) string { return c.request }),
	optionalText("response", func(c *call) string { return c.response }),
}

func (l *loader) addCalls(run int32, row *replay.Row) error {
	if row.Observation == nil {
		return l.addTranscript(run, row.Detail)
	}
	if row.Observation.Model == nil {
		return nil
	}
	for i, recorded := range row.Observation.Model.Calls {
		l.calls.addOf(run, relayedCall(i+1, &recorded))
	}
	return l.calls.check()
}

// addTranscript adds the calls that an audit made about one finding.
func (l *loader) addTranscript(run int32, detail any) error {
	var asked struct {
		Transcript []audit.Call `json:"transcript"`
	}
	encoded, err := json.Marshal(detail, lenient)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(encoded, &asked, lenient); err != nil {
		return err
	}
	for i, c := range asked.Transcript {
		messages, err := json.Marshal(c.Messages, lenient)
		if err != nil {
			return err
		}
		l.calls.addOf(run, &call{
			number: i + 1, model: c.Model, problem: c.Failure,
			input: c.InputTokens, output: c.OutputTokens, request: string(messages), response: c.Answer,
		})
	}
	return l.calls.check()
}

// lenient reads JSON as the programs that wrote it do.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

func relayedCall(number int, recorded *record.ModelCall) *call {
	c := &call{number: number, path: recorded.Path, problem: recorded.Problem, request: string(recorded.Request), response: string(recorded.Body)}
	if recorded.Status != 0 {
		c.status = &recorded.Status
	}
	var request struct {
		Model string `json:"model"`
	}
	_ = json.Unmarshal([]byte(c.request), &request, lenient) // a request need not be JSON, nor name a model
	c.model = request.Model
	c.input, c.output = tokensOf(c.response)
	return c
}

// usage has the names of OpenAI's two APIs and of Anthropic's, which counts cached tokens apart.
type usage struct {
	Prompt       *int64 `json:"prompt_tokens"`
	Completion   *int64 `json:"completion_tokens"`
	Input        *int64 `json:"input_tokens"`
	Output       *int64 `json:"output_tokens"`
	CacheWritten *int64 `json:"cache_creation_input_tokens"`
	CacheRead    *int64 `json:"cache_read_input_tokens"`
}

// reply is a whole reply, or one event of a stream.
type reply struct {
	Usage    usage  `json:"usage"`
	Message  *reply `json:"message"`
	Response *reply `json:"response"`
}

// update takes the counts that a reply has. A stream's later events hold totals, not increments.
func (u *usage) update(text string) {
	r := new(reply)
	if !strings.Contains(text, `"usage"`) || json.Unmarshal([]byte(text), r, lenient) != nil {
		return
	}
	later := cmp.Or(r.Message, r.Response, r).Usage
	u.Input = cmp.Or(later.Prompt, later.Input, u.Input)
	u.Output = cmp.Or(later.Completion, later.Output, u.Output)
	if later.Prompt == nil {
		u.CacheWritten, u.CacheRead = cmp.Or(later.CacheWritten, u.CacheWritten), cmp.Or(later.CacheRead, u.CacheRead)
	}
}

func tokensOf(body string) (input, output *int64) {
	var u usage
	u.update(body)
	for line := range strings.Lines(body) {
		if event, isData := strings.CutPrefix(line, "data:"); isData {
			u.update(event)
		}
	}
	for _, cached := range []*int64{u.CacheWritten, u.CacheRead} {
		if cached != nil && u.Input != nil {
			*u.Input += *cached
		}
	}
	return u.Input, u.Output
}
