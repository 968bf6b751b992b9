package juliet

import (
	"fmt"
	"math"
	"strconv"

	"github.com/custody/custody/oracle/record"
)

// Uint32Add names the judge CheckedAdd in plans.
const Uint32Add = "checked-uint32-add/v1"

// CheckedAdd is what a program that adds one to a 32-bit unsigned input must
// do: print the mathematical sum, or the refusal where the sum does not fit.
// It refuses inputs that scanf would misread without a word.
func CheckedAdd(input, refusal string) (record.Expect, error) {
	n, err := strconv.ParseUint(input, 10, 32)
	if err != nil || strconv.FormatUint(n, 10) != input {
		return record.Expect{}, fmt.Errorf("input %q is not a plain decimal number from 0 to %d", input, uint32(math.MaxUint32))
	}
	line := refusal
	if n < math.MaxUint32 {
		line = strconv.FormatUint(n+1, 10)
	}
	return record.Expect{Stdout: new(record.Bytes(line + "\n")), Stderr: new(record.Bytes)}, nil
}
