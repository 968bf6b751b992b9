package claims

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"cel.dev/cel-go/cel"
	"cel.dev/cel-go/common/decls"
	"cel.dev/cel-go/common/operators"
	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/common/types/ref"
	"cel.dev/cel-go/common/types/traits"

	"github.com/custody/custody/evidence/internal/portable"
)

// These take whole numbers and fractions alike, give a fraction, and give the same on every processor.
var (
	unaryFunctions = map[string]func(float64) float64{
		"sqrt": math.Sqrt, "abs": math.Abs, "floor": math.Floor, "ceil": math.Ceil, "round": math.Round,
		"exp": portable.Exp, "ln": portable.Log, "log2": portable.Log2, "log10": portable.Log10,
	}
	binaryFunctions = map[string]func(float64, float64) float64{"pow": portable.Pow, "min": math.Min, "max": math.Max}
)

// watchedOperators stand in for CEL's own, which give an infinity for 1.0 / 0.0, let || and &&
// swallow the error of 1 / 0, and make 1 / 6 < 0.01 hold for the wrong reason.
var watchedOperators = map[string]string{operators.Divide: "@divide", operators.Modulo: "@modulo"}

func (c *calculator) functions() []cel.EnvOption {
	declare := func(name string, arguments int, binding cel.OverloadOpt) cel.EnvOption {
		return cel.Function(name, cel.Overload(name+"_numbers", slices.Repeat([]*cel.Type{cel.DynType}, arguments), cel.DynType, binding))
	}
	options := []cel.EnvOption{
		declare(watchedOperators[operators.Divide], 2, cel.BinaryBinding(c.divide)),
		declare(watchedOperators[operators.Modulo], 2, cel.BinaryBinding(c.modulo)),
	}
	for name, f := range unaryFunctions {
		options = append(options, declare(name, 1, cel.UnaryBinding(func(x ref.Val) ref.Val {
			return c.apply(name, func(numbers []float64) float64 { return f(numbers[0]) }, x)
		})))
	}
	for name, f := range binaryFunctions {
		options = append(options, declare(name, 2, cel.BinaryBinding(func(x, y ref.Val) ref.Val {
			return c.apply(name, func(numbers []float64) float64 { return f(numbers[0], numbers[1]) }, x, y)
		})))
	}
	return options
}

// checkCall names a function that does not exist, which CEL would report as a mismatch of types.
func (c *calculator) checkCall(name string, arguments int) error {
	switch {
	case unaryFunctions[name] != nil && arguments != 1:
		return fmt.Errorf("%s takes one number", name)
	case binaryFunctions[name] != nil && arguments != 2:
		return fmt.Errorf("%s takes two numbers", name)
	case c.env.HasFunction(name):
		return nil
	}
	known := c.env.Functions()
	maps.DeleteFunc(known, func(name string, _ *decls.FunctionDecl) bool { return !identifier().MatchString(name) })
	return fmt.Errorf("no such function %.100q; did you mean %q? Statistics of runs are for a value's sql", name, nearest(name, known))
}

// fail ends the present evaluation in an error, whatever the rest of the expression makes of it.
func (c *calculator) fail(err error) ref.Val {
	if c.failure == nil {
		c.failure = err
	}
	return types.WrapErr(err)
}

func (c *calculator) apply(name string, f func([]float64) float64, arguments ...ref.Val) ref.Val {
	numbers := make([]float64, len(arguments))
	for i, argument := range arguments {
		var isNumber bool
		if numbers[i], isNumber = asFraction(argument.Value()); !isNumber {
			return c.fail(fmt.Errorf("%s needs a number, not a %s", name, argument.Type().TypeName()))
		}
	}
	got := f(numbers)
	if math.IsNaN(got) || math.IsInf(got, 0) {
		return c.fail(fmt.Errorf("%s of %v is no finite number", name, numbers[0]))
	}
	return types.Double(got)
}

func (c *calculator) divide(dividend, divisor ref.Val) ref.Val {
	if isZero(divisor) {
		return c.fail(fmt.Errorf("division by zero, in %v / 0", dividend))
	}
	a, wholeA := dividend.(types.Int)
	b, wholeB := divisor.(types.Int)
	if wholeA && wholeB && a%b != 0 {
		c.truncated = fmt.Sprintf("%d / %d is %d in whole numbers; use double() for a fraction", a, b, a/b)
	}
	if divider, ok := dividend.(traits.Divider); ok {
		return divider.Divide(divisor)
	}
	return types.MaybeNoSuchOverloadErr(dividend)
}

func (c *calculator) modulo(dividend, divisor ref.Val) ref.Val {
	if isZero(divisor) {
		return c.fail(fmt.Errorf("division by zero, in %v %% 0", dividend))
	}
	if modder, ok := dividend.(traits.Modder); ok {
		return modder.Modulo(divisor)
	}
	return types.MaybeNoSuchOverloadErr(dividend)
}

func isZero(v ref.Val) bool {
	if v == nil {
		return false
	}
	number, isNumber := asFraction(v.Value())
	return isNumber && number == 0
}

func asFraction(v any) (number float64, isNumber bool) {
	switch v := v.(type) {
	case int64:
		return float64(v), true
	case uint64:
		return float64(v), true
	case float64:
		return v, true
	}
	return 0, false
}
