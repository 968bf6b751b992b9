package model

import (
	"bytes"
	"cmp"
	"iter"
	"net/http"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// failure is an error in the body of a reply.
type failure struct {
	Code   jsontext.Value `json:"code"`
	Status jsontext.Value `json:"status"`
	Type   jsontext.Value `json:"type"`
}

// namedStatuses holds the vendors' words for failures that pass.
var namedStatuses = map[string]int{
	"rate_limit_error": 429, "rate_limit_exceeded": 429, "RESOURCE_EXHAUSTED": 429,
	"api_error": 500, "server_error": 500, "UNAVAILABLE": 503, "timeout_error": 504, "overloaded_error": 529,
}

// hiddenStatus finds the failure in a reply of status 200, which a gateway sends once it has
// begun its reply before hearing from the provider. It is 0 for an answer, and 400 where no status is named.
func hiddenStatus(body []byte) int {
	if !bytes.Contains(body, []byte(`"error"`)) {
		return 0
	}
	type part struct {
		Error jsontext.Value `json:"error"`
	}
	var reply struct {
		part
		Choices []part `json:"choices"`
	}
	if json.Unmarshal(body, &reply) != nil {
		return 0
	}
	for _, p := range append(reply.Choices, reply.part) {
		if kind := p.Error.Kind(); kind == '{' || kind == '"' {
			var f failure
			_ = json.Unmarshal(p.Error, &f) // a string names no status
			return cmp.Or(statusIn(f.Code), statusIn(f.Status), statusIn(f.Type), http.StatusBadRequest)
		}
	}
	return 0
}

func statusIn(value jsontext.Value) int {
	text := strings.Trim(string(value), `"`)
	if status, err := strconv.Atoi(text); err == nil && status >= 400 && status <= 599 {
		return status
	}
	return namedStatuses[text]
}

// Answered reports whether the reply is a model's whole answer, and so one that was paid for.
func (r *Reply) Answered() bool {
	if r.Status != http.StatusOK || r.Problem != "" {
		return false
	}
	if !bytes.Contains(r.Body, []byte(`"error"`)) {
		return true
	}
	for event := range events(r.Body) {
		if hiddenStatus(event) != 0 || failsResponse(event) {
			return false
		}
	}
	return true
}

// failsResponse knows the ways in which the Responses API reports a failure in a stream.
func failsResponse(event []byte) bool {
	var e struct {
		Type string `json:"type"`
	}
	return json.Unmarshal(event, &e, lenient) == nil && (e.Type == "error" || e.Type == "response.failed")
}

// events yields a whole body, and then the data of each server-sent event in it.
func events(body []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !yield(body) {
			return
		}
		for line := range bytes.Lines(body) {
			if data, isData := bytes.CutPrefix(line, []byte("data:")); isData && !yield(data) {
				return
			}
		}
	}
}
