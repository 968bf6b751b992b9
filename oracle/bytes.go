package oracle

import (
	"encoding/base64"
	"errors"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Bytes holds any bytes. In JSON it is a string when it is UTF-8 and
// {"base64": "…"} otherwise, so text stays readable and nothing is damaged.
type Bytes string

type encodedBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON writes the one spelling that UnmarshalJSON accepts.
func (b Bytes) MarshalJSON() ([]byte, error) { return b.appendJSON(nil), nil }

func (b Bytes) appendJSON(dst []byte) []byte {
	if utf8.ValidString(string(b)) {
		dst, _ = jsontext.AppendQuote(dst, string(b)) // fails only on what is not UTF-8
		return dst
	}
	return append(base64.StdEncoding.AppendEncode(append(dst, `{"base64":"`...), []byte(b)), `"}`...)
}

// UnmarshalJSON refuses null, and base64 where a string would have served.
func (b *Bytes) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		text, err := jsontext.AppendUnquote(nil, data)
		*b = Bytes(text)
		return err
	}
	var encoded encodedBytes
	if err := json.Unmarshal(data, &encoded, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	if utf8.Valid(encoded.Base64) {
		return errors.New("bytes that are UTF-8 must be written as a string")
	}
	*b = Bytes(encoded.Base64)
	return nil
}
