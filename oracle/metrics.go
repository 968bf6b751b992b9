package oracle

import (
	"math/big"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// Metrics maps names to exact numbers. A dot in a name groups: "role.bad.passed".
type Metrics map[string]Number

// Number is a decimal number, kept as the text that JSON holds.
type Number string

// Int is the Number for n.
func Int[T int | int64](n T) Number { return Number(strconv.FormatInt(int64(n), 10)) }

// Decimal is r rounded to at most the given places, halves away from zero.
func Decimal(r *big.Rat, places int) Number {
	text := r.FloatString(places)
	if places > 0 {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		text = "0"
	}
	return Number(text)
}

// MarshalJSON writes the number without quotes.
func (n Number) MarshalJSON() ([]byte, error) { return []byte(n), nil }

// UnmarshalJSON keeps the number's text.
func (n *Number) UnmarshalJSON(data []byte) error {
	if jsontext.Value(data).Kind() != '0' {
		return &strconv.NumError{Func: "Number", Num: string(data), Err: strconv.ErrSyntax}
	}
	*n = Number(data)
	return nil
}

var (
	statuses = [...]string{Passed, AssertionFailed, TestError, Timeout, BuildFailed, Interrupted}
	classes  = [...]string{BothPass, Expected, Unexpected, BothFail, Unobserved}
)

// Tally counts verdicts by status and cases by class. The zero value is ready.
type Tally struct {
	byStatus [len(statuses)]int64
	byClass  [len(classes)]int64
}

// Count adds one to a status or a class.
func (t *Tally) Count(name string) {
	for i, status := range statuses {
		if name == status {
			t.byStatus[i]++
			return
		}
	}
	for i, class := range classes {
		if name == class {
			t.byClass[i]++
		}
	}
}

// Statuses sets a metric for every status, zeros included, and "observations"
// for the verdicts that have a record.
func (t *Tally) Statuses(m Metrics, prefix string) {
	var observed int64
	for i, status := range statuses {
		m[prefix+status] = Int(t.byStatus[i])
		if status != Interrupted {
			observed += t.byStatus[i]
		}
	}
	m[prefix+"observations"] = Int(observed)
}

// Classes sets a metric for every class, zeros included.
func (t *Tally) Classes(m Metrics, prefix string) {
	for i, class := range classes {
		m[prefix+class] = Int(t.byClass[i])
	}
}
