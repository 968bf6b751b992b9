//go:build linux

package main

import (
	"slices"
	"testing"
)

// reuseAndRetry adds a role to a recipe of four cases whose odd ones fail, and retries those.
func (w workbench) reuseAndRetry(flags ...string) {
	w.Helper()
	run := func(want string, args ...string) {
		w.Helper()
		w.expect(w.start(slices.Concat([]string{"run", "--json"}, flags, args)...), 0, want)
	}
	run(`"executed_units":4,`, "r.toml", "--trial", "first")
	w.write("r.toml", w.read("r.toml")+"[[role]]\nname = 'more'\nrun = ['sh', '-c', 'test -f $CUSTODY_INPUTS/data']\n")
	run(`"executed_units":4,`, "r.toml", "--reuse", "first", "--trial", "more")
	if flags[0] == "--image" {
		flags = flags[2:] // a retry has the earlier plan's
	}
	run(`"executed_units":2,`, "--retry", "more", "--status", "test_error", "--trial", "again")
	if got := w.verify("again").Summary.Metrics; got["superseded"] != "2" || got["passed"] != "6" {
		w.Errorf("the metrics are %v", got)
	}
}

func TestReuseAndRetryWithoutIsolation(t *testing.T) {
	t.Parallel()
	newWorkbench(t, `exit $((${1#c} % 2))`, 4).reuseAndRetry("--transport", "process")
}
