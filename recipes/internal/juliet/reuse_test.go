//go:build linux

package juliet_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

func TestMoreToolsAndCasesRunNothingElse(t *testing.T) {
	t.Parallel()
	s := newSuite()
	s.c("CWE122_Heap__exits_01", "", "exit(1);", "")
	s.c("CWE122_Heap__waits_01", "#include <unistd.h>", "usleep(2500000); exit(1);", "")
	tool := func(name, build string) string {
		return fmt.Sprintf("[[tool]]\nname = %q\ncc = 'gcc'\nbuild = %q\ndetect_exit = true\n", name, build)
	}
	reusing := func(old trial) func(*recipes.Options) { return func(o *recipes.Options) { o.Earlier = old.Result } }
	one := sanitizer + "[limits]\ntimeout = '2s'\n" + tool("one", "tuned")
	first := run(t, one, s.folder(t), nil)
	first.wantMetrics(t, "timeout 1 bad_flagged 1")

	opts := recipes.Options{Cache: t.TempDir(), Sources: map[string]string{"juliet": s.folder(t)}}
	opts.Ledger = ledger.At(t.TempDir())
	result, err := recipes.Retry(t.Context(), first.Result, recipes.Again{Statuses: []string{"timeout"}, Timeout: time.Minute}, opts)
	must(t, err)
	retried := trial{Result: result}
	retried.wantMetrics(t, "timeout 0 bad_flagged 2 superseded 1")

	s.c("CWE122_Heap__added_01", "", "exit(1);", "")
	more := run(t, one+tool("two", "separate"), s.folder(t), reusing(retried))
	more.wantMetrics(t, "tool.one.bad_flagged 3 tool.two.bad_flagged 3 superseded 2")
	// The new case for the first tool; the self-test, all cases, and one retry, for the second.
	if retried.Executed != 1 || more.Executed != 4 {
		t.Errorf("the retry executed %d units, and the reuse %d", retried.Executed, more.Executed)
	}
}
