// Package portable is mathematics that gives the same bits on every processor.
//
// The standard library's does not: math.Exp and math.Log are assembly that
// differs between processors, and the compiler may fuse x*y+z into one
// rounding. So this package uses only the operations that IEEE 754 defines
// exactly, and wraps each product in float64(), which forbids fusing. It works
// at twice the precision of its results, so pow(10, 2) is 100.
//
// Its results are part of query/v1, and may never change.
package portable

import "math"

// Wide is the unevaluated sum of two floats, which holds about 106 bits.
type Wide struct{ hi, lo float64 }

// Widen is x, exactly.
func Widen(x float64) Wide { return Wide{hi: x} }

var one = Widen(1)

// Float is the nearest float.
func (a Wide) Float() float64 { return a.hi }

// exactSum is a+b, and the error of rounding it.
func exactSum(a, b float64) Wide {
	sum := a + b
	fromB := sum - a
	return Wide{sum, (a - (sum - fromB)) + (b - fromB)}
}

// Add is a+b.
func (a Wide) Add(b Wide) Wide {
	high, low := exactSum(a.hi, b.hi), exactSum(a.lo, b.lo)
	high = exactSum(high.hi, high.lo+low.hi)
	return exactSum(high.hi, high.lo+low.lo)
}

// Sub is a-b.
func (a Wide) Sub(b Wide) Wide { return a.Add(b.neg()) }

// Mul is a×b.
func (a Wide) Mul(b Wide) Wide {
	product := float64(a.hi * b.hi)
	rest := math.FMA(a.hi, b.hi, -product)
	return exactSum(product, rest+(float64(a.hi*b.lo)+float64(a.lo*b.hi)))
}

// Div is a/b.
func (a Wide) Div(b Wide) Wide {
	first := float64(a.hi / b.hi)
	rest := a.Sub(b.Mul(Widen(first)))
	return exactSum(first, float64(rest.hi/b.hi))
}

func (a Wide) neg() Wide { return Wide{-a.hi, -a.lo} }

// scale is a×2ⁿ.
func (a Wide) scale(n int) Wide { return Wide{math.Ldexp(a.hi, n), math.Ldexp(a.lo, n)} }

func (a Wide) sqrt() Wide {
	root := math.Sqrt(a.hi)
	if root == 0 {
		return Wide{}
	}
	rest := a.Sub(Widen(root).Mul(Widen(root)))
	return exactSum(root, rest.hi/(root+root))
}

// polynomial is the sum of coefficients[i]×xⁱ.
func polynomial(coefficients []Wide, x Wide) Wide {
	var sum Wide
	for i := len(coefficients) - 1; i >= 0; i-- {
		sum = sum.Mul(x).Add(coefficients[i])
	}
	return sum
}
