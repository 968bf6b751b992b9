package replay

import "sync"

// Spare lends slices. A workflow that needs one for each batch would otherwise leave most of its time to the collector.
type Spare[T any] struct{ pool sync.Pool }

// Take returns n zero values.
func (s *Spare[T]) Take(n int) []T {
	if old, _ := s.pool.Get().(*[]T); old != nil && cap(*old) >= n {
		return (*old)[:n]
	}
	return make([]T, n)
}

// Give takes back a slice to which nothing refers any more.
func (s *Spare[T]) Give(used []T) {
	clear(used)
	s.pool.Put(&used)
}
