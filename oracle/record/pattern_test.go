package record

import (
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
	"pgregory.net/rapid"
)

func TestCoversAgreesWithAnotherMatcher(t *testing.T) {
	path := func(elements ...string) *rapid.Generator[[]string] {
		return rapid.SliceOfN(rapid.SampledFrom(elements), 1, 5)
	}
	rapid.Check(t, func(t *rapid.T) {
		output := strings.Join(path("a", "b", "*", "**", "a*", "?b", "[ab]").Draw(t, "output"), "/") + "/" + rapid.SampledFrom([]string{"a", "*", "?b"}).Draw(t, "last")
		names := path("a", "b", "ab", "c").Draw(t, "file")
		want := false
		for end := range names {
			want = want || doublestar.MatchUnvalidated(output, strings.Join(names[:end+1], "/"))
		}
		file := strings.Join(names, "/")
		if got := Select([]string{output}, "").Has(file); got != want {
			t.Fatalf("%q covers %q: %t", output, file, got)
		}
	})
}

func TestCovers(t *testing.T) {
	for _, c := range []struct {
		output, file string
		want         bool
	}{
		{"figs", "figs/a/1.png", true}, {"figs", "figs2/1.png", false}, {"logs/*.json", "logs/sub/1.json", false},
		{"**/*.json", "1.json", true}, {"*/**/x", "x", false}, {"*/**/x", "a/b/c/x", true}, {"**/**/a/b", "a/a/b", true},
		{"run[1].txt", "run[1].txt", true}, {"run[1].txt", "run1.txt", true}, {"broken[", "broken[", true}, {"a/b", "a", false},
	} {
		if got := Covers(c.output, c.file); got != c.want {
			t.Errorf("%q covers %q: %t", c.output, c.file, got)
		}
	}
}
