package replay

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// lookahead is how many finished items, for each job, may wait behind a slow one.
const lookahead = 16

// Map calls do for each item, several at once, and fold for each result in the
// items' order, so the job count never shows in a result. Do may ask for
// effects and call Map; only the workflow itself and its outermost fold may emit rows.
// After an error no item starts, and those under way finish.
func Map[T, R any](w *World, items []T, do func(T) (R, error), fold func(T, R) error) error {
	report, leave := w.enterMap(len(items))
	defer leave()
	if w.source.Jobs == 1 {
		for _, item := range items {
			result, err := do(item)
			if err == nil {
				report()
				err = fold(item, result)
			}
			if err != nil {
				return err
			}
		}
		return nil
	}

	type done struct {
		result R
		err    error
	}
	var (
		workers sync.WaitGroup
		failed  atomic.Bool
		queue   = make(chan chan done, w.source.Jobs*lookahead)
		taking  sync.Mutex
		left    = items
	)
	take := func() (item T, answer chan done) {
		taking.Lock()
		defer taking.Unlock()
		if len(left) > 0 && !failed.Load() {
			item, left, answer = left[0], left[1:], make(chan done, 1)
			queue <- answer
		}
		return item, answer
	}
	for range min(w.source.Jobs, len(items)) {
		workers.Go(func() {
			for item, answer := take(); answer != nil; item, answer = take() {
				result, err := do(item)
				if err != nil {
					failed.Store(true)
				} else {
					report()
				}
				answer <- done{result, err}
				runtime.Gosched() // to the fold, while the result is in the processor's cache
			}
		})
	}
	go func() {
		workers.Wait()
		close(queue)
	}()
	var first error
	next := 0
	for answer := range queue {
		if d := <-answer; first == nil {
			if first = d.err; first == nil {
				first = fold(items[next], d.result)
			}
		}
		if next++; first != nil {
			failed.Store(true)
		}
	}
	return first
}

// enterMap returns what to call after each item and after the last.
func (w *World) enterMap(total int) (report, leave func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.mapping || w.source.Progress == nil || total == 0 {
		return func() {}, func() {}
	}
	w.mapping = true
	w.source.Progress(0, total)
	done := 0
	report = func() {
		w.mu.Lock()
		defer w.mu.Unlock()
		done++
		w.source.Progress(done, total)
	}
	return report, func() { w.mapping = false }
}
