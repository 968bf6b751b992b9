package juliet

import (
	"math/big"

	judge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/transports/lazy"
)

// sumFamily matches the arithmetic cases that read their operand from standard input.
var sumFamily = lazy.Regexp(`^(CWE\d+)_\w+__(char|short|int|unsigned_int|int64_t|float)_(?:fscanf|fgets)(?:_([a-z]+))?$`)

const (
	tooLarge = "data value is too large to perform arithmetic safely."
	byZero   = "This would result in a divide by zero"
)

// sinks gives what each kind of case is meant to do, and the constant of its
// good source. They are the suite's specification, not its observed conduct.
var sinks = map[string]struct {
	operation, refusal string
	constant           int64
}{
	"CWE190 add":      {judge.Increment, tooLarge, 2},
	"CWE190 preinc":   {judge.Increment, tooLarge, 2},
	"CWE190 postinc":  {judge.Increment, tooLarge, 2},
	"CWE190 multiply": {judge.DoublePositive, tooLarge, 2},
	"CWE190 square":   {judge.Square, tooLarge, 2},
	"CWE191 sub":      {judge.Decrement, "data value is too large to perform subtraction.", -2},
	"CWE191 predec":   {judge.Decrement, tooLarge, -2},
	"CWE191 postdec":  {judge.Decrement, tooLarge, -2},
	"CWE191 multiply": {judge.DoubleNegative, "data value is too small to perform multiplication.", -2},
	"CWE369 divide":   {judge.Quotient, byZero, 7},
	"CWE369 modulo":   {judge.Remainder, byZero, 7},
	"CWE369 ":         {judge.Quotient, byZero, 2}, // by a float
}

// sum describes the case to the arithmetic oracle, or is nil if it is not one for it.
func (c *testCase) sum(signedChar bool) *judge.Sum {
	match := sumFamily().FindStringSubmatch(c.family())
	if match == nil {
		return nil
	}
	sink, known := sinks[match[1]+" "+match[3]]
	if !known {
		return nil
	}
	integer := judge.Integer{Bits: 32, Signed: match[2] != "unsigned_int"}
	switch match[2] {
	case "char":
		integer = judge.Integer{Bits: 8, Signed: signedChar}
	case "short":
		integer.Bits = 16
	case "int64_t":
		integer.Bits = 64
	}
	constant := sink.constant
	if constant < 0 && !integer.Signed {
		constant += 1 << integer.Bits
	}
	sum := &judge.Sum{
		Arithmetic:   judge.Arithmetic{Type: integer, Operation: sink.operation, Refusal: sink.refusal},
		Pool:         boundaries(sink.operation, integer),
		GoodOperands: goodOperands(c.flow(), big.NewInt(constant).String()),
	}
	if match[2] == "float" {
		// A half is exact in binary, and 100 over the other is far from any rounding's reach.
		sum.Pool = append(sum.Pool, "0.5", "0.00000001")
	}
	return sum
}

// goodOperands is the order in which a flow's good role calls its sinks: with the input (""), or with its constant.
func goodOperands(flow int, constant string) []string {
	switch {
	case flow == 12, 16 <= flow && flow <= 18, flow == 41, flow == 42:
		return []string{"", constant}
	case 2 <= flow && flow <= 15:
		return []string{"", "", constant, constant}
	case flow == 21, flow == 22:
		return []string{"", "", constant}
	}
	return []string{constant, ""}
}

// boundaries are an ordinary value, the last safe and first unsafe ones, and the type's extremes.
func boundaries(operation string, t judge.Integer) (pool []string) {
	least, greatest := t.Range()
	add := func(base *big.Int, offsets ...int64) {
		for _, offset := range offsets {
			if n := new(big.Int).Add(base, big.NewInt(offset)); n.Cmp(least) >= 0 {
				pool = appendNew(pool, n.String())
			}
		}
	}
	zero, two := new(big.Int), big.NewInt(2)
	switch operation {
	case judge.Increment:
		add(zero, 3)
		add(greatest, -1, 0)
	case judge.Decrement:
		add(zero, 3)
		add(least, 1, 0)
	case judge.DoublePositive:
		add(zero, 0, 3)
		add(new(big.Int).Quo(greatest, two), 0, 1)
		add(greatest, 0)
	case judge.DoubleNegative:
		add(zero, 0, -3)
		add(new(big.Int).Quo(least, two), 0, -1)
		add(least, 0)
	case judge.Square:
		add(zero, 3)
		add(new(big.Int).Sqrt(greatest), 0, 1)
		add(greatest, 0)
		add(least, 0)
	default:
		add(zero, 7, -3, 0)
	}
	return pool
}
