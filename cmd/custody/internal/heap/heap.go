// Package heap makes the program that imports it collect garbage seldom. It is a package
// of its own so that it starts before the libraries, whose start-up would set off a collection.
package heap

import (
	"runtime/debug"
	"time"
)

// ballast is never touched, so it takes no memory. Verifying and planning keep a few
// megabytes and drop hundreds, and it makes the collector run half as often.
var ballast []byte //nolint:unused // being there is its use

// grace is the time before the first collection. A short command ends within it.
const grace = 25 * time.Millisecond

func init() {
	usual := debug.SetGCPercent(-1)
	ballast = make([]byte, 12<<20)
	time.AfterFunc(grace, func() { debug.SetGCPercent(usual) })
}
