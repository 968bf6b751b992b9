// Package lazy puts off compiling the audit's regular expressions, so that
// the commands which audit nothing do not pay for them at start-up.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles a fixed expression on its first call.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
