package engine

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/custody/custody/evidence/internal/stats"
)

// statistics holds each aggregate's forms, which differ in their number of arguments.
var statistics = map[string][]statistic{
	"median":       {{numbers: 1, compute: median}},
	"geomean":      {ofSorted(stats.GeoMean)},
	"trimmed_mean": {ofSorted(stats.TrimmedMean)},
	"stddev":       {ofSorted(stats.StdDev)},
	"stderr":       {ofSorted(stats.StdErr), {numbers: 1, clustered: true, compute: clusteredStdErr}},
	"quantile":     {{numbers: 1, settings: []setting{share}, compute: quantile}},

	"ci_low": end(low, student), "ci_high": end(high, student),
	"trimmed_low": end(low, trimmed), "trimmed_high": end(high, trimmed),
	"wilson_low": end(low, wilson), "wilson_high": end(high, wilson),
	"bootstrap_low": end(low, bootstrap, resampled), "bootstrap_high": end(high, bootstrap, resampled),

	"wilcoxon_p":     {{numbers: 2, compute: wilcoxon}},
	"mcnemar_p":      {{numbers: 2, compute: mcNemar}},
	"mann_whitney_p": {{numbers: 2, compute: mannWhitney}},
}

func ofSorted(f func([]float64) float64) statistic {
	return statistic{numbers: 1, compute: func(s *sample) (float64, error) { return f(s.sorted()), nil }}
}

func low(i stats.Interval) float64  { return i.Low }
func high(i stats.Interval) float64 { return i.High }

// end gives the forms of one end of an interval: without a level, and with one.
func end(pick func(stats.Interval) float64, interval func(*sample) (stats.Interval, error), others ...setting) []statistic {
	compute := func(s *sample) (float64, error) {
		both, err := interval(s)
		return pick(both), err
	}
	return []statistic{
		{numbers: 1, settings: others, compute: compute},
		{numbers: 1, settings: append(slices.Clone(others), level), compute: compute},
	}
}

func level(value sqlite3.Value, s *settings) error {
	s.level, _, _ = number(value)
	if s.level <= 0 || s.level >= 1 {
		return fmt.Errorf("the level must be between 0 and 1, such as 0.99; it is %.40q", value.Text())
	}
	return nil
}

func share(value sqlite3.Value, s *settings) error {
	q, present, _ := number(value)
	if !present || q < 0 || q > 1 {
		return fmt.Errorf("q must be from 0 to 1, such as 0.9; it is %.40q", value.Text())
	}
	s.q = q
	return nil
}

var bootstraps = map[string]func([]float64, float64) stats.Interval{
	"mean": stats.BootstrapMean, "median": stats.BootstrapMedian, "geomean": stats.BootstrapGeoMean,
}

func resampled(value sqlite3.Value, s *settings) error {
	s.of = value.Text()
	if bootstraps[s.of] == nil {
		return fmt.Errorf("the statistic must be 'mean', 'median' or 'geomean'; it is %.40q", s.of)
	}
	return nil
}

func median(s *sample) (float64, error) { return stats.Median(s.sortedNear(0.5)), nil }

func quantile(s *sample) (float64, error) { return stats.Quantile(s.sortedNear(s.q), s.q), nil }

func student(s *sample) (stats.Interval, error) { return stats.Student(s.x, s.level), nil }

func trimmed(s *sample) (stats.Interval, error) { return stats.Trimmed(s.sorted(), s.level), nil }

func wilson(s *sample) (stats.Interval, error) {
	ones, err := countOnes(s.x)
	return stats.Wilson(ones, len(s.x), s.level), err
}

func bootstrap(s *sample) (stats.Interval, error) {
	const drawsPerStep = 25
	if err := s.budget.spend(int64(len(s.x)) * int64(stats.Resamples(len(s.x))) / drawsPerStep); err != nil {
		return stats.Interval{}, err
	}
	return bootstraps[s.of](s.sorted(), s.level), nil
}

func countOnes(values []float64) (ones int, _ error) {
	for _, x := range values {
		if x != 0 && x != 1 {
			return 0, fmt.Errorf("it takes 0 or 1, such as a condition gives, and was given %v", x)
		}
		ones += int(x)
	}
	return ones, nil
}

func clusteredStdErr(s *sample) (float64, error) {
	clusters := map[string][]float64{}
	for i, name := range s.clusters {
		clusters[name] = append(clusters[name], s.x[i])
	}
	return stats.ClusteredStdErr(slices.Collect(maps.Values(clusters))), nil
}

func wilcoxon(s *sample) (float64, error) {
	differences := make([]float64, len(s.x))
	for i := range differences {
		differences[i] = s.x[i] - s.y[i]
	}
	return stats.Wilcoxon(differences), nil
}

func mcNemar(s *sample) (float64, error) {
	first, errFirst := countOnes(s.x)
	second, errSecond := countOnes(s.y)
	if err := errors.Join(errFirst, errSecond); err != nil {
		return 0, err
	}
	both := 0
	for i := range s.x {
		both += int(min(s.x[i], s.y[i]))
	}
	return stats.McNemar(first-both, second-both), nil
}

func mannWhitney(s *sample) (float64, error) {
	if _, err := countOnes(s.y); err != nil {
		return 0, fmt.Errorf("as its second argument %w", err)
	}
	var groups [2][]float64
	for i, x := range s.x {
		groups[int(s.y[i])] = append(groups[int(s.y[i])], x)
	}
	return stats.MannWhitney(groups[1], groups[0]), nil
}
