package check

import (
	"cmp"
	"math/big"
)

// order is Rat.Cmp, without its allocations for the small numbers that most times are.
func order(a, b *big.Rat) int {
	if !productFits(a.Num(), b.Denom()) || !productFits(b.Num(), a.Denom()) {
		return a.Cmp(b)
	}
	return cmp.Compare(a.Num().Uint64()*b.Denom().Uint64(), b.Num().Uint64()*a.Denom().Uint64())
}

func productFits(x, y *big.Int) bool { return x.Sign() >= 0 && x.BitLen()+y.BitLen() <= 64 }
