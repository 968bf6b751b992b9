package check

import (
	"math/big"
	"strings"
	"testing"
)

func TestOrderIsExact(t *testing.T) {
	values := []*big.Rat{new(big.Rat)}
	for text := range strings.FieldsSeq(`0 1 -1 -0.5 0.5 0.000000001 1.000000001 1.000000002 1e-19 3e-19 1e-20 1e19 1e20
		18446744073709551615 18446744073709551616 1.8446744073709551613 1.8446744073709551611 0.9999999999999999999`) {
		value, _ := new(big.Rat).SetString(text)
		values = append(values, value)
	}
	for _, a := range values {
		for _, b := range values {
			if got := order(a, b); got != a.Cmp(b) {
				t.Errorf("%v against %v gives %d", a, b, got)
			}
		}
	}
}
