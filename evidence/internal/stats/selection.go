package stats

import "slices"

// SortNear sorts values as far as Quantile needs for q, or Median for 0.5, which is mostly done in linear time.
func SortNear(values []float64, q float64) {
	index := int(float64(q * float64(len(values)-1)))
	// Unlucky pivots could go on for long. Sorting what is left bounds the time.
	const mostRounds = 40
	for round := 0; round < mostRounds && len(values) > 16; round++ {
		below, above := partition(values, values[len(values)/2])
		if index+1 >= below && index < above {
			break
		}
		if index < above {
			values = values[:below]
		} else {
			values, index = values[above:], index-above
		}
	}
	slices.Sort(values)
}

// partition puts the values under the pivot before below, and those over it from above on.
func partition(values []float64, pivot float64) (below, above int) {
	above = len(values)
	for i := 0; i < above; {
		switch x := values[i]; {
		case x < pivot:
			values[i], values[below] = values[below], x
			below++
			i++
		case x > pivot:
			above--
			values[i], values[above] = values[above], x
		default:
			i++
		}
	}
	return below, above
}
