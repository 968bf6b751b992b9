// Package lazy puts off compiling regular expressions, so that a command
// does not pay at start-up for those that it never uses.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp returns a function that compiles a fixed expression on its first call.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
