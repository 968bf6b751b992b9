package portable

import (
	"math"
	"math/big"
)

// Sum adds floats with no rounding, so their order cannot show in the result.
// Its zero value is 0.
type Sum struct {
	// parts do not overlap, and grow in magnitude (Shewchuk's expansion).
	parts []float64
}

// Add adds x.
func (s *Sum) Add(x float64) {
	kept := s.parts[:0]
	for _, part := range s.parts {
		sum := exactSum(x, part)
		if sum.lo != 0 && finite(sum.hi) {
			kept = append(kept, sum.lo)
		}
		x = sum.hi
	}
	kept = append(kept, x)
	s.parts = kept
}

// Float is the float nearest to the sum.
func (s *Sum) Float() float64 { return s.wide().hi }

// Over is the sum divided by n.
func (s *Sum) Over(n int) float64 {
	total := s.wide()
	if !finite(total.hi) {
		return total.hi
	}
	return total.Div(Widen(float64(n))).hi
}

// everyBit spans the exponents of all floats.
const everyBit = 2200

// wide depends on the sum alone, however it is split into parts.
func (s *Sum) wide() Wide {
	switch n := len(s.parts); {
	case n == 0:
		return Wide{}
	case n == 1 || !finite(s.parts[n-1]):
		return Widen(s.parts[n-1])
	case n == 2:
		return exactSum(s.parts[0], s.parts[1])
	}
	total := new(big.Float).SetPrec(everyBit)
	for _, part := range s.parts {
		total.Add(total, big.NewFloat(part))
	}
	hi, _ := total.Float64()
	lo, _ := total.Sub(total, big.NewFloat(hi)).Float64()
	return Wide{hi, lo}
}

func finite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }
