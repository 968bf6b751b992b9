package figure

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
)

// extent is the range of the values along one axis.
type extent struct {
	min, max    float64
	logarithmic bool
	// fractional says that some value is not whole, so that ticks need not be.
	fractional bool
}

func newExtent(logarithmic bool) extent {
	return extent{min: math.Inf(1), max: math.Inf(-1), logarithmic: logarithmic}
}

// include passes over what a logarithmic axis cannot show: zero, and the end of an error bar below it.
func (e *extent) include(values ...float64) {
	for _, v := range values {
		if !e.logarithmic || v >= smallest {
			e.min, e.max = min(e.min, v), max(e.max, v)
			e.fractional = e.fractional || v != math.Trunc(v)
		}
	}
}

// margin keeps markers off the axes, as a share of the range.
const margin = 0.04

// scale sets an axis that is about length long. Labels along x need more room than those along y.
func (e extent) scale(axis *plot.Axis, length vg.Length, horizontal bool) {
	axis.Min, axis.Max = e.padded()
	if e.logarithmic {
		axis.Scale = plot.LogScale{}
	}
	var ticks []plot.Tick
	for most := 7; most > 0; most-- {
		if e.logarithmic && axis.Max/axis.Min > 4 {
			ticks = logTicks(axis.Min, axis.Max, most)
		} else {
			ticks = linearTicks(axis.Min, axis.Max, most, !e.fractional)
		}
		if !crowded(axis, ticks, length, horizontal) {
			break
		}
	}
	axis.Tick.Marker = plot.ConstantTicks(ticks)
}

func (e extent) padded() (low, high float64) {
	if e.logarithmic {
		factor := math.Pow(e.max/e.min, margin)
		if factor < 1+1e-9 {
			factor = 2
		}
		return e.min / factor, e.max * factor
	}
	size := max(math.Abs(e.min), math.Abs(e.max))
	pad := (e.max - e.min) * margin
	switch {
	case size < smallest:
		return 0, 1
	case pad < size*1e-11:
		pad = size / 2
	}
	if e.min >= 0 && e.min < 4*pad { // an axis that nearly starts at zero does
		return 0, e.max + pad
	}
	return e.min - pad, e.max + pad
}

// crowded reports whether two neighbouring labels would touch.
func crowded(axis *plot.Axis, ticks []plot.Tick, length vg.Length, horizontal bool) bool {
	end := vg.Length(math.Inf(-1))
	for _, tick := range ticks {
		if tick.IsMinor() {
			continue
		}
		room := vg.Length(2 * labelSize)
		if horizontal {
			room = axis.Tick.Label.Width(tick.Label) + labelSize
		}
		middle := length * vg.Length(axis.Norm(tick.Value))
		if middle-room/2 < end {
			return true
		}
		end = middle + room/2
	}
	return false
}

// linearTicks are the multiples of 1, 2 or 5 times a power of ten that make at most so many intervals.
func linearTicks(low, high float64, most int, whole bool) (ticks []plot.Tick) {
	least := (high - low) / float64(most)
	if whole {
		least = max(least, 1)
	}
	exponent := int(math.Floor(math.Log10(least)))
	factors := []float64{1, 2, 5, 10, 20}
	step := math.Pow10(exponent) * factors[slices.IndexFunc(factors, func(f float64) bool { return f*math.Pow10(exponent) >= least })]
	size := max(math.Abs(low), math.Abs(high))
	scientific := size >= 1e7 || size < 1e-3
	decimals := max(0, -int(math.Floor(math.Log10(step)+1e-9)))
	for n := math.Ceil(low / step); n*step <= high; n++ {
		value := n*step + 0 // never -0
		label := decimal(value, decimals)
		if scientific {
			label = timesPowerOfTen(value)
		}
		ticks = append(ticks, plot.Tick{Value: value, Label: label})
	}
	return ticks
}

// logTicks label at most about so many powers of ten and, where there are few, their doubles and halves.
func logTicks(low, high float64, most int) (ticks []plot.Tick) {
	decades := math.Log10(high / low)
	every := int(math.Ceil(decades / float64(most)))
	scientific := low < 1e-4 || high > 1e5
	for exponent := int(math.Floor(math.Log10(low))); math.Pow10(exponent) <= high; exponent++ {
		for digit := 1; digit <= 9; digit++ {
			tick := plot.Tick{Value: float64(digit) * math.Pow10(exponent)}
			labelled := digit == 1 && exponent%every == 0
			if digit == 2 || digit == 5 {
				labelled = 3*decades <= float64(most)
			}
			switch {
			case tick.Value < low || tick.Value > high || (digit > 1 && decades > 7):
				continue
			case labelled && scientific:
				tick.Label = timesPowerOfTen(tick.Value)
			case labelled:
				tick.Label = decimal(tick.Value, max(0, -exponent))
			}
			ticks = append(ticks, tick)
		}
	}
	return ticks
}

// decimal writes -12345.6 as −12,345.6. A negative count of decimals gives as many as the value needs.
func decimal(value float64, decimals int) string {
	text := strconv.FormatFloat(math.Abs(value), 'f', decimals, 64)
	whole, _, _ := strings.Cut(text, ".")
	for at := len(whole) - 3; at > 0 && len(whole) > 4; at -= 3 {
		text = text[:at] + "," + text[at:]
	}
	if value < 0 {
		return "−" + text
	}
	return text
}

// timesPowerOfTen writes 2.5e6 as 2.5×10⁶.
func timesPowerOfTen(value float64) string {
	if value == 0 {
		return "0"
	}
	digits, exponent, _ := strings.Cut(strconv.FormatFloat(value, 'e', 13, 64), "e")
	digits = strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
	power, _ := strconv.Atoi(exponent) // FormatFloat wrote it
	return strings.TrimPrefix(strings.Replace(digits, "-", "−", 1)+"×10", "1×") + raise + decimal(float64(power), 0)
}
