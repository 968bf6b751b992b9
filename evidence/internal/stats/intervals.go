package stats

import (
	"math"
	"sync"

	"github.com/custody/custody/evidence/internal/portable"
)

// Interval is a two-sided confidence interval.
type Interval struct{ Low, High float64 }

var noInterval = Interval{math.NaN(), math.NaN()}

func around(centre, scale, multiple float64) Interval {
	reach := float64(scale * multiple)
	return Interval{centre - reach, centre + reach}
}

// criticals remembers critical values, since each takes a search and most groups of a query ask for the same.
var criticals sync.Map

// normal stands for infinitely many degrees of freedom.
const normal = 0

func critical(freedom int, level float64) float64 {
	key := [2]float64{float64(freedom), level}
	if known, ok := criticals.Load(key); ok {
		return known.(float64)
	}
	tails := portable.NormalTails
	if freedom != normal {
		tails = func(t float64) float64 { return portable.StudentTails(t, freedom) }
	}
	value := portable.Critical(tails, level)
	criticals.Store(key, value)
	return value
}

// Student is the interval of the mean.
func Student(values []float64, level float64) Interval {
	if len(values) < 2 {
		return noInterval
	}
	return around(Mean(values), StdErr(values), critical(len(values)-1, level))
}

// Trimmed is Tukey and McLaughlin's interval of TrimmedMean, with Yuen's standard error.
// Where nothing is trimmed, it is Student's.
func Trimmed(sorted []float64, level float64) Interval {
	n, cut := len(sorted), trimmed(len(sorted))
	if cut == 0 {
		return Student(sorted, level)
	}
	winsorised := make([]float64, n)
	for i := range winsorised {
		winsorised[i] = sorted[min(max(i, cut), n-1-cut)]
	}
	kept := n - 2*cut
	scale := math.Sqrt(float64(n-1) / float64(int64(kept)*int64(kept-1)))
	return around(TrimmedMean(sorted), float64(StdDev(winsorised)*scale), critical(kept-1, level))
}

// Wilson is the score interval of a proportion.
func Wilson(successes, trials int, level float64) Interval {
	if trials == 0 {
		return noInterval
	}
	z := critical(normal, level)
	zz, k, n := float64(z*z), float64(successes), float64(trials)
	centre := (k + float64(zz/2)) / (n + zz)
	spread := math.Sqrt(float64(k*(n-k))/n+float64(zz/4)) / (n + zz)
	interval := around(centre, spread, z)
	// Rounding would leave these ends a hair away.
	if successes == 0 {
		interval.Low = 0
	}
	if successes == trials {
		interval.High = 1
	}
	return interval
}
