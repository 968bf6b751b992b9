package launch

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Turn lets timed units, each in its own container, run their steps alternately, so that a machine's drift
// favours none. A step has it alone. Units that start, end or store their records share it with each other.
// Those who wait get it in the order in which they asked. A nil Turn is always free.
type Turn struct{ shares *semaphore.Weighted }

// allShares is small, or the units' own work would pass for another program's load.
const allShares = 2

// NewTurn returns one that is free.
func NewTurn() *Turn { return &Turn{semaphore.NewWeighted(allShares)} }

// Share waits until no step runs. A unit holds a share before and after Launcher.Run.
func (t *Turn) Share() { t.take(1) }

// Leave gives a share back.
func (t *Turn) Leave() {
	if t != nil {
		t.shares.Release(1)
	}
}

func (t *Turn) take(shares int64) {
	if t != nil {
		_ = t.shares.Acquire(context.Background(), shares) // fails only with its context
	}
}

// holder is a running unit's part in a Turn.
type holder struct {
	turn  *Turn
	alone bool
}

// awaitStep lets those who wait go first, and returns when the unit has the turn alone.
func (h *holder) awaitStep() {
	h.endSteps()
	h.turn.Leave()
	h.turn.take(allShares)
	h.alone = true
}

// endSteps keeps only the unit's share.
func (h *holder) endSteps() {
	if h.alone {
		h.turn.shares.Release(allShares - 1)
		h.alone = false
	}
}
