package record

import "strings"

// arena makes many short strings in few allocations. They never change, and stay valid.
type arena struct {
	strings.Builder
	total int
}

// reserve makes room for a string that is about to be written, and returns where it starts.
// The spare room grows with use, so an arena that makes one string wastes nothing.
func (a *arena) reserve(size int) (start int) {
	if a.Cap()-a.Len() < size {
		a.Reset()
		a.Grow(size + min(a.total/4, 16<<10))
	}
	a.total += size
	return a.Len()
}
