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
	if n := reflect.TypeFor[record.Case]().NumField() + reflect.TypeFor[record.Expect]().NumField() + reflect.TypeFor[record.Keep]().NumField(); n != 16 {
		t.Errorf("a case has %d fields; teach appendPlainCase the new one", n)
	}
	random := rand.New(rand.NewPCG(1, 2))
	texts := []string{"", "a", "é\u2028<&>", "\"\\\n\x01", "\xff", strings.Repeat("\x01", 5000)}
	text := func() string { return texts[random.IntN(len(texts))] }
	changes := []func(*record.Case){
		func(c *record.Case) { c.Args = append(c.Args, text()) },
		func(c *record.Case) { c.Name = text() },
		func(c *record.Case) { c.Stdin = record.Bytes(text()) },
		func(c *record.Case) { c.Expect.Exit = 3 },
		func(c *record.Case) { c.Expect.Stdout = new(record.Bytes(text())) },
		func(c *record.Case) { c.Expect.Stderr = new(record.Bytes(text())) },
		func(c *record.Case) { c.Expect.OtherExits = []int64{4} },
		func(c *record.Case) { c.Checks = []record.Check{{Of: "stdout"}} },
		func(c *record.Case) { c.Env = map[string]string{"b": "1", "a": "2"} },
		func(c *record.Case) { c.Keep.Written = true },
		func(c *record.Case) { c.Keep.DigestOnly = []string{"stdout"} },
		func(c *record.Case) { c.Keep.Uncompared = []string{"a"} },
		func(c *record.Case) { c.Outputs = []string{"a"} },
		func(c *record.Case) { c.StdinFile = "a" },
	}
	for range 3000 {
		var c record.Case
		for range random.IntN(4) {
			changes[random.IntN(len(changes))](&c)
		}
		want, wantErr := json.Marshal(&c, json.Deterministic(true))
		got, err := appendCase([]byte("before\n"), &c)
		if (err != nil) != (wantErr != nil) || err == nil && string(got) != "before\n"+string(want)+"\n" {
			t.Fatalf("got %.200s, %v; want %.200s, %v", got, err, want, wantErr)
		}
	}
}
