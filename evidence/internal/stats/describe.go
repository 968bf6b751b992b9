// Package stats holds the statistics of query/v1, whose results may never
// change. They are the same on every processor, under the rules of package
// portable, and in any order of the values.
//
// A parameter named sorted must be in ascending order. Too few values give NaN.
package stats

import (
	"math"

	"github.com/custody/custody/evidence/internal/portable"
)

// Mean is the arithmetic mean.
func Mean(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	var sum portable.Sum
	for _, x := range values {
		sum.Add(x)
	}
	return sum.Over(len(values))
}

// Median is the middle value, or the mean of the middle two.
func Median(sorted []float64) float64 {
	n := len(sorted)
	if n == 0 {
		return math.NaN()
	}
	return midpoint(sorted[(n-1)/2], sorted[n/2])
}

func midpoint(a, b float64) float64 { return float64(a/2) + float64(b/2) }

// Quantile interpolates linearly between neighbours, as NumPy does. q is from 0 to 1.
func Quantile(sorted []float64, q float64) float64 {
	if len(sorted) == 0 {
		return math.NaN()
	}
	position := float64(q * float64(len(sorted)-1))
	index := int(position)
	share := position - float64(index)
	below, above := sorted[index], sorted[min(index+1, len(sorted)-1)]
	if share < 0.5 {
		return below + float64((above-below)*share)
	}
	return above - float64((above-below)*(1-share))
}

// StdDev is the sample's standard deviation.
func StdDev(values []float64) float64 {
	if len(values) < 2 {
		return math.NaN()
	}
	mean := Mean(values)
	var squares portable.Sum
	for _, x := range values {
		squares.Add(float64((x - mean) * (x - mean)))
	}
	return math.Sqrt(squares.Over(len(values) - 1))
}

// StdErr is the standard error of the mean.
func StdErr(values []float64) float64 { return StdDev(values) / math.Sqrt(float64(len(values))) }

// ClusteredStdErr is the standard error of the mean of values that are independent only between clusters.
func ClusteredStdErr(clusters [][]float64) float64 {
	if len(clusters) < 2 {
		return math.NaN()
	}
	var all []float64
	for _, cluster := range clusters {
		all = append(all, cluster...)
	}
	mean := Mean(all)
	var squares portable.Sum
	for _, cluster := range clusters {
		var deviations portable.Sum
		for _, x := range cluster {
			deviations.Add(x - mean)
		}
		deviation := deviations.Float()
		squares.Add(float64(deviation * deviation))
	}
	variance := float64(squares.Over(len(clusters)-1) * float64(len(clusters)))
	return math.Sqrt(variance) / float64(len(all))
}

// GeoMean is the geometric mean: 0 if a value is 0, and NaN if one is negative.
func GeoMean(sorted []float64) float64 {
	if len(sorted) == 0 || sorted[0] < 0 {
		return math.NaN()
	}
	if sorted[0] == 0 {
		return 0
	}
	var logs portable.Wide
	for _, x := range sorted {
		logs = logs.Add(portable.Widen(x).Log())
	}
	return logs.Div(portable.Widen(float64(len(sorted)))).Exp().Float()
}

// trimmed is how many values TrimmedMean leaves out at each end: 15%, rounded down.
func trimmed(n int) int { return n * 15 / 100 }

// TrimmedMean is the mean of all but the lowest and the highest 15%.
func TrimmedMean(sorted []float64) float64 {
	cut := trimmed(len(sorted))
	return Mean(sorted[cut : len(sorted)-cut])
}

// PassAt is the unbiased estimate of the chance that one of k samples passes, where c of n did.
func PassAt(k, n, c int) float64 {
	if k > n {
		return math.NaN()
	}
	if n-c < k {
		return 1
	}
	allFail := portable.Widen(1)
	for i := range k {
		allFail = allFail.Mul(portable.Widen(float64(n - c - i))).Div(portable.Widen(float64(n - i)))
	}
	return portable.Widen(1).Sub(allFail).Float()
}
