package ledger_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/custody/custody/ledger"
)

func TestDecodeIsStrict(t *testing.T) {
	type document struct {
		Schema string `json:"schema"`
		Big    int64  `json:"big"`
	}
	var got document
	must(t, ledger.DecodeDocument([]byte(`{"big":9007199254740993,"schema":"v1"}`+"\n"), "v1", &got))
	if got.Big != 1<<53+1 {
		t.Errorf("a large integer became %d", got.Big)
	}
	for text, want := range map[string]string{
		`{"big":1,"new":1,"schema":"v2"}`: `unknown schema "v2"`,
		`{"big":1,"new":1,"schema":"v1"}`: `unknown object member name "new"`,
		`{"big":1,"big":1,"schema":"v1"}`: `duplicate`,
		`{"schema":"v1"}`:                 `a field is missing`,
		`{"big":null,"schema":"v1"}`:      `canonical`,
		`{"schema":"v1","big":1}`:         `canonical`,
	} {
		if err := ledger.DecodeDocument([]byte(text+"\n"), "v1", new(document)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseJournal(f *testing.F) {
	line, err := ledger.Encode(ledger.Entry{Schema: "custody/journal/v1", Previous: ledger.Sum(nil)})
	if err != nil {
		f.Fatal(err)
	}
	f.Add(append(line, `{"torn`...))
	f.Fuzz(func(t *testing.T, data []byte) {
		journal, err := ledger.ParseJournal(data)
		if err != nil {
			return
		}
		var again []byte
		for _, entry := range journal.Entries {
			line, err := ledger.Encode(entry)
			must(t, err)
			again = append(again, line...)
		}
		if !bytes.Equal(again, journal.Whole) {
			t.Fatalf("accepted a second spelling: %q", data)
		}
	})
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
