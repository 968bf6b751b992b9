package launch

import (
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/custody/custody/capture/internal/relay"
)

func FuzzReadLines(f *testing.F) {
	f.Add("a\n\nbc\r\ncut", uint8(0))
	f.Add("a\nb~c\nd\n~\n~cut", uint8(5))
	f.Fuzz(func(t *testing.T, text string, buffers uint8) {
		text = strings.Replace(text, "~", strings.Repeat("long", int(buffers%8)*relay.MaxFrameBytes/4), 3)
		var got strings.Builder
		err := newLineReader(iotest.HalfReader(strings.NewReader(text)), len(text), nil).each(func(line []byte) error {
			got.WriteString(string(line) + "\n")
			clear(line[:cap(line)])
			return nil
		})
		if want := text[:strings.LastIndexByte(text, '\n')+1]; err != nil || got.String() != want {
			t.Errorf("got %.99q and %v, want %.99q", got.String(), err, want)
		}
	})
}

func TestLongLinesTakeTurns(t *testing.T) {
	shared := longLines
	defer func() { longLines = shared }()
	synctest.Test(t, func(t *testing.T) {
		for i := range longLines { // only channels made in here let the test see who waits
			longLines[i].places = make(chan struct{}, cap(shared[i].places))
		}
		long := strings.Repeat("x", longLines[1].over) + "\n"
		taken, finish, hurry := make(chan struct{}, 9), make(chan struct{}), make(chan struct{})
		read := func(text string, hurry <-chan struct{}) {
			check(newLineReader(strings.NewReader(text), len(text), hurry).each(func([]byte) error {
				taken <- struct{}{}
				<-finish
				return nil
			}))
		}
		expect := func(when string, want int) {
			if synctest.Wait(); len(taken) != want {
				t.Errorf("%s: %d lines were taken, want %d", when, len(taken), want)
			}
		}
		go read(long, nil)
		expect("alone", 1)
		go read(long, nil)
		go read(long, hurry)
		go read("short\n", nil)
		expect("behind a long line", 2)
		close(hurry)
		expect("in a hurry", 3)
		close(finish)
		expect("in the end", 4)
	})
}
