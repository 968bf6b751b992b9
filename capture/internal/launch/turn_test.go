package launch

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestUnitsStartTogetherAndStepAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const start, step, steps = time.Minute, time.Second, 3
		turn, began := NewTurn(), time.Now()
		var order [2 * steps]string
		var units sync.WaitGroup
		for i, name := range []string{"a", "b"} {
			units.Go(func() {
				turn.Share()
				defer turn.Leave()
				time.Sleep(start - time.Duration(1-i))
				h := holder{turn: turn}
				for range steps {
					h.awaitStep()
					order[(time.Since(began)-start)/step] += name
					time.Sleep(step)
				}
				h.endSteps()
			})
		}
		units.Wait()
		if want := [...]string{"a", "b", "a", "b", "a", "b"}; order != want {
			t.Errorf("the seconds after the start held the steps %q, want %q", order, want)
		}
	})
}
