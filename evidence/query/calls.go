package query

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/model"
)

// call is one request to a model. What its record does not say is nil or "".
type call struct {
	number               int
	model, path, problem string
	status               *int64
	input, output        *int64
	request, response    string
	weights, source      string
	loose                bool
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
	optionalText("weights", func(c *call) string { return c.weights }),
	optionalText("source", func(c *call) string { return c.source }),
	flag("loose", func(c *call) bool { return c.loose }),
}

func (l *loader) addCalls(run int32, row *replay.Row) error {
	if row.Observation == nil {
		return l.addTranscript(run, row.Detail)
	}
	log := calls.Of(row.Observation)
	if log == nil {
		return nil
	}
	return log.Each(l.wantsRequests, func(recorded *model.Call) error {
		l.calls.addOf(run, relayedCall(recorded))
		return l.calls.check()
	})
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

func relayedCall(recorded *model.Call) *call {
	c := &call{
		number: int(recorded.Number), model: recorded.Model, path: recorded.Path, problem: recorded.Problem,
		weights: recorded.Weights, loose: recorded.Loose, request: string(recorded.Request), response: string(recorded.Body),
	}
	if recorded.Status != 0 {
		c.status = new(int64(recorded.Status))
	}
	switch {
	case recorded.ReplayedFrom != "":
		c.source = "replayed"
	case recorded.First != "":
		c.source = "adopted"
	case recorded.Weights != "":
		c.source = "model"
	}
	c.input, c.output = model.Tokens(recorded.Body)
	return c
}
