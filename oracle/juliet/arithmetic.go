package juliet

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

// ExactArithmetic names the judge Arithmetic.Answers, with Answers.Judge, in plans.
const ExactArithmetic = "exact-arithmetic/v1"

// Integer is a C integer type under some ABI.
type Integer struct {
	Bits   uint `json:"bits"`
	Signed bool `json:"signed"`
}

// Range is the type's least and greatest value.
func (t Integer) Range() (least, greatest *big.Int) {
	least, greatest = new(big.Int), new(big.Int).Lsh(big.NewInt(1), t.Bits)
	if t.Signed {
		least.Neg(greatest.Rsh(greatest, 1))
	}
	return least, greatest.Sub(greatest, big.NewInt(1))
}

func (t Integer) holds(n *big.Int) bool {
	least, greatest := t.Range()
	return n.Cmp(least) >= 0 && n.Cmp(greatest) <= 0
}

// The operations of an Arithmetic, on its input x.
const (
	Increment      = "increment"       // x + 1
	Decrement      = "decrement"       // x - 1
	DoublePositive = "double-positive" // 2x, and no line unless x > 0
	DoubleNegative = "double-negative" // 2x, and no line unless x < 0
	Square         = "square"          // x * x
	Quotient       = "quotient"        // 100 / x towards zero, where x may have a fraction
	Remainder      = "remainder"       // 100 % x
)

// Arithmetic is a program that must print the exact result of one operation,
// or its refusal where the result does not exist or does not fit the type.
type Arithmetic struct {
	// Type is the result's. One of 8 bits is printed as C promotes it, in hexadecimal.
	Type      Integer `json:"type"`
	Operation string  `json:"operation"`
	Refusal   string  `json:"refusal"`
}

// Answers are the lines that an Arithmetic must print.
type Answers struct {
	Lines   []string `json:"lines"`
	Refusal string   `json:"-"`
}

var plainDecimal = regexp.MustCompile(`^-?\d{1,20}(\.\d{1,20})?$`)

// Answers works out, by exact mathematics, the lines for the inputs in order.
func (a Arithmetic) Answers(inputs ...string) (Answers, error) {
	if !slices.Contains([]uint{8, 16, 32, 64}, a.Type.Bits) {
		return Answers{}, fmt.Errorf("no integer type has %d bits", a.Type.Bits)
	}
	answers := Answers{Refusal: a.Refusal}
	for _, input := range inputs {
		if !plainDecimal.MatchString(input) {
			return Answers{}, fmt.Errorf("input %.50q is not a plain decimal number", input)
		}
		x, _ := new(big.Rat).SetString(input)
		if x.IsInt() && !a.Type.holds(x.Num()) || !x.IsInt() && a.Operation != Quotient {
			return Answers{}, fmt.Errorf("input %s is no value of the type", input)
		}
		if a.Operation == DoublePositive && x.Sign() <= 0 || a.Operation == DoubleNegative && x.Sign() >= 0 {
			continue
		}
		result, err := a.apply(x)
		if err != nil {
			return Answers{}, err
		}
		answers.Lines = append(answers.Lines, a.line(result))
	}
	return answers, nil
}

// apply returns nil where there is no result.
func (a Arithmetic) apply(x *big.Rat) (*big.Int, error) {
	n, result, hundred := x.Num(), new(big.Int), big.NewInt(100)
	switch a.Operation {
	case Increment:
		return result.Add(n, big.NewInt(1)), nil
	case Decrement:
		return result.Sub(n, big.NewInt(1)), nil
	case DoublePositive, DoubleNegative:
		return result.Add(n, n), nil
	case Square:
		return result.Mul(n, n), nil
	case Quotient, Remainder:
		if n.Sign() == 0 {
			return nil, nil
		}
		if a.Operation == Remainder {
			return result.Rem(hundred, n), nil
		}
		return result.Quo(hundred.Mul(hundred, x.Denom()), n), nil
	}
	return nil, fmt.Errorf("unknown operation %.50q", a.Operation)
}

func (a Arithmetic) line(result *big.Int) string {
	switch {
	case result == nil || !a.Type.holds(result):
		return a.Refusal
	case a.Type.Bits == 8:
		return fmt.Sprintf("%02x", uint32(result.Int64()))
	}
	return result.String()
}

// Judge compares a run with the answers. It never predicts what an overflow
// prints, which C leaves undefined: any number in place of the refusal is
// "unchecked_result". A refusal in place of a number is "needless_refusal".
func (a Answers) Judge(o *record.Observation) check.Verdict {
	var stdout record.Bytes
	for _, line := range a.Lines {
		stdout += record.Bytes(line + "\n")
	}
	verdict := check.Exact(&record.Expect{Stdout: &stdout, Stderr: new(record.Bytes)}, o)
	if verdict.Reason != "stdout" {
		return verdict
	}
	printed, whole := strings.CutSuffix(string(o.Stdout), "\n")
	lines := strings.SplitN(printed, "\n", len(a.Lines)+1)
	if !whole || len(lines) != len(a.Lines) {
		return verdict
	}
	reason := "needless_refusal"
	for i, line := range lines {
		switch want := a.Lines[i]; {
		case line == want, line == a.Refusal:
		case want == a.Refusal && isNumber.MatchString(line):
			reason = "unchecked_result"
		default:
			return verdict
		}
	}
	return check.Verdict{Status: check.AssertionFailed, Reason: reason}
}

var isNumber = regexp.MustCompile(`^-?[0-9a-f]+$`)
