package record

import (
	"encoding/base64"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Bytes holds any bytes. In JSON it is a string when it is text and
// {"base64": "…"} otherwise, so text stays readable and nothing is damaged.
type Bytes string

// maxControls bounds the control characters in text. JSON spends six bytes on
// each, so a stream of NULs as a string would take six times its memory.
const maxControls = 4096

// isText reports whether b is UTF-8 with few control characters besides TAB, LF and CR.
func (b Bytes) isText() bool {
	controls := 0
	for i := 0; i < len(b) && controls <= maxControls; i++ {
		if c := b[i]; c < ' ' && c != '\t' && c != '\n' && c != '\r' {
			controls++
		}
	}
	return controls <= maxControls && utf8.ValidString(string(b))
}

type encodedBytes struct {
	Base64 []byte `json:"base64"`
}

// MarshalJSON writes the one spelling that UnmarshalJSON accepts.
func (b Bytes) MarshalJSON() ([]byte, error) { return b.AppendJSON(nil), nil }

// AppendJSON appends that spelling.
func (b Bytes) AppendJSON(dst []byte) []byte {
	if b.isText() {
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
	if Bytes(encoded.Base64).isText() {
		return errors.New("bytes that are text must be written as a string")
	}
	*b = Bytes(encoded.Base64)
	return nil
}

// bytes reads Bytes in the spelling that AppendJSON gives.
func (c *cursor[T]) bytes(key string) (b Bytes) {
	if !c.need(key) || !c.skip(`{"base64":"`) {
		b = Bytes(c.text(""))
		c.ok = c.ok && (len(b) <= maxControls || b.isText())
		return b
	}
	size := 0
	for rest := c.line[c.at:]; size < len(rest) && rest[size] != '"' && rest[size] > ' '; { // the decoder would skip line ends
		size++
	}
	var out strings.Builder
	out.Grow(size / 4 * 3)
	var part [3 << 10]byte
	for end := c.at + size; c.ok && c.at < end; {
		next := min(c.at+len(part)/3*4, end)
		n, err := strictBase64.Decode(part[:], []byte(c.line[c.at:next]))
		out.Write(part[:n])
		c.at, c.ok = next, err == nil && (n == len(part) || next == end)
	}
	b = Bytes(out.String())
	c.ok = c.need(`"}`) && !b.isText()
	return b
}

var strictBase64 = base64.StdEncoding.Strict()
