package model

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// lenient reads JSON as the programs that wrote it do.
var lenient = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// asking is what custody reads of a request. Any member may be of any type.
type asking struct {
	Name          jsontext.Value `json:"model"`
	Stream        jsontext.Value `json:"stream"`
	Choices       jsontext.Value `json:"n"`
	MaxTokens     jsontext.Value `json:"max_tokens"`
	MaxCompletion jsontext.Value `json:"max_completion_tokens"`
	MaxOutput     jsontext.Value `json:"max_output_tokens"`
}

func readAsking(request []byte) (a asking) {
	if json.Unmarshal(request, &a, lenient) != nil {
		return asking{}
	}
	return a
}

func (a asking) model() string {
	var name string
	_ = json.Unmarshal(a.Name, &name, lenient) // what is no string names no model
	return strings.ToValidUTF8(name[:min(len(name), maxNameBytes)], "")
}

func (a asking) streams() bool { return string(a.Stream) == "true" }

// mostTokens adds what the request allows its answers to its own length, since no token is shorter than a byte.
func (a asking) mostTokens(request []byte) int64 {
	const anyModels = 128 << 10
	number := func(value jsontext.Value) int64 {
		n, _ := strconv.ParseInt(string(value), 10, 32) // 0 for what is no number
		return n
	}
	each := max(number(a.MaxTokens), number(a.MaxCompletion), number(a.MaxOutput))
	if each <= 0 {
		each = anyModels
	}
	return int64(len(request)) + each*min(max(number(a.Choices), 1), 1000)
}

// AskedModel returns the model that a request names, or "".
func AskedModel(request []byte) string { return readAsking(request).model() }

// renamed returns a request that asks for another model, and is otherwise the same bytes.
func renamed(request []byte, model string) []byte {
	in := jsontext.NewDecoder(bytes.NewBuffer(request), lenient)
	_, err := in.ReadToken()
	var out []byte
	copied := 0
	for err == nil && in.PeekKind() == '"' {
		name, _ := in.ReadToken() // an error comes again with the value
		isModel := name.Kind() == '"' && name.String() == "model"
		var value jsontext.Value
		if value, err = in.ReadValue(); err == nil && isModel {
			end := int(in.InputOffset())
			out = fmt.Appendf(out, "%s%q", request[copied:end-len(value)], model) // a declared name is plain ASCII
			copied = end
		}
	}
	return append(out, request[copied:]...)
}
