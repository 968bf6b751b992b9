package check

import (
	"cmp"
	"math/big"
	"math/bits"
)

// order is Rat.Cmp, without its allocations for the small numbers that times are.
func order(a, b *big.Rat) int {
	if !fitsWords(a) || !fitsWords(b) {
		return a.Cmp(b)
	}
	highA, lowA := bits.Mul64(a.Num().Uint64(), b.Denom().Uint64())
	highB, lowB := bits.Mul64(b.Num().Uint64(), a.Denom().Uint64())
	return cmp.Or(cmp.Compare(highA, highB), cmp.Compare(lowA, lowB))
}

func fitsWords(x *big.Rat) bool { return x.Num().IsUint64() && x.Denom().IsUint64() }
