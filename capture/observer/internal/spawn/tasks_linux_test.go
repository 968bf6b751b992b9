package spawn

import (
	"os"
	"testing"
)

// A subject chooses its name, and with it must not choose its figures or the group that is killed.
func FuzzParseStat(f *testing.F) {
	f.Add("sh")
	f.Add("a) R 1 1 1 (\n")
	f.Fuzz(func(t *testing.T, name string) {
		_, _ = parseStat([]byte(name))
		got, ok := parseStat([]byte("9 (" + name + ") S 7 8 8 0 -1 0 0 0 0 0 0 0 0 0 20 0 3 0 100 4096 5 0\n"))
		if want := (Task{parent: 7, group: 8, Threads: 3, ResidentBytes: 5 * int64(os.Getpagesize())}); !ok || got != want {
			t.Errorf("got %+v, want %+v", got, want)
		}
	})
}
