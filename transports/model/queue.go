package model

import (
	"context"
	"sync"
	"time"
)

// patience is how long a connection that asks nothing holds up those opened after it.
const patience = 2 * time.Second

// queue keeps calls that are made at once in an order that a replay can repeat.
//
// Only their order tells equal requests apart, such as a sample's epochs. Each call has a connection
// of its own, and the kernel accepts those as the program opened them, so calls are admitted in that
// order. Equal requests also get their answers in that order, whichever the model finished first,
// and so stay in it through the later turns of their conversations.
type queue struct {
	mu       sync.Mutex
	previous chan struct{}
	admitted int64
	// latest holds the last call that is under way of each kind of equal requests.
	latest map[string]*place
}

// place is one connection's in a queue.
type place struct {
	queue *queue
	// before is closed once every earlier place is passed, and passed once this one is too.
	before, passed chan struct{}
	pass           func()
	timer          *time.Timer

	kind  string
	ahead *place
	// answered is closed as the end of the reply is sent, and left when the program has hung up.
	answered, left chan struct{}
}

func (q *queue) join() *place {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.previous == nil {
		q.previous, q.latest = make(chan struct{}), map[string]*place{}
		close(q.previous)
	}
	p := &place{queue: q, before: q.previous, passed: make(chan struct{}), answered: make(chan struct{}), left: make(chan struct{})}
	q.previous = p.passed
	p.pass = sync.OnceFunc(func() {
		<-p.before
		close(p.passed)
	})
	p.timer = time.AfterFunc(patience, p.pass)
	return p
}

// admit waits for the place's turn, and gives the call its number. No two run at once.
func (p *place) admit(kind string, admitted func(number int64)) {
	p.timer.Stop()
	<-p.before
	defer p.pass()
	q := p.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	q.admitted++
	p.kind, p.ahead, q.latest[kind] = kind, q.latest[kind], p
	admitted(q.admitted)
}

// awaitEqual returns once the program has read the answer to the equal request before this one.
func (p *place) awaitEqual(ctx context.Context) {
	defer close(p.answered)
	ahead := p.ahead
	p.ahead = nil
	if ahead == nil {
		return
	}
	select {
	case <-ahead.answered:
	case <-ahead.left:
	case <-ctx.Done():
	}
	select {
	case <-ahead.left:
	case <-time.After(hangUpGrace): // it may mean to read this one first
	case <-ctx.Done():
	}
}

func (p *place) leave() {
	p.timer.Stop()
	close(p.left)
	p.pass()
	q := p.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.latest[p.kind] == p {
		delete(q.latest, p.kind)
	}
}
