package portable

import "math"

// NormalTails is the chance that a standard normal variable is further from 0 than z.
func NormalTails(z float64) float64 {
	z = math.Abs(z)
	if z > 40 {
		return 0
	}
	x := Widen(z)
	square := x.Mul(x)
	twiceDensity := square.scale(-1).neg().Exp().Div(halfPi.sqrt())
	if z < 5 {
		// The middle is 2φ(z) × (z + z³/3 + z⁵/(3×5) + …).
		sum, term := x, x
		for odd := 3; term.hi > float64(sum.hi*1e-32); odd += 2 {
			term = term.Mul(square).Div(Widen(float64(odd)))
			sum = sum.Add(term)
		}
		return one.Sub(twiceDensity.Mul(sum)).hi
	}
	// Laplace's continued fraction: a tail is φ(z) / (z + 1/(z + 2/(z + …))).
	fraction := x
	for k := 60; k > 0; k-- {
		fraction = x.Add(Widen(float64(k)).Div(fraction))
	}
	return twiceDensity.Div(fraction).hi
}

// StudentTails is the chance that Student's t, with so many degrees of freedom, is further from 0 than t.
func StudentTails(t float64, freedom int) float64 {
	n := Widen(float64(freedom))
	x := n.Div(n.Add(Widen(t).Mul(Widen(t))))
	return incompleteBeta(x, n.scale(-1), Widen(0.5)).hi
}

// FairCoinTail is the chance of at most so many heads, which are fewer than the tosses.
func FairCoinTail(heads, tosses int) float64 {
	return incompleteBeta(Widen(0.5), Widen(float64(tosses-heads)), Widen(float64(heads+1))).hi
}

// Critical is the least distance from 0 at which tails is at most 1-level.
func Critical(tails func(float64) float64, level float64) float64 {
	// Positive floats are ordered as their bits are, so this ends on two neighbours.
	below, above := math.Float64bits(0x1p-70), math.Float64bits(0x1p70)
	for above-below > 1 {
		middle := below + (above-below)/2
		if tails(math.Float64frombits(middle)) > 1-level {
			below = middle
		} else {
			above = middle
		}
	}
	return math.Float64frombits(above)
}

// incompleteBeta is the regularised function, by the continued fraction of DLMF 8.17.22.
func incompleteBeta(x, a, b Wide) Wide {
	if x.hi <= 0 {
		return Wide{}
	}
	if x.hi > (a.hi+1)/(a.hi+b.hi+2) {
		return one.Sub(betaFraction(one.Sub(x), b, a)) // it converges quickly on this side
	}
	return betaFraction(x, a, b)
}

func betaFraction(x, a, b Wide) Wide {
	if x.hi <= 0 {
		return Wide{}
	}
	logBeta := logGamma(a).Add(logGamma(b)).Sub(logGamma(a.Add(b)))
	front := a.Mul(x.Log()).Add(b.Mul(one.Sub(x).Log())).Sub(logBeta).Exp().Div(a)

	// Lentz's method.
	fraction, c, d := one, one, Wide{}
	for j := 1; j < 1_000_000; j++ {
		m := Widen(float64(j / 2))
		numerator := m.Mul(b.Sub(m))
		if j%2 == 1 {
			numerator = a.Add(m).Mul(a.Add(b).Add(m)).neg()
		}
		last := a.Add(Widen(float64(j)))
		term := numerator.Mul(x).Div(last.Mul(last.Sub(one)))
		d = one.Div(one.Add(term.Mul(d)))
		c = one.Add(term.Div(c))
		change := c.Mul(d)
		fraction = fraction.Mul(change)
		if j%2 == 1 && math.Abs(change.Sub(one).hi) < 1e-24 {
			break
		}
	}
	return front.Div(fraction)
}

// stirling holds the coefficients of Stirling's series, as fractions.
var stirling = [...][2]float64{{1, 12}, {-1, 360}, {1, 1260}, {-1, 1680}, {1, 1188}, {-691, 360360}, {1, 156}}

func logGamma(x Wide) Wide {
	shifted := one
	for ; x.hi < 40; x = x.Add(one) {
		shifted = shifted.Mul(x)
	}
	sum := x.Sub(Widen(0.5)).Mul(x.Log()).Sub(x).Add(halfPi.scale(2).Log().scale(-1))
	power := x
	for _, fraction := range stirling {
		sum = sum.Add(Widen(fraction[0]).Div(Widen(fraction[1]).Mul(power)))
		power = power.Mul(x).Mul(x)
	}
	return sum.Sub(shifted.Log())
}
