package oracle

import (
	"reflect"
	"testing"

	"github.com/go-json-experiment/json"
)

func FuzzParserAgreesWithTheDecoder(f *testing.F) {
	const head = `{"kind":"case","role":"r","name":"né\"","end":"exit","exit_code":`
	const tail = `,"signal":null,"started":"t","elapsed_ns":9223372036854775807,"cpu_ns":0,"peak_bytes":null,"stdout":"a\n","stderr":""}`
	for _, code := range []string{"0", "null", "007", "-1", "9223372036854775808", ""} {
		f.Add(head + code + tail)
	}
	f.Add(string(exited(0, "é\"\n\x1b", "\xff").AppendJSON(nil)))
	f.Fuzz(func(t *testing.T, line string) {
		var parser Parser
		if _, err := parser.Parse([]byte(head + "5" + tail)); err != nil { // nothing of it may be left
			t.Fatal(err)
		}
		got, err := parser.Parse([]byte(line))
		if err != nil {
			return
		}
		var want Observation
		if err := json.Unmarshal([]byte(line), &want); err != nil || !reflect.DeepEqual(got, &want) {
			t.Errorf("%s: got %+v, and the decoder gives %+v, %v", line, got, want, err)
		}
		if again := string(got.AppendJSON(nil)); again != line {
			t.Errorf("%s is a second spelling of %s", line, again)
		}
	})
}
