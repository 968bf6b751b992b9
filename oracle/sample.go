package oracle

import (
	"math/big"
	"regexp"
	"slices"
)

// Statistics names the judge Sample in plans.
const Statistics = "statistics/v1"

const (
	// maxRanked bounds the values that a sample keeps for its median.
	maxRanked = 100_000
	// maxNumberBytes and a short exponent keep exact arithmetic cheap, and admit every double.
	maxNumberBytes = 400
	// meanPlaces is how many more places a mean has than the sum that it divides.
	meanPlaces = 6
)

var plainNumber = regexp.MustCompile(`^[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?$`)

// Rat is the number's exact value, or nil if its text is no decimal number.
func (n Number) Rat() *big.Rat {
	if len(n) > maxNumberBytes || !plainNumber.MatchString(string(n)) {
		return nil
	}
	value, _ := new(big.Rat).SetString(string(n))
	return value
}

// Exact writes a terminating decimal with all its places.
func Exact(r *big.Rat) Number {
	places, _ := r.FloatPrec()
	return Decimal(r, places)
}

// Sample summarises decimal numbers exactly. The zero value is ready.
type Sample struct {
	count    int64
	sum      big.Rat
	min, max *big.Rat
	ranked   []*big.Rat
}

// Add takes a value, which must not change afterwards.
func (s *Sample) Add(value *big.Rat) {
	s.sum.Add(&s.sum, value)
	if s.min == nil || value.Cmp(s.min) < 0 {
		s.min = value
	}
	if s.max == nil || value.Cmp(s.max) > 0 {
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
func (s *Sample) Report(m Metrics, prefix string) {
	if m[prefix+"count"] = Int(s.count); s.count == 0 {
		return
	}
	places, _ := s.sum.FloatPrec()
	m[prefix+"mean"] = Decimal(new(big.Rat).Quo(&s.sum, big.NewRat(s.count, 1)), places+meanPlaces)
	m[prefix+"sum"], m[prefix+"min"], m[prefix+"max"] = Exact(&s.sum), Exact(s.min), Exact(s.max)
	if s.ranked == nil {
		return
	}
	middle := median(s.ranked)
	distances := make([]*big.Rat, len(s.ranked))
	for i, value := range s.ranked {
		distances[i] = distance(value, middle)
	}
	m[prefix+"median"], m[prefix+"mad"] = Exact(middle), Exact(median(distances))
}

func median(values []*big.Rat) *big.Rat {
	slices.SortFunc(values, (*big.Rat).Cmp)
	both := new(big.Rat).Add(values[(len(values)-1)/2], values[len(values)/2])
	return both.Quo(both, big.NewRat(2, 1))
}

func distance(a, b *big.Rat) *big.Rat {
	difference := new(big.Rat).Sub(a, b)
	return difference.Abs(difference)
}
