package query

import (
	"fmt"
	"testing"

	"github.com/custody/custody/evidence/query/internal/engine"
	"github.com/custody/custody/transports/model"
)

func TestTokensOfEachProtocol(t *testing.T) {
	for body, want := range map[string]string{
		`{"usage": {"prompt_tokens": 7, "completion_tokens": 0, "cache_read_input_tokens": 5}}`:                          "7 0",
		`{"usage": {"input_tokens": 7, "output_tokens": 2, "cache_read_input_tokens": 5}}`:                               "12 2",
		"data: {\"usage\": null}\n\ndata: {\"usage\": {\"prompt_tokens\": 7, \"completion_tokens\": 2}}\n\ndata: [DONE]": "7 2",
		"event: x\r\ndata: {\"response\": {\"usage\": {\"input_tokens\": 7, \"output_tokens\": 2}}}\r\n":                 "7 2",
		"data: {\"message\": {\"usage\": {\"input_tokens\": 7, \"cache_creation_input_tokens\": 1, \"output_tokens\": 1}}}\n" +
			"data: {\"usage\": {\"output_tokens\": 9}}\n": "8 9",
		`{"usage": {"prompt_tokens": 7}}`:       "7 <nil>",
		`{"error": {"message": "the \"usage"}}`: "<nil> <nil>",
	} {
		known := func(n *int64) any {
			if n == nil {
				return nil
			}
			return *n
		}
		input, output := model.Tokens([]byte(body))
		if got := fmt.Sprintf("%v %v", known(input), known(output)); got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}

func TestTagsAreNumbersOnlyIfNothingIsLost(t *testing.T) {
	for want, columns := range map[string][][]string{
		engine.Numeric: {{"9", "10", "-1"}, {"0.5", "1.0", "1e-05"}},
		engine.Text:    {{"3.9", "3.10"}, {"007"}, {"1", "1.0"}, {"1", "large"}, {"12345678901234567890"}, {"1e5"}, {""}},
	} {
		for _, values := range columns {
			c := column{Column: engine.Column{Type: engine.Text, Cells: new(engine.Cells)}}
			for row, value := range values {
				c.Cells.SetText(row, value)
			}
			if c.preferNumbers(len(values) + 1); c.Type != want {
				t.Errorf("%q became %s", values, c.Type)
			}
		}
	}
}
