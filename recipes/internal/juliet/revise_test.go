//go:build linux

package juliet_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/reproduce"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes"
)

func TestASampleKeepsItsDispatcherUnlessItIsSmall(t *testing.T) {
	needSanitizer(t, "gcc")
	s := newSuite()
	for i := range 20 { // only the even cases overflow, so a case that took another's place would show
		s.c(fmt.Sprintf("CWE122_Heap__sized_%02d", i), "", fmt.Sprintf("char *p = malloc(1); p[%d] = 0;", 1-i%2), "")
	}
	dir := s.folder(t)
	whole := run(t, sanitizer+patient+"[[tool]]\nname = \"asan\"\ncc = \"gcc\"\nflags = [\"-fsanitize=address\"]\nbuild = \"tuned\"\n"+asanEnv, dir, nil)
	source, err := evidence.Open(whole.Dir, "")
	must(t, err)
	original, err := source.Verify()
	must(t, err)

	for _, c := range []struct {
		globs    []string
		metrics  string
		separate bool
	}{
		{[]string{"*_0?", "*_12", "*_13", "*_14", "*_16", "*_18", "*_19"}, "subjects 16 tool.asan.bad_flagged 9 good_flagged 0", false},
		{[]string{"*_03", "*_18"}, "subjects 2 tool.asan.bad_flagged 1 good_flagged 0", true},
	} {
		chosen, err := reproduce.Sample{Globs: c.globs}.Choose(original)
		must(t, err)
		opts := recipes.Options{Cache: t.TempDir(), Sources: map[string]string{"juliet": dir}}
		opts.Ledger = ledger.At(t.TempDir())
		result, err := reproduce.RunSample(t.Context(), original, chosen, reproduce.Options{Options: opts})
		must(t, err)
		part := trial{Result: result}
		part.wantMetrics(t, c.metrics)
		if slices.Contains(part.interventions(), "built-separately") != c.separate {
			t.Errorf("%v has the interventions %v", c.globs, part.interventions())
		}
	}
}
