package planner

import (
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/custody/custody/transports/lazy"
)

// Duration is a positive time with its unit, such as "5s" or "1m 30s".
type Duration struct{ time.Duration }

// UnmarshalText refuses a bare number, which could be seconds or milliseconds.
func (d *Duration) UnmarshalText(text []byte) (err error) {
	d.Duration, err = time.ParseDuration(strings.ReplaceAll(string(text), " ", ""))
	if err != nil || d.Duration <= 0 {
		return fmt.Errorf(`%q is not a positive time with a unit, such as "500ms", "5s", "10m" or "2h"`, text)
	}
	return nil
}

// Size is a positive number of bytes, such as "64KiB" or "1.5 GB".
type Size struct{ Bytes int64 }

var (
	sizePattern = lazy.Regexp(`^(?i)\s*(\d{1,18}(?:\.\d{1,9})?)\s*([a-z]*)\s*$`)
	sizeUnits   = map[string]int64{
		"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	}
)

// UnmarshalText refuses "1G", which some read as GB and some as GiB.
func (s *Size) UnmarshalText(text []byte) error {
	if match := sizePattern().FindStringSubmatch(string(text)); match != nil {
		amount, _ := new(big.Rat).SetString(match[1])
		amount.Mul(amount, big.NewRat(sizeUnits[strings.ToLower(match[2])], 1))
		if whole := new(big.Int).Quo(amount.Num(), amount.Denom()); whole.IsInt64() && whole.Sign() > 0 {
			s.Bytes = whole.Int64()
			return nil
		}
	}
	return fmt.Errorf(`%q is not a positive size, such as "64KiB", "128MiB" or "1GiB"`, text)
}
