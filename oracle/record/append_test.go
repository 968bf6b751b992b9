package record

import (
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Splicing the streams in must give the encoder's own bytes, whatever the other fields hold.
func FuzzAppendJSONMatchesTheEncoder(f *testing.F) {
	f.Add(`,"stdout":"","stderr":""`, "\x00<\u2028\x7f\"", "\xff")
	f.Fuzz(func(t *testing.T, name, stdout, stderr string) {
		o := &Observation{Name: name, Note: name, Stdout: Bytes(stdout), Stderr: Bytes(stderr)}
		want, err := json.Marshal(o, jsontext.AllowInvalidUTF8(true))
		if got := o.AppendJSON([]byte("x")); err != nil || string(got) != "x"+string(want) {
			t.Errorf("got %s, want x%s (%v)", got, want, err)
		}
	})
}
