package engine

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// Limits bound one query.
type Limits struct {
	// Steps counts the instructions of SQLite's machine, and like work in the statistics.
	Steps int64
	// Memory bounds SQLite's own, and again what statistics and indices hold beside it.
	Memory int64
	// Result bounds the bytes of all the result's cells.
	Result int64
	// Time stops what takes long in few steps, such as a search in a huge text.
	Time time.Duration
}

// The limits that do not grow with the evidence.
const (
	MaxSQLBytes   = 1 << 20
	MaxValueBytes = 256 << 20
	maxMemory     = 3 << 30
)

// LimitsFor grows with the rows that a query can read, so that size alone never stops an ordinary one.
func LimitsFor(rows int64) Limits {
	return Limits{
		Steps:  50_000_000 + 2000*rows,
		Memory: min(512<<20+rows<<10, maxMemory),
		Result: min(128<<20+rows<<12, maxMemory),
		Time:   20*time.Second + time.Duration(rows)*100*time.Microsecond,
	}
}

// LimitError is a query that was stopped.
type LimitError struct {
	// Of is "steps", "memory", "size" or "time".
	Of    string
	Limit string
}

func (e *LimitError) Error() string {
	advice := map[string]string{
		"steps":  "look for a recursion with no end, or a join with no condition",
		"memory": "sort, group or keep less",
		"size":   "select fewer rows, or smaller values",
		"time":   "do less work on each row",
	}
	return fmt.Sprintf("the query passed its limit on %s (%s); %s", e.Of, e.Limit, advice[e.Of])
}

func bytesLimit(of string, limit int64) *LimitError {
	return &LimitError{of, fmt.Sprintf("%d MiB", limit>>20)}
}

// stepsPerPoll is how often the library asks its context whether to stop.
const stepsPerPoll = 1000

// budget is what a query has spent. As a context, it is how SQLite is stopped.
type budget struct {
	context.Context
	limits      Limits
	steps, held int64
	// grace is more time, for the text that was fetched. Overdue is set once all time is up.
	grace   atomic.Int64
	overdue atomic.Bool
}

// Err counts the steps since it was last called.
func (b *budget) Err() error { return b.spend(stepsPerPoll) }

func (b *budget) spend(steps int64) error {
	b.steps += steps
	switch {
	case b.steps > b.limits.Steps:
		return &LimitError{"steps", fmt.Sprint(b.limits.Steps)}
	case b.held > b.limits.Memory:
		return bytesLimit("memory", b.limits.Memory)
	case b.overdue.Load():
		return b.timeLimit()
	}
	return nil
}

func (b *budget) hold(bytes int64) { b.held += bytes }

func (b *budget) timeLimit() error {
	return &LimitError{"time", b.limits.Time.Round(time.Second).String()}
}

// allowFor grants the time to search fetched text at 10 MB a second, up to an hour in all.
func (b *budget) allowFor(bytes int) {
	b.grace.Store(min(b.grace.Load()+100*int64(bytes), int64(time.Hour)))
}

// within runs work until it ends or the time is up. One instruction of SQLite
// cannot be interrupted, so work that is overdue is left to stop by itself.
func (b *budget) within(work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	var granted int64
	for wait := b.limits.Time; wait > 0; {
		select {
		case err := <-done:
			return err
		case <-time.After(wait):
		}
		grace := b.grace.Load()
		wait, granted = time.Duration(grace-granted), grace
	}
	b.overdue.Store(true)
	return b.timeLimit()
}
