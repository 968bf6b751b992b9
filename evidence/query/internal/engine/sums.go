package engine

import (
	"errors"
	"math/bits"

	"github.com/ncruces/go-sqlite3"

	"github.com/custody/custody/evidence/internal/portable"
)

// sums replace SQLite's own, whose last digits depend on the order of the rows.
var sums = map[string]func(*sum, sqlite3.Context){
	"total": func(a *sum, ctx sqlite3.Context) { ctx.ResultFloat(a.exact.Float()) },
	"avg": func(a *sum, ctx sqlite3.Context) {
		if a.count > 0 {
			ctx.ResultFloat(a.exact.Over(a.count))
		}
	},
	"sum": func(a *sum, ctx sqlite3.Context) {
		switch {
		case a.count == 0:
		case a.floats > 0:
			ctx.ResultFloat(a.exact.Float())
		case int64(a.high) != int64(a.low)>>63:
			a.session.failIn(ctx, a.name, errors.New("the sum is too large for an integer; total() gives a float"))
		default:
			ctx.ResultInt64(int64(a.low))
		}
	},
}

func (s *session) addSums() error {
	var errs []error
	for name, result := range sums {
		if !s.mayCall(name) {
			continue
		}
		errs = append(errs, s.conn.CreateWindowFunction(name, 1, pure, func() sqlite3.AggregateFunction {
			return &sum{session: s, name: name, result: result}
		}))
	}
	return errors.Join(errs...)
}

type sum struct {
	session *session
	name    string
	result  func(*sum, sqlite3.Context)

	count, floats int
	exact         portable.Sum
	// high and low add up the integers in 128 bits, so that only the final sum can overflow.
	high, low uint64
	// offered counts all the rows so far, and null those left out.
	offered, null int
}

func (a *sum) Step(ctx sqlite3.Context, args ...sqlite3.Value) {
	a.offered++
	if args[0].Type() == sqlite3.NULL {
		a.null++
	}
	a.add(ctx, args[0], 1)
}

func (a *sum) Inverse(ctx sqlite3.Context, args ...sqlite3.Value) { a.add(ctx, args[0], -1) }

func (a *sum) Value(ctx sqlite3.Context) { a.result(a, ctx) }

func (a *sum) add(ctx sqlite3.Context, value sqlite3.Value, sign int) {
	x, present, err := number(value)
	if err != nil {
		a.session.failIn(ctx, a.name, err)
	}
	if !present {
		return
	}
	a.count += sign
	a.exact.Add(float64(float64(sign) * x))
	if value.Type() != sqlite3.INTEGER {
		a.floats += sign
		return
	}
	operation, n := bits.Add64, value.Int64()
	if sign < 0 {
		operation = bits.Sub64
	}
	var carry uint64
	a.low, carry = operation(a.low, uint64(n), 0)
	a.high, _ = operation(a.high, uint64(n>>63), carry)
}

func (a *sum) Close() error {
	if a.null < a.offered || a.name == "total" { // which gives 0 for nothing but NULL
		a.session.skipped.note(a.null, a.offered)
	}
	return nil
}
