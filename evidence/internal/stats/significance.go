package stats

import (
	"cmp"
	"math"
	"slices"

	"github.com/custody/custody/evidence/internal/portable"
)

// marked is a value to rank. A test adds up the ranks of those in its first group.
type marked struct {
	value float64
	first bool
}

// ranking has its ranks doubled, which keeps the mean rank of a tie whole.
type ranking struct {
	doubled []int64
	// ofFirst adds up the first group's doubled ranks.
	ofFirst int64
	// ties adds up t³-t over each t values that are equal.
	ties float64
}

func rank(items []marked) ranking {
	slices.SortFunc(items, func(a, b marked) int { return cmp.Compare(a.value, b.value) })
	var r ranking
	for start, end := 0, 0; start < len(items); start = end {
		for end < len(items) && items[end].value == items[start].value {
			end++
		}
		doubled := int64(start + end + 1)
		for _, item := range items[start:end] {
			r.doubled = append(r.doubled, doubled)
			if item.first {
				r.ofFirst += doubled
			}
		}
		t := float64(end - start)
		r.ties += float64(float64(t*(t-1)) * (t + 1))
	}
	return r
}

// Wilcoxon is the two-sided p-value of the signed-rank test. Like SciPy, it
// drops zeros, and is exact up to 50 differences, or 13 with ties or zeros.
func Wilcoxon(differences []float64) float64 {
	if len(differences) == 0 {
		return math.NaN()
	}
	var items []marked
	for _, d := range differences {
		if d != 0 {
			items = append(items, marked{math.Abs(d), d > 0})
		}
	}
	r := rank(items)
	plain := r.ties == 0 && len(items) == len(differences)
	if len(differences) <= 13 || (plain && len(differences) <= 50) {
		return signedRankExact(r)
	}
	if len(items) == 0 {
		return math.NaN()
	}
	n := float64(len(items))
	pairs := float64(n * (n + 1))
	variance := (float64(pairs*(n+n+1)) - float64(r.ties/2)) / 24
	distance := float64(float64(r.ofFirst)/2) - float64(pairs/4)
	return portable.NormalTails(distance / math.Sqrt(variance))
}

// signedRankExact counts the ways to sign the ranks that give a sum as far out.
func signedRankExact(r ranking) float64 {
	n := int64(len(r.doubled))
	ways := make([]int64, min(r.ofFirst, n*(n+1)-r.ofFirst)+1)
	ways[0] = 1
	for _, doubled := range r.doubled {
		for sum := int64(len(ways)) - 1; sum >= doubled; sum-- {
			ways[sum] += ways[sum-doubled]
		}
	}
	var tail int64
	for _, count := range ways {
		tail += count
	}
	return min(1, math.Ldexp(float64(tail), 1-len(r.doubled)))
}

// MannWhitney is the two-sided p-value of the U test. Like SciPy, it is exact
// where nothing ties and a group has at most 8 values, and otherwise corrects for continuity.
func MannWhitney(first, second []float64) float64 {
	m, n := int64(len(first)), int64(len(second))
	if m == 0 || n == 0 {
		return math.NaN()
	}
	var items []marked
	for _, x := range first {
		items = append(items, marked{x, true})
	}
	for _, x := range second {
		items = append(items, marked{x, false})
	}
	r := rank(items)
	doubledU := r.ofFirst - m*(m+1)
	doubledU = min(doubledU, 2*m*n-doubledU)
	if r.ties == 0 && min(m, n) <= 8 {
		return rankSumExact(int(doubledU/2), int(min(m, n)), int(max(m, n)))
	}
	doubledDistance := m*n - doubledU - 1
	if doubledDistance <= 0 {
		return 1
	}
	all := float64(m + n)
	variance := float64(float64(m*n)*(all+1-r.ties/float64(all*(all-1)))) / 12
	return portable.NormalTails(float64(float64(doubledDistance)/2) / math.Sqrt(variance))
}

// rankSumExact counts the orders of two groups that give at most u. They are
// the coefficients of the product, for i from 1 to few, of (1-q^(many+i)) / (1-q^i).
func rankSumExact(u, few, many int) float64 {
	ways := make([]portable.Wide, u+1)
	ways[0] = portable.Widen(1)
	orders := portable.Widen(1)
	for i := 1; i <= few; i++ {
		for sum := u; sum >= many+i; sum-- {
			ways[sum] = ways[sum].Sub(ways[sum-many-i])
		}
		for sum := i; sum <= u; sum++ {
			ways[sum] = ways[sum].Add(ways[sum-i])
		}
		orders = orders.Mul(portable.Widen(float64(many + i))).Div(portable.Widen(float64(i)))
	}
	var tail portable.Wide
	for _, count := range ways {
		tail = tail.Add(count)
	}
	return min(1, tail.Add(tail).Div(orders).Float())
}

// McNemar is the exact two-sided p-value, from the pairs in which only the first, or only the second, succeeded.
func McNemar(onlyFirst, onlySecond int) float64 {
	if onlyFirst == onlySecond {
		return 1
	}
	tail := portable.FairCoinTail(min(onlyFirst, onlySecond), onlyFirst+onlySecond)
	return min(1, tail+tail)
}
