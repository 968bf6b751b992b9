package check

import (
	"math/big"
	"testing"

	"pgregory.net/rapid"

	"github.com/custody/custody/oracle/record"
)

func TestNumbersAreReadAndSummedAsTheLibraryDoes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var got fraction
		var want big.Rat
		for _, text := range rapid.SliceOfN(rapid.StringMatching(`-?\d{1,12}(\.\d{0,12})?(e-?\d\d)?`), 1, 20).Draw(t, "numbers") {
			exact, _ := new(big.Rat).SetString(text)
			value := record.Number(text).Rat()
			if value.String() != exact.String() { // in lowest terms
				t.Fatalf("%s was read as %v", text, value)
			}
			got.add(value)
			want.Add(&want, exact)
		}
		if total := new(big.Rat).SetFrac(&got.numerator, &got.denominator); total.Cmp(&want) != 0 {
			t.Fatalf("the sum is %v, not %v", total, &want)
		}
	})
}
