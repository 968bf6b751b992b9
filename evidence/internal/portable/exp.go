package portable

import "math"

var (
	ln2  = Wide{0.6931471805599453, 2.3190468138462996e-17}
	ln10 = Wide{2.302585092994046, -2.1707562233822494e-16}

	// factorials[i] is 1/i!, and odds[i] is 1/(2i+1).
	factorials, odds = series()
)

func series() (factorials, odds []Wide) {
	factorials = []Wide{one}
	for i := 1; i < 28; i++ {
		factorials = append(factorials, factorials[i-1].Div(Widen(float64(i))))
	}
	for i := range 18 {
		odds = append(odds, one.Div(Widen(float64(2*i+1))))
	}
	return factorials, odds
}

// Exp is e to the power of a.
func (a Wide) Exp() Wide {
	switch {
	case math.IsNaN(a.hi):
		return a
	case a.hi > 720:
		return Widen(math.Inf(1))
	case a.hi < -750:
		return Wide{}
	}
	twos := math.Round(a.hi / ln2.hi)
	rest := a.Sub(ln2.Mul(Widen(twos)))
	return polynomial(factorials[:21], rest).scale(int(twos))
}

// Log is the natural logarithm of a.
func (a Wide) Log() Wide {
	switch {
	case !(a.hi >= 0):
		return Widen(math.NaN())
	case a.hi == 0:
		return Widen(math.Inf(-1))
	case math.IsInf(a.hi, 1):
		return a
	}
	fraction, twos := math.Frexp(a.hi)
	if fraction < math.Sqrt2/2 {
		twos--
	}
	nearOne := a.scale(-twos)
	// log(x) = 2 atanh((x-1)/(x+1))
	s := nearOne.Sub(one).Div(nearOne.Add(one))
	half := s.Mul(polynomial(odds, s.Mul(s)))
	return half.Add(half).Add(ln2.Mul(Widen(float64(twos))))
}

// Exp is e to the power of x.
func Exp(x float64) float64 { return Widen(x).Exp().hi }

// Log is the natural logarithm of x.
func Log(x float64) float64 { return Widen(x).Log().hi }

// Log2 is the logarithm of x to base 2.
func Log2(x float64) float64 { return Widen(x).Log().Div(ln2).hi }

// Log10 is the logarithm of x to base 10.
func Log10(x float64) float64 { return Widen(x).Log().Div(ln10).hi }

// LogBase is the logarithm of x to the given base.
func LogBase(base, x float64) float64 { return Widen(x).Log().Div(Widen(base).Log()).hi }

// Pow is x to the power of y, for finite arguments.
func Pow(x, y float64) float64 {
	switch {
	case y == 0:
		return 1
	case y == 2:
		return float64(x * x) // the usual case, and exact even halfway between two floats
	case x == 0 && y > 0:
		return 0
	case x == 0:
		return math.Inf(1)
	case x < 0 && y != math.Trunc(y):
		return math.NaN()
	case x < 0 && math.Mod(y, 2) != 0:
		return -Pow(-x, y)
	}
	log := Widen(math.Abs(x)).Log()
	if rough := float64(log.hi * y); math.Abs(rough) > 1000 {
		return Exp(rough)
	}
	return log.Mul(Widen(y)).Exp().hi
}

// Below tiny, an odd function with slope 1 rounds to its argument. Above huge, 1 is lost beside a square.
const tiny, huge = 0x1p-28, 0x1p60

// halfExp is exp(x)/2, which is finite a little longer than exp(x).
func halfExp(x float64) Wide { return Widen(x).Sub(ln2).Exp() }

// Sinh is the hyperbolic sine.
func Sinh(x float64) float64 {
	switch size := math.Abs(x); {
	case size < tiny:
		return x
	case size > 50:
		return math.Copysign(halfExp(size).hi, x)
	}
	return halfExp(x).Sub(halfExp(-x)).hi
}

// Cosh is the hyperbolic cosine.
func Cosh(x float64) float64 {
	if size := math.Abs(x); size > 50 {
		return halfExp(size).hi
	}
	return halfExp(x).Add(halfExp(-x)).hi
}

// Tanh is the hyperbolic tangent.
func Tanh(x float64) float64 {
	switch size := math.Abs(x); {
	case size < tiny:
		return x
	case size > 50:
		return math.Copysign(1, x)
	}
	square := Widen(x + x).Exp()
	return square.Sub(one).Div(square.Add(one)).hi
}

// Asinh is the inverse of Sinh.
func Asinh(x float64) float64 {
	if math.Abs(x) < tiny {
		return x
	}
	return math.Copysign(logOfSum(math.Abs(x), one), x)
}

// Acosh is the inverse of Cosh.
func Acosh(x float64) float64 {
	if x < 1 {
		return math.NaN()
	}
	return logOfSum(x, one.neg())
}

// logOfSum is log(x + sqrt(x² + offset)).
func logOfSum(x float64, offset Wide) float64 {
	w := Widen(x)
	if x > huge {
		return w.Log().Add(ln2).hi
	}
	return w.Add(w.Mul(w).Add(offset).sqrt()).Log().hi
}

// Atanh is the inverse of Tanh.
func Atanh(x float64) float64 {
	if math.Abs(x) < tiny {
		return x
	}
	return one.Add(Widen(x)).Div(one.Sub(Widen(x))).Log().scale(-1).hi
}
