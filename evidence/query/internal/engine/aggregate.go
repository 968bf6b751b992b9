package engine

import (
	"errors"
	"fmt"
	"slices"

	"github.com/ncruces/go-sqlite3"

	"github.com/custody/custody/evidence/internal/stats"
)

// statistic is one form of an aggregate function. A row in which a number is NULL is left out.
type statistic struct {
	// numbers is how many arguments, one or two, give a number for each row.
	numbers int
	// clustered says that the argument after them names the row's cluster.
	clustered bool
	// settings are the remaining arguments, which must be the same in every row.
	settings []setting
	compute  func(*sample) (float64, error)
}

// setting checks an argument, and stores it.
type setting func(sqlite3.Value, *settings) error

type settings struct {
	level, q float64
	of       string
}

// sample is the rows of one group or window.
type sample struct {
	x, y     []float64
	clusters []string
	settings
	budget *budget
}

func (s *sample) sorted() []float64 {
	sorted := slices.Clone(s.x) // a window drops its oldest row, so x keeps its order
	slices.Sort(sorted)
	return sorted
}

func (s *sample) sortedNear(q float64) []float64 {
	values := slices.Clone(s.x)
	stats.SortNear(values, q)
	return values
}

func (s *session) addStatistics() error {
	var errs []error
	for name, forms := range statistics {
		if !s.mayCall(name) {
			continue
		}
		for _, form := range forms {
			arity := form.numbers + len(form.settings)
			if form.clustered {
				arity++
			}
			errs = append(errs, s.conn.CreateWindowFunction(name, arity, pure, func() sqlite3.AggregateFunction {
				return &aggregate{session: s, name: name, form: form, sample: sample{budget: s.budget}}
			}))
		}
	}
	return errors.Join(errs...)
}

type aggregate struct {
	session *session
	name    string
	form    statistic
	sample
	begun bool
	held  int64
	// offered counts all the rows so far, and null those left out.
	offered, null int
}

func (a *aggregate) Step(ctx sqlite3.Context, args ...sqlite3.Value) {
	if err := a.add(args); err != nil {
		a.session.failIn(ctx, a.name, err)
	}
}

func (a *aggregate) add(args []sqlite3.Value) error {
	if err := a.readSettings(args[len(args)-len(a.form.settings):]); err != nil {
		return err
	}
	numbers, present, err := a.numbers(args)
	a.offered++
	if !present {
		a.null++
		return err
	}
	a.x = append(a.x, numbers[0])
	if a.form.numbers == 2 {
		a.y = append(a.y, numbers[1])
	}
	bytes := int64(16 * a.form.numbers)
	if a.form.clustered {
		cluster := args[a.form.numbers]
		if cluster.Type() == sqlite3.NULL {
			return errors.New("a value's cluster is NULL")
		}
		a.clusters = append(a.clusters, cluster.Text())
		bytes += int64(16 + len(cluster.RawText()))
	}
	a.held += bytes
	a.budget.hold(bytes)
	return a.budget.spend(0)
}

func (a *aggregate) readSettings(args []sqlite3.Value) error {
	if a.begun && len(args) == 0 {
		return nil
	}
	read := settings{level: 0.95}
	for i, arg := range args {
		if err := a.form.settings[i](arg, &read); err != nil {
			return err
		}
	}
	if a.begun && read != a.settings {
		return fmt.Errorf("only its first %d arguments may differ from row to row", a.form.numbers)
	}
	a.settings, a.begun = read, true
	return nil
}

func (a *aggregate) numbers(args []sqlite3.Value) (numbers [2]float64, present bool, err error) {
	for i := range a.form.numbers {
		if numbers[i], present, err = number(args[i]); !present {
			break
		}
	}
	return numbers, present, err
}

// Inverse drops the oldest row of a window.
func (a *aggregate) Inverse(_ sqlite3.Context, args ...sqlite3.Value) {
	if _, present, _ := a.numbers(args); !present {
		return
	}
	a.x = a.x[1:]
	if a.form.numbers == 2 {
		a.y = a.y[1:]
	}
	if a.form.clustered {
		a.clusters = a.clusters[1:]
	}
}

func (a *aggregate) Value(ctx sqlite3.Context) {
	if len(a.x) == 0 {
		return
	}
	if err := a.budget.spend(4 * int64(len(a.x))); err != nil {
		a.session.failIn(ctx, a.name, err)
		return
	}
	value, err := a.form.compute(&a.sample)
	if err != nil {
		a.session.failIn(ctx, a.name, err)
		return
	}
	ctx.ResultFloat(value) // SQLite makes NaN a NULL
}

func (a *aggregate) Close() error {
	a.budget.hold(-a.held)
	if a.null < a.offered {
		a.session.skipped.note(a.null, a.offered)
	}
	return nil
}
