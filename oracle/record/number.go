package record

import (
	"math/big"
	"regexp"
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

// maxNumberBytes and a short exponent keep exact arithmetic cheap, and admit every double.
const maxNumberBytes = 400

var plainNumber = regexp.MustCompile(`^[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d{1,3})?$`)

// Rat is the number's exact value, or nil if its text is no decimal number.
func (n Number) Rat() *big.Rat {
	// Most numbers fit an int64 without their point, and this takes a fifth of the time over those.
	if whole, places, _ := strings.Cut(string(n), "."); len(n) <= 18 && !strings.ContainsAny(places, "+-") {
		if digits, err := strconv.ParseInt(whole+places, 10, 64); err == nil {
			return scaled(digits, len(places))
		}
	}
	if len(n) > maxNumberBytes || !plainNumber.MatchString(string(n)) {
		return nil
	}
	value, _ := new(big.Rat).SetString(string(n))
	return value
}

// scaled is digits over a power of ten. Only twos and fives can cancel, which spares big.NewRat's search for divisors.
func scaled(digits int64, places int) *big.Rat {
	denominator := int64(1)
	for range places {
		for _, prime := range [...]int64{2, 5} {
			if digits%prime == 0 {
				digits /= prime
			} else {
				denominator *= prime
			}
		}
	}
	value := new(big.Rat).SetInt64(digits)
	value.Denom().SetInt64(denominator)
	return value
}

// Exact writes a terminating decimal with all its places.
func Exact(r *big.Rat) Number {
	places, _ := r.FloatPrec()
	return Decimal(r, places)
}
