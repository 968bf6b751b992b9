package portable

import "math"

var halfPi = Wide{1.5707963267948966, 6.123233995736766e-17}

// halfPiRest is what halfPi lacks of π/2.
const halfPiRest = -1.4973849048591698e-33

// maxAngle is as far as those three parts of π reduce an angle with no loss.
const maxAngle = 0x1p40

func sinCos(x float64) (sin, cos Wide) {
	if !(math.Abs(x) <= maxAngle) {
		return Widen(math.NaN()), Widen(math.NaN())
	}
	quarters := math.Round(x / halfPi.hi)
	rest := Widen(x)
	for _, part := range [...]float64{halfPi.hi, halfPi.lo, halfPiRest} {
		rest = rest.Sub(Widen(part).Mul(Widen(quarters)))
	}
	square := rest.Mul(rest).neg()
	for i := len(factorials) - 2; i >= 0; i -= 2 {
		cos = cos.Mul(square).Add(factorials[i])
		sin = sin.Mul(square).Add(factorials[i+1])
	}
	sin = sin.Mul(rest)
	for range int64(quarters) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// Sin is the sine. Like Cos and Tan, it is NaN beyond 2⁴⁰ radians.
func Sin(x float64) float64 {
	sin, _ := sinCos(x)
	return sin.hi
}

// Cos is the cosine.
func Cos(x float64) float64 {
	_, cos := sinCos(x)
	return cos.hi
}

// Tan is the tangent.
func Tan(x float64) float64 {
	sin, cos := sinCos(x)
	return sin.Div(cos).hi
}

// angle is that of the point (x, y), from -π to π.
func angle(y, x Wide) Wide {
	switch {
	case y.hi < 0:
		return angle(y.neg(), x).neg()
	case x.hi < 0:
		return halfPi.scale(1).Sub(angle(y, x.neg()))
	case y.hi == 0:
		return Wide{}
	case y.hi > x.hi:
		return halfPi.Sub(angle(x, y))
	}
	tangent := y.Div(x)
	if tangent.hi < tiny {
		return tangent
	}
	const halvings = 3 // so that the series converges quickly
	for range halvings {
		tangent = tangent.Div(one.Add(one.Add(tangent.Mul(tangent)).sqrt()))
	}
	return tangent.Mul(polynomial(odds, tangent.Mul(tangent).neg())).scale(halvings)
}

// Atan2 is the angle of the point (x, y).
func Atan2(y, x float64) float64 { return angle(Widen(y), Widen(x)).hi }

// Atan is the inverse of Tan.
func Atan(x float64) float64 { return Atan2(x, 1) }

// Asin is the inverse of Sin.
func Asin(x float64) float64 { return angle(Widen(x), otherLeg(x)).hi }

// Acos is the inverse of Cos.
func Acos(x float64) float64 { return angle(otherLeg(x), Widen(x)).hi }

// otherLeg is sqrt(1 - x²).
func otherLeg(x float64) Wide { return one.Sub(Widen(x).Mul(Widen(x))).sqrt() }
