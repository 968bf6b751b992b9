package audit

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/custody/custody/recipes/audit/internal/quiet"
)

// Quiet keeps work out of the operator's quiet windows.
type Quiet struct {
	// Yield gives up where the default is to wait.
	Yield bool
	// Stop, once closed, ends a wait.
	Stop <-chan struct{}
	// Tell hears, once for each stretch of quiet, when it will end.
	Tell func(until time.Time)

	windows quiet.Windows
	mu      sync.Mutex
	told    time.Time
}

// ReadQuiet reads a file of quiet windows.
func ReadQuiet(name string) (*Quiet, error) {
	file, err := readOperatorFile(name)
	if err != nil {
		return nil, err
	}
	windows, err := quiet.Parse(file)
	if err != nil {
		return nil, err
	}
	if _, err := windows.Until(time.Now()); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &Quiet{windows: windows}, nil
}

// Admit reports whether work may begin, after any wait. It fits capture.Options.Admit.
func (q *Quiet) Admit(ctx context.Context) bool {
	for {
		now := time.Now()
		until, err := q.windows.Until(now)
		if err != nil || until.Equal(now) {
			return err == nil
		}
		if q.announce(until); q.Yield {
			return false
		}
		select {
		case <-time.After(min(until.Sub(now), time.Minute)): // a timer knows nothing of a clock that is set, or a machine that sleeps
		case <-q.Stop:
			return false
		case <-ctx.Done():
			return false
		}
	}
}

func (q *Quiet) announce(until time.Time) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.Tell != nil && !until.Equal(q.told) {
		q.Tell(until)
	}
	q.told = until
}
