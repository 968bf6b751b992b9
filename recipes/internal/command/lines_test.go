package command

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/oracle/record"
)

func TestACaseIsSpeltAsTheLibrarySpellsIt(t *testing.T) {
	if n := reflect.TypeFor[record.Case]().NumField() + reflect.TypeFor[record.Expect]().NumField() + reflect.TypeFor[record.Keep]().NumField() + reflect.TypeFor[record.Check]().NumField(); n != 24 {
		t.Errorf("a case has %d fields; teach appendCase the new one", n)
	}
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"", "a", "é\u2028<&>", "\"\\\n\x01", "\xff", "\uffee", "😀", strings.Repeat("\x01", 5000)}
	text := func() string { return texts[random.IntN(len(texts))] }
	changes := []func(*record.Case){
		func(c *record.Case) { c.Args = append(c.Args, text()) },
		func(c *record.Case) { c.Name = text() },
		func(c *record.Case) { c.Stdin = record.Bytes(text()) },
		func(c *record.Case) { c.Expect.Exit = 3 },
		func(c *record.Case) { c.Expect.Stdout = new(record.Bytes(text())) },
		func(c *record.Case) { c.Expect.Stderr = new(record.Bytes(text())) },
		func(c *record.Case) { c.Expect.OtherExits = []int64{4} },
		func(c *record.Case) {
			c.Checks = append(c.Checks, record.Check{Of: text(), Matches: text(), Digest: text()})
		},
		func(c *record.Case) { c.Checks = append(c.Checks, record.Check{JUnit: true, Min: "-1", Max: "0.5"}) },
		func(c *record.Case) {
			c.Checks = append(c.Checks, record.Check{Equals: new(record.Bytes(text())), Tolerance: record.Tolerance{Absolute: "1", Relative: "2"}})
		},
		func(c *record.Case) {
			c.Keep.Uncompared, c.Expect.OtherExits, c.Outputs = []string{}, []int64{}, []string{}
		},
		func(c *record.Case) { c.Env = map[string]string{"😀": "1", "\uffee": "2", text(): text()} },
		func(c *record.Case) { c.Keep.Written = true },
		func(c *record.Case) { c.Keep.DigestOnly = []string{"stdout"} },
		func(c *record.Case) { c.Keep.Uncompared = []string{"a"} },
		func(c *record.Case) { c.Outputs = []string{"a"} },
		func(c *record.Case) { c.StdinFile = "a" },
	}
	for range 3000 {
		var c record.Case
		for range random.IntN(6) {
			changes[random.IntN(len(changes))](&c)
		}
		want, wantErr := json.Marshal(&c, json.Deterministic(true))
		got, err := appendCase([]byte("before\n"), &c)
		if (err != nil) != (wantErr != nil) || err == nil && string(got) != "before\n"+string(want)+"\n" {
			t.Fatalf("got %.200s, %v; want %.200s, %v", got, err, want, wantErr)
		}
	}
}
