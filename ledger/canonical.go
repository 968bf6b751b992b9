package ledger

import (
	"bytes"
	_ "crypto/sha256" // go-digest needs it linked
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/opencontainers/go-digest"
)

// Digest is "sha256:" and 64 lower-case hexadecimal digits.
type Digest = digest.Digest

// Sum returns the digest of data.
func Sum(data []byte) Digest { return digest.SHA256.FromBytes(data) }

// Encode returns v as one line of canonical JSON, with its line end: RFC 8785,
// except that numbers keep all their digits.
func Encode(v any) ([]byte, error) {
	data, err := json.Marshal(v)
	if err != nil {
		return nil, err
	}
	value := jsontext.Value(data)
	if err := value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)); err != nil {
		return nil, err
	}
	return append(value, '\n'), nil
}

// Decode reads what Encode wrote and nothing else: it refuses unknown, missing
// and repeated fields and any other spelling. The line end is optional.
func Decode(data []byte, v any) error {
	if err := json.Unmarshal(data, v, json.RejectUnknownMembers(true)); err != nil {
		return err
	}
	again, err := Encode(v)
	if err != nil {
		return err
	}
	if !bytes.Equal(bytes.TrimSuffix(data, []byte("\n")), again[:len(again)-1]) {
		return errors.New("not in canonical form: a field is missing, or the text was reformatted")
	}
	return nil
}

// DecodeDocument is Decode for an object with a "schema" field. The version is
// checked first, so that a newer file is refused as newer, not as malformed.
func DecodeDocument(data []byte, schema string, v any) error {
	var head struct {
		Schema string `json:"schema"`
	}
	if err := json.Unmarshal(data, &head); err != nil {
		return err
	}
	if head.Schema != schema {
		return fmt.Errorf("unknown schema %.80q: this custody reads %q; a newer one may read it", head.Schema, schema)
	}
	if !bytes.HasSuffix(data, []byte("\n")) {
		return errors.New("its line end is missing")
	}
	return Decode(data, v)
}
