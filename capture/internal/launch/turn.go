package launch

// Turn lets timed units, each in its own container, run their steps alternately, so that a
// machine's drift favours none. Those who wait get it in the order in which they asked. A nil Turn is always free.
type Turn chan struct{}

// NewTurn returns one that is free.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn.
func (t Turn) Take() {
	if t != nil {
		t <- struct{}{}
	}
}

// Give passes it on.
func (t Turn) Give() {
	if t != nil {
		<-t
	}
}
