package oracle

import (
	"math/big"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

func exited(code int64, stdout, stderr Bytes) *Observation {
	return &Observation{
		Kind: Case, Role: "r", Name: "c", End: EndExit, ExitCode: &code,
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
		if diff := cmp.Diff(want, &got); diff != "" {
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

func TestCheckedAdd(t *testing.T) {
	for _, c := range []struct {
		input string
		o     *Observation
		want  Verdict
	}{
		{"4294967294", exited(0, "4294967295\n", ""), Verdict{Status: Passed}},
		{"4294967295", exited(0, "no\n", ""), Verdict{Status: Passed}},
		{"4294967295", exited(0, "0\n", ""), Verdict{Status: AssertionFailed, Reason: "stdout"}},
		{"0", exited(0, "1\r\n", ""), Verdict{Status: AssertionFailed, Reason: "stdout"}},
		{"0", exited(0, "1\n", "x"), Verdict{Status: AssertionFailed, Reason: "stderr"}},
		{"0", exited(42, "1\n", ""), Verdict{Status: TestError, Reason: "exit_code"}},
		{"0", &Observation{End: EndSignal}, Verdict{Status: TestError, Reason: "signal"}},
		{"0", &Observation{End: EndMemoryLimit}, Verdict{TestError, EndMemoryLimit, true}},
		{"0", &Observation{End: EndTimeout}, Verdict{Timeout, EndTimeout, true}},
		{"0", &Observation{End: EndSkipped}, Verdict{BuildFailed, "not_started", true}},
		{"0", nil, Verdict{Interrupted, "not_observed", true}},
	} {
		expect, err := CheckedAdd(c.input, "no")
		if got := expect.Judge(c.o); err != nil || got != c.want {
			t.Errorf("%s, %+v: got %v, %v; want %v", c.input, c.o, got, err, c.want)
		}
	}
	for _, input := range []string{"-1", "4294967296", "abc", "", "+1", "01", " 1"} {
		if _, err := CheckedAdd(input, "no"); err == nil {
			t.Errorf("accepted %q", input)
		}
	}
}

func TestClassifyEveryPair(t *testing.T) {
	var verdicts []Verdict
	for _, o := range []*Observation{
		exited(0, "", ""), exited(1, "", ""), {End: EndTimeout}, {End: EndOutputLimit}, {End: EndStartFailed}, {End: EndSkipped}, nil,
	} {
		verdicts = append(verdicts, new(Expect).Judge(o))
	}
	letters := map[string]string{BothPass: "P", Expected: "E", Unexpected: "U", BothFail: "F", Unobserved: "."}
	var got []string
	for _, suspect := range verdicts {
		row := ""
		for _, reference := range verdicts {
			row += letters[Classify(suspect, reference)]
		}
		got = append(got, row)
	}
	want := []string{"PUUU...", "EFFF...", ".FFF...", ".FFF...", ".......", ".......", "......."}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDecimal(t *testing.T) {
	for want, r := range map[Number]*big.Rat{"0.67": big.NewRat(2, 3), "100": big.NewRat(100, 1), "0": big.NewRat(-1, 1000), "-0.5": big.NewRat(-1, 2)} {
		if got := Decimal(r, 2); got != want {
			t.Errorf("%v: got %s, want %s", r, got, want)
		}
	}
}
