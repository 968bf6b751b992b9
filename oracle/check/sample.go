package check

import (
	"math/big"
	"slices"

	"github.com/custody/custody/oracle/record"
)

// Statistics names the judge Sample in plans.
const Statistics = "statistics/v1"

const (
	// maxRanked bounds the values that a sample keeps for its median.
	maxRanked = 100_000
	// meanPlaces is how many more places a mean has than the sum that it divides.
	meanPlaces = 6
)

// Sample summarises decimal numbers exactly. The zero value is ready.
type Sample struct {
	count    int64
	sum      fraction
	min, max *big.Rat
	ranked   []*big.Rat
}

// fraction is a sum over a multiple of all its terms' denominators. A big.Rat would reduce it after each term.
type fraction struct{ numerator, denominator, factor, rest, term big.Int }

func (s *fraction) add(value *big.Rat) {
	if s.denominator.Sign() == 0 {
		s.denominator.SetInt64(1)
	}
	if s.factor.QuoRem(&s.denominator, value.Denom(), &s.rest); s.rest.Sign() != 0 {
		missing := new(big.Rat).SetFrac(&s.denominator, value.Denom())
		s.numerator.Mul(&s.numerator, missing.Denom())
		s.denominator.Mul(&s.denominator, missing.Denom())
		s.factor.Set(missing.Num())
	}
	s.numerator.Add(&s.numerator, s.term.Mul(&s.factor, value.Num()))
}

// Add takes a value, which must not change afterwards.
func (s *Sample) Add(value *big.Rat) {
	s.sum.add(value)
	if s.min == nil || order(value, s.min) < 0 {
		s.min = value
	}
	if s.max == nil || order(value, s.max) > 0 {
		s.max = value
	}
	if s.count++; s.count <= maxRanked {
		s.ranked = append(s.ranked, value)
	} else {
		s.ranked = nil
	}
}

// Report sets "count" and, if there are values, "sum", "mean", "min" and "max".
// Up to 100,000 values also have a "median" and a "mad", the median of their
// distances from it. Only the mean is rounded.
func (s *Sample) Report(m record.Metrics, prefix string) {
	if m[prefix+"count"] = record.Int(s.count); s.count == 0 {
		return
	}
	total := new(big.Rat).SetFrac(&s.sum.numerator, &s.sum.denominator)
	places, _ := total.FloatPrec()
	m[prefix+"mean"] = record.Decimal(new(big.Rat).Quo(total, big.NewRat(s.count, 1)), places+meanPlaces)
	m[prefix+"sum"], m[prefix+"min"], m[prefix+"max"] = record.Exact(total), record.Exact(s.min), record.Exact(s.max)
	if s.ranked == nil {
		return
	}
	middle := median(s.ranked)
	distances := make([]*big.Rat, len(s.ranked))
	for i, value := range s.ranked {
		distances[i] = distance(value, middle)
	}
	m[prefix+"median"], m[prefix+"mad"] = record.Exact(middle), record.Exact(median(distances))
}

func median(values []*big.Rat) *big.Rat {
	slices.SortFunc(values, order)
	both := new(big.Rat).Add(values[(len(values)-1)/2], values[len(values)/2])
	return both.Quo(both, big.NewRat(2, 1))
}

func distance(a, b *big.Rat) *big.Rat {
	difference := new(big.Rat).Sub(a, b)
	return difference.Abs(difference)
}
