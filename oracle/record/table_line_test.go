package record

import (
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
)

func readsLine(version Version, line string, c *Case) bool {
	reader := caseReader{cursor: cursor[string]{arena: new(arena)}, version: version}
	return reader.read(line, c)
}

func (c *Case) parsePlain(line string) bool { return readsLine(V2, line, c) }

func fullCase() *Case {
	text := new(Bytes("é\n\"long enough for two words\""))
	return &Case{
		Args: []string{"a", ""}, Env: map[string]string{"a": "1", "c": "2"}, Name: "n", Outputs: []string{"o"}, Stdin: "\xff", StdinFile: "f",
		Expect: Expect{Exit: 1, OtherExits: []int64{2, -3}, Stderr: new(Bytes("")), Stdout: text},
		Keep:   Keep{DigestOnly: []string{"d"}, Uncompared: []string{"u"}, Written: true},
		Checks: []Check{
			{Of: "o", Equals: text, Tolerance: Tolerance{"0.5", "10"}, Matches: `\d`, Digest: "d", JUnit: true, Min: "-1", Max: "0"},
			{Of: "p"},
		},
	}
}

func TestEveryFieldOfACaseIsReadWithoutTheLibrary(t *testing.T) {
	want := fullCase()
	for _, part := range []any{*want, want.Expect, want.Keep, want.Checks[0], want.Checks[0].Tolerance} {
		for field, value := range reflect.ValueOf(part).Fields() {
			if value.IsZero() {
				t.Errorf("fullCase leaves out %s", field.Name)
			}
		}
	}
	line, _ := json.Marshal(want, json.Deterministic(true))
	if got := new(Case); !readsLine(V2, string(line), got) || !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v", line, got)
	}
}

func TestTheCaseReaderAgreesWithTheLibraryAfterEverySmallEdit(t *testing.T) {
	agree := func(version Version, line string) {
		var got, want Case
		if !readsLine(version, line, &got) {
			return
		}
		err := json.Unmarshal([]byte(line), &want, json.RejectUnknownMembers(true))
		if err != nil || version.Check(&want) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%s in version %d: got %+v; the library gives %+v, %v", line, version, got, want, err)
		}
	}
	encoded, _ := json.Marshal(fullCase(), json.Deterministic(true))
	line := string(encoded)
	for i := range len(line) {
		for _, b := range []byte("\x00\x80 \"\\,-.:019aceu{}[]") {
			agree(V2, line[:i]+string([]byte{b})+line[i+1:])
			agree(V2, line[:i]+string([]byte{b})+line[i:])
		}
		for end := i; end <= len(line); end++ {
			agree(V2, line[:i]+line[end:])
		}
	}
	agree(V1, `{"expect":{"other_exits":[1]},"name":"a"}`)
	agree(V1, `{"keep":{"written":true},"name":"a"}`)
}

func TestCasesOfOneTableDoNotShareTheirLists(t *testing.T) {
	cases, err := ParseTable([]byte(strings.Repeat(`{"args":["a\n"],"name":"n"}`+"\n", 100)), V2)
	if err != nil || len(cases) != 100 {
		t.Fatal(len(cases), err)
	}
	for i := range cases {
		if cases[i].Args = append(cases[i].Args, "b"); cases[i].Args[0] != "a\n" {
			t.Fatalf("case %d has %q", i, cases[i].Args)
		}
	}
}

func BenchmarkTable(b *testing.B) {
	given := []byte(strings.Repeat(`{"args":["104000"],"name":"case-104000"}`+"\n", 1000))
	expected := []byte(strings.Repeat(`{"expect":{"stdout":"104000\n"},"name":""}`+"\n", 1000))
	for b.Loop() {
		if _, err := ParseTable(given, V2); err != nil || ScanTable(expected, V2, func(*Case) {}) != nil {
			b.Fatal("a table was refused")
		}
	}
}
