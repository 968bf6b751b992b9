package record

import (
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"pgregory.net/rapid"
)

// agreeWithTheDecoder requires the parser to take a line exactly if the JSON library reads it and writes it back unchanged.
func agreeWithTheDecoder(t rapid.TB, line string) {
	var want Observation
	canonical := json.Unmarshal([]byte(line), &want) == nil && string(want.AppendJSON(nil)) == line
	canonical = canonical && (want.Model == nil || want.Calls == nil) // each version has its own form
	shared, copied := *exited(5, "left", "over"), Observation{Note: "left over"}
	for got, err := range map[*Observation]error{
		&shared: parseObservation(line, &shared, new(pointees)),
		&copied: parseObservation([]byte(line), &copied, new(pointees)),
	} {
		if canonical != (err == nil) || canonical && !reflect.DeepEqual(got, &want) {
			t.Fatalf("%q (canonical: %v): got %+v, %v; the decoder gives %+v", line, canonical, got, err, want)
		}
	}
}

// fullRecord has every field, and every kind of escape.
func fullRecord() string {
	o := exited(-1<<63, "é\"\\\b\f\n\r\t\v\x00\x1b\x7f", "\xff")
	o.Note, o.Masked, o.CPUNS = "n", true, new(int64(1<<63-1))
	o.Files = []OutputFile{{Path: "p", Problem: "q", Data: "d", Digest: "s"}, {}}
	o.Model = &ModelCalls{Remote: true, ReplayedFrom: "r", Dropped: 1, Calls: []ModelCall{
		{Request: "\xff\xfe", Header: map[string]string{"": "", "a": "1", "b": "2"}, Problem: "p", Detail: "d", Masked: true}, {},
	}}
	return string(o.AppendJSON(nil))
}

func FuzzParserAgreesWithTheDecoder(f *testing.F) {
	f.Add(fullRecord())
	plain := string(exited(7, "", "").AppendJSON(nil))
	for _, code := range []string{"0", "-0", "null", "007", "-1", "9223372036854775808", "-9223372036854775809", "18446744073709551617", ""} {
		f.Add(strings.Replace(plain, ":7", ":"+code, 1))
	}
	for _, stream := range []string{
		`"` + strings.Repeat(`\u0000`, maxControls) + `"`,
		`"` + strings.Repeat(`\u0000`, maxControls+1) + `"`,
		`{"base64":"` + strings.Repeat("////", 1024) + `/w=="}`,
		`{"base64":"` + strings.Repeat("////", 1023) + `/w==/w=="}`,
		`{"base64":"/w` + "\r" + `=="}`,
	} {
		f.Add(strings.Replace(plain, `"stdout":""`, `"stdout":`+stream, 1))
	}
	f.Fuzz(func(t *testing.T, line string) { agreeWithTheDecoder(t, line) })
}

func TestParserAgreesWithTheDecoderAfterEverySmallEdit(t *testing.T) {
	line := fullRecord()
	for i := range len(line) {
		for _, b := range []byte("\x00\x80 \"\\,-/0189=AFacux}]") {
			agreeWithTheDecoder(t, line[:i]+string([]byte{b})+line[i+1:])
		}
		agreeWithTheDecoder(t, line[:i]+line[i+1:])
		agreeWithTheDecoder(t, line[:i])
	}
}

// A field that is added to the types, and not to the parser, fails here.
func TestEveryObservationIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o := rapid.Make[Observation]().Draw(t, "observation")
		agreeWithTheDecoder(t, string(o.AppendJSON(nil)))
	})
}
