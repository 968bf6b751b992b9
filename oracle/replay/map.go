package replay

import (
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
		slots   = make(chan struct{}, w.source.Jobs)
	)
	workers.Go(func() {
		defer close(queue)
		for _, item := range items {
			if slots <- struct{}{}; failed.Load() {
				return
			}
			answer := make(chan done, 1)
			queue <- answer
			workers.Go(func() {
				result, err := do(item)
				if err != nil {
					failed.Store(true)
				} else {
					report()
				}
				answer <- done{result, err}
				<-slots
			})
		}
	})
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
	workers.Wait()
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
