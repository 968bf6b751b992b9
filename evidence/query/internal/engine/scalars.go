package engine

import (
	"errors"
	"fmt"
	"math"
	"regexp"

	"github.com/ncruces/go-sqlite3"

	"github.com/custody/custody/evidence/internal/portable"
	"github.com/custody/custody/evidence/internal/stats"
)

const pure = sqlite3.DETERMINISTIC | sqlite3.INNOCUOUS

// These replace SQLite's own, which call Go's math package and so differ between processors.
var (
	unary = map[string]func(float64) float64{
		"exp": portable.Exp, "ln": ofPositive(portable.Log), "log2": ofPositive(portable.Log2),
		"log": ofPositive(portable.Log10), "log10": ofPositive(portable.Log10),
		"sin": portable.Sin, "cos": portable.Cos, "tan": portable.Tan,
		"asin": portable.Asin, "acos": portable.Acos, "atan": portable.Atan,
		"sinh": portable.Sinh, "cosh": portable.Cosh, "tanh": portable.Tanh,
		"asinh": portable.Asinh, "acosh": portable.Acosh, "atanh": portable.Atanh,
	}
	binary = map[string]func(x, y float64) float64{
		"pow": portable.Pow, "power": portable.Pow, "atan2": portable.Atan2, "log": logBase,
	}
	otherScalars = []string{"pass_at", "regexp", "regexp_substr", "regexp_extract"}
)

func ofPositive(f func(float64) float64) func(float64) float64 {
	return func(x float64) float64 {
		if x <= 0 {
			return math.NaN()
		}
		return f(x)
	}
}

func logBase(base, x float64) float64 {
	if base <= 0 || base == 1 || x <= 0 {
		return math.NaN()
	}
	return portable.LogBase(base, x)
}

func (s *session) addScalars() error {
	errs := []error{
		s.addArithmetic("pass_at", 3, s.passAt),
		s.addSearch("regexp", 1, func(ctx sqlite3.Context, _ []byte, match []int) { ctx.ResultBool(match != nil) }),
		s.addSearch("regexp_substr", 0, resultGroup(0)),
		s.addSearch("regexp_extract", 0, resultGroup(1)),
	}
	for name, f := range unary {
		errs = append(errs, s.addArithmetic(name, 1, func(x [3]float64) (float64, error) { return f(x[0]), nil }))
	}
	for name, f := range binary {
		errs = append(errs, s.addArithmetic(name, 2, func(x [3]float64) (float64, error) { return f(x[0], x[1]), nil }))
	}
	return errors.Join(errs...)
}

// failIn ends the statement with an error in the named function.
func (s *session) failIn(ctx sqlite3.Context, function string, err error) {
	if _, isLimit := errors.AsType[*LimitError](err); !isLimit {
		err = fmt.Errorf("%s(): %w", function, err)
	}
	ctx.ResultError(s.fail(err))
}

// number reads an argument. SQLite would take any other text for 0, in silence.
func number(value sqlite3.Value) (x float64, present bool, err error) {
	switch value.NumericType() {
	case sqlite3.NULL:
		return 0, false, nil
	case sqlite3.TEXT, sqlite3.BLOB:
		return 0, false, fmt.Errorf("%.40q is not a number", value.Text())
	}
	x = value.Float()
	if !finite(x) {
		return 0, false, errors.New("a value is infinite")
	}
	return x + 0, true, nil // which is 0 for -0, since the two would sort in any order
}

// addArithmetic adds a function of numbers. It is NULL where one of them is, and for NaN.
func (s *session) addArithmetic(name string, arity int, f func([3]float64) (float64, error)) error {
	if !s.mayCall(name) {
		return nil
	}
	return s.conn.CreateFunction(name, arity, pure, func(ctx sqlite3.Context, args ...sqlite3.Value) {
		var numbers [3]float64
		for i, arg := range args {
			x, present, err := number(arg)
			if err != nil {
				s.failIn(ctx, name, err)
			}
			if !present {
				return
			}
			numbers[i] = x
		}
		s.budget.steps += 20
		result, err := f(numbers)
		if err != nil {
			s.failIn(ctx, name, err)
			return
		}
		ctx.ResultFloat(result)
	})
}

func (s *session) passAt(args [3]float64) (float64, error) {
	k, n, c := args[0], args[1], args[2]
	whole := k == math.Trunc(k) && n == math.Trunc(n) && c == math.Trunc(c)
	if !whole || k < 1 || c < 0 || c > n || max(k, n) > math.MaxInt32 {
		return 0, fmt.Errorf("k, n and c must be whole numbers, with k at least 1 and c from 0 to n; they are %v, %v and %v", k, n, c)
	}
	if err := s.budget.spend(int64(min(k, n))); err != nil {
		return 0, err
	}
	return stats.PassAt(int(k), int(n), int(c)), nil
}

// addSearch adds a function of a text and a pattern. The operator REGEXP passes the text second.
func (s *session) addSearch(name string, textAt int, result func(ctx sqlite3.Context, text []byte, match []int)) error {
	if !s.mayCall(name) {
		return nil
	}
	patternAt := 1 - textAt
	return s.conn.CreateFunction(name, 2, pure, func(ctx sqlite3.Context, args ...sqlite3.Value) {
		if args[0].Type() == sqlite3.NULL || args[1].Type() == sqlite3.NULL {
			return
		}
		pattern, compiled := ctx.GetAuxData(patternAt).(*regexp.Regexp)
		if !compiled {
			var err error
			if pattern, err = regexp.Compile(args[patternAt].Text()); err != nil {
				s.failIn(ctx, name, err)
				return
			}
			ctx.SetAuxData(patternAt, pattern)
		}
		text := args[textAt].RawText()
		result(ctx, text, pattern.FindSubmatchIndex(text))
	})
}

// resultGroup gives a group of the match, or all of it if the pattern has no such group.
func resultGroup(group int) func(sqlite3.Context, []byte, []int) {
	return func(ctx sqlite3.Context, text []byte, match []int) {
		if len(match) > 2*group {
			match = match[2*group:]
		}
		if match != nil && match[0] >= 0 {
			ctx.ResultText(string(text[match[0]:match[1]]))
		}
	}
}
