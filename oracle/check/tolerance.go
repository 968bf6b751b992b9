package check

import (
	"math/big"
	"regexp"
	"strings"

	"github.com/custody/custody/oracle/record"
)

var numberInText = regexp.MustCompile(`[-+]?(\d+(\.\d+)?|\.\d+)([eE][-+]?\d+)?`)

// near reports whether two texts have the same words, and numbers within the tolerance.
func near(t record.Tolerance, got, want string) bool {
	for {
		gotWords, gotNumber, gotRest := cutNumber(got)
		wantWords, wantNumber, wantRest := cutNumber(want)
		if gotWords != wantWords && !sameWords(gotWords, strings.Fields(wantWords)) {
			return false
		}
		if gotNumber != wantNumber && !within(gotNumber.Rat(), wantNumber.Rat(), t.Absolute.Rat(), t.Relative.Rat()) {
			return false
		}
		if wantNumber == "" {
			return true
		}
		got, want = gotRest, wantRest
	}
}

func sameWords(text string, want []string) bool {
	for word := range strings.FieldsSeq(text) {
		if len(want) == 0 || word != want[0] {
			return false
		}
		want = want[1:]
	}
	return len(want) == 0
}

func cutNumber(text string) (before string, number record.Number, after string) {
	at := numberInText.FindStringIndex(text)
	if at == nil {
		return text, "", ""
	}
	return text[:at[0]], record.Number(text[at[0]:at[1]]), text[at[1]:]
}

func within(got, want, absolute, relative *big.Rat) bool {
	if got == nil || want == nil {
		return false
	}
	off, size := distance(got, want), new(big.Rat).Abs(want)
	return off.Sign() == 0 || absolute != nil && off.Cmp(absolute) <= 0 || relative != nil && off.Cmp(size.Mul(size, relative)) <= 0
}
