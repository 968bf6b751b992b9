package juliet_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
)

func exitedWith(code int64, stdout, stderr string) *record.Observation {
	return &record.Observation{End: record.EndExit, ExitCode: &code, Stdout: record.Bytes(stdout), Stderr: record.Bytes(stderr)}
}

func TestArithmeticOnEveryChar(t *testing.T) {
	operations := map[string]func(int) int{
		juliet.Increment: func(x int) int { return x + 1 },
		juliet.Decrement: func(x int) int { return x - 1 },
		juliet.Square:    func(x int) int { return x * x },
	}
	for signed, least := range map[bool]int{true: -128, false: 0} {
		for name, apply := range operations {
			a := juliet.Arithmetic{Type: juliet.Integer{Bits: 8, Signed: signed}, Operation: name, Refusal: "no"}
			for x := least; x < least+256; x++ {
				want := "no"
				if r := apply(x); least <= r && r < least+256 {
					want = fmt.Sprintf("%02x", uint32(r))
				}
				if got, err := a.Answers(strconv.Itoa(x)); err != nil || !slices.Equal(got.Lines, []string{want}) {
					t.Fatalf("%s of %d (signed %v) = %v, %v; want %s", name, x, signed, got.Lines, err, want)
				}
			}
		}
	}
}

func TestArithmeticAnswers(t *testing.T) {
	i32, u32, i64 := juliet.Integer{Bits: 32, Signed: true}, juliet.Integer{Bits: 32}, juliet.Integer{Bits: 64, Signed: true}
	for _, test := range []struct {
		integer      juliet.Integer
		operation    string
		inputs, want []string
	}{
		{u32, juliet.Square, []string{"65535", "65536", "4294967295"}, []string{"4294836225", "no", "no"}},
		{i64, juliet.Square, []string{"-3037000499", "-9223372036854775808"}, []string{"9223372030926249001", "no"}},
		{i32, juliet.DoublePositive, []string{"0", "-5", "1073741823", "1073741824"}, []string{"2147483646", "no"}},
		{i32, juliet.DoubleNegative, []string{"0", "5", "-1073741824", "-1073741825"}, []string{"-2147483648", "no"}},
		{i32, juliet.Quotient, []string{"-3", "0", "0.5", "0.00000001"}, []string{"-33", "no", "200", "no"}},
		{i32, juliet.Remainder, []string{"-3", "0"}, []string{"1", "no"}},
	} {
		got, err := juliet.Arithmetic{Type: test.integer, Operation: test.operation, Refusal: "no"}.Answers(test.inputs...)
		if err != nil || !slices.Equal(got.Lines, test.want) {
			t.Errorf("%s of %v = %v, %v; want %v", test.operation, test.inputs, got.Lines, err, test.want)
		}
	}
	for _, input := range []string{"-1", "4294967296", "abc", "1e9", "0.5", "1/2", ""} {
		if _, err := (juliet.Arithmetic{Type: u32, Operation: juliet.Increment}).Answers(input); err == nil {
			t.Errorf("input %q was accepted", input)
		}
	}
	for _, a := range []juliet.Arithmetic{{Type: u32, Operation: "cube"}, {Type: juliet.Integer{Bits: 1 << 30}, Operation: juliet.Square}} {
		if _, err := a.Answers("1"); err == nil {
			t.Errorf("%+v was accepted", a)
		}
	}
}

func TestAnswersNameTheFault(t *testing.T) {
	answers := juliet.Answers{Lines: []string{"4", "no"}, Refusal: "no"}
	for stdout, want := range map[string]string{
		"4\nno\n": "", "4\n-2\n": "unchecked_result", "no\nno\n": "needless_refusal", "no\n1\n": "unchecked_result",
		"5\nno\n": "stdout", "4\nno": "stdout", "4\n": "stdout", "4\nsorry\n": "stdout", "": "stdout",
	} {
		if got := answers.Judge(exitedWith(0, stdout, "")); got.Reason != want || (got.Status == check.Passed) != (want == "") {
			t.Errorf("%q: %+v, want reason %q", stdout, got, want)
		}
	}
	if got := answers.Judge(exitedWith(0, "4\nno\n", "warning")); got.Reason != "stderr" {
		t.Errorf("with stderr: %+v", got)
	}
}
