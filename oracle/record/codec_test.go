package record

import (
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func exited(code int64, stdout, stderr Bytes) *Observation {
	return &Observation{
		Kind: KindCase, Role: "r", Name: "c", End: EndExit, ExitCode: &code,
		Started: new("2026-01-01T00:00:00.000000Z"), ElapsedNS: new(int64(0)), Stdout: stdout, Stderr: stderr,
	}
}

func TestAnyBytesRoundTrip(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := exited(rapid.Int64().Draw(t, "exit"), Bytes(rapid.SliceOf(rapid.Byte()).Draw(t, "out")), Bytes(rapid.String().Draw(t, "err")))
		want.Name = rapid.String().Draw(t, "name")
		var got Observation
		if err := got.ParseJSON(want.AppendJSON(nil)); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want, &got, cmp.AllowUnexported(got)); diff != "" {
			t.Fatal(diff)
		}
	})
}

func TestControlCharactersDoNotMultiplyARecord(t *testing.T) {
	want := exited(0, Bytes(make([]byte, 1<<20)), Bytes(make([]byte, maxControls)))
	line := want.AppendJSON(nil)
	var got Observation
	if err := got.ParseJSON(line); err != nil || got.Stdout != want.Stdout || got.Stderr != want.Stderr || len(line) > 3<<19 {
		t.Errorf("a line of %d bytes: %v", len(line), err)
	}
}

func TestParseRefusesLooseRecords(t *testing.T) {
	line := string(exited(7, "a\n", "").AppendJSON(nil))
	for name, edit := range map[string][2]string{
		"missing":      {`"signal":null,`, ``},
		"repeated":     {`"signal":null,`, `"signal":null,"signal":null,`},
		"unknown":      {`"stderr":""`, `"stderr":"","extra":1`},
		"leading zero": {`:7`, `:07`},
		"null stream":  {`"stderr":""`, `"stderr":null`},
		"idle base64":  {`"stderr":""`, `"stderr":{"base64":"YQ=="}`},
		"idle escape":  {`a\n`, `\u0061\n`},
		"long escape":  {`a\n`, `a\u000a`},
		"raw byte":     {`a\n`, "\xff"},
		"trailing":     {`"stderr":""}`, `"stderr":""}{}`},
	} {
		if err := new(Observation).ParseJSON([]byte(strings.Replace(line, edit[0], edit[1], 1))); err == nil {
			t.Errorf("%s: accepted", name)
		}
	}
}

func TestDecimal(t *testing.T) {
	for want, r := range map[Number]*big.Rat{"0.67": big.NewRat(2, 3), "100": big.NewRat(100, 1), "0": big.NewRat(-1, 1000), "-0.5": big.NewRat(-1, 2)} {
		if got := Decimal(r, 2); got != want {
			t.Errorf("%v: got %s, want %s", r, got, want)
		}
	}
}
