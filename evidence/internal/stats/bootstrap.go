package stats

import (
	"math"
	"math/bits"
	"slices"

	"github.com/custody/custody/evidence/internal/portable"
)

// Resamples is how many times a bootstrap of n values draws n of them.
func Resamples(n int) int {
	if n > 1000 {
		return 1999
	}
	return 9999
}

// enoughToResample reports whether the range of n values can hold their
// population's median as often as level asks. No bootstrap's interval is wider.
func enoughToResample(n int, level float64) bool {
	return n >= 2 && math.Ldexp(1, 1-n) <= 1-level
}

// generator is SplitMix64. It is written here, since the library's algorithms may change.
type generator uint64

func (g *generator) below(n int) int {
	*g += 0x9e3779b97f4a7c15
	z := uint64(*g)
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	index, _ := bits.Mul64(z^z>>31, uint64(n))
	return int(index)
}

// percentiles is the middle of a statistic's distribution, without the given share of it in both tails together.
func percentiles(n int, tails float64, resample func(*generator) float64) Interval {
	var draws generator
	statistics := make([]float64, Resamples(n))
	for i := range statistics {
		statistics[i] = resample(&draws)
	}
	slices.Sort(statistics)
	tail := float64(tails / 2)
	return Interval{Quantile(statistics, tail), Quantile(statistics, 1-tail)}
}

// BootstrapMean is the expanded percentile interval of the mean. The plain
// one is too narrow for small samples, as a normal interval is beside Student's.
func BootstrapMean(sorted []float64, level float64) Interval {
	n := len(sorted)
	if !enoughToResample(n, level) {
		return noInterval
	}
	reach := float64(critical(n-1, level) * math.Sqrt(float64(n)/float64(n-1)))
	centre := Median(sorted)
	return percentiles(n, portable.NormalTails(reach), func(draws *generator) float64 {
		var deviations float64
		for range n {
			deviations += sorted[draws.below(n)] - centre
		}
		return centre + deviations/float64(n)
	})
}

// BootstrapGeoMean is BootstrapMean on the scale of logarithms.
func BootstrapGeoMean(sorted []float64, level float64) Interval {
	if !enoughToResample(len(sorted), level) || sorted[0] <= 0 {
		return noInterval
	}
	// Against the median, equal values have the logarithm 0 and come back exactly.
	centre := Median(sorted)
	logs := make([]float64, len(sorted))
	for i, x := range sorted {
		logs[i] = portable.Log(x / centre)
	}
	interval := BootstrapMean(logs, level)
	return Interval{float64(centre * portable.Exp(interval.Low)), float64(centre * portable.Exp(interval.High))}
}

// BootstrapMedian is the percentile interval of the median.
func BootstrapMedian(sorted []float64, level float64) Interval {
	n := len(sorted)
	if !enoughToResample(n, level) {
		return noInterval
	}
	// Counting how often each value is drawn saves sorting the resample.
	drawn := make([]int32, n)
	return percentiles(n, 1-level, func(draws *generator) float64 {
		clear(drawn)
		for range n {
			drawn[draws.below(n)]++
		}
		index, passed := -1, 0
		ranked := func(rank int) float64 {
			for passed <= rank {
				index++
				passed += int(drawn[index])
			}
			return sorted[index]
		}
		lower := ranked((n - 1) / 2)
		return midpoint(lower, ranked(n/2))
	})
}
