// Package heap makes the program that imports it collect garbage seldom. It is a package
// of its own so that it starts before the libraries, whose start-up would set off a collection.
package heap

import (
	"runtime"
	"runtime/debug"
)

// ballast is never touched, so it takes no memory. Verifying and planning keep a few
// megabytes and drop hundreds, and it makes the collector run half as often.
var ballast []byte

// The first collection waits until the heap, with the ballast, has ten times its usual
// 4 MiB, so that a short command needs none. After it the collector has its usual setting.
func init() {
	usual := debug.SetGCPercent(1000)
	ballast = make([]byte, 12<<20)
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual)
}
