package oracle

import (
	"math/big"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A subject, or a forger, chooses the output, so none may cost a large multiple of its size.
func TestLongOutputCostsLittleMemory(t *testing.T) {
	const size = 1 << 18
	long := func(part string) string { return strings.Repeat(part, size/len(part)) }
	parse := func(o *Observation) func() {
		line := o.AppendJSON(nil)
		return func() {
			if err := new(Observation).ParseJSON(line); err != nil {
				t.Error(err)
			}
		}
	}
	lines, words, digits := long("\n"), long("a "), long("1")
	for name, test := range map[string]struct {
		copies uint64
		read   func()
	}{
		"escaped text":  {1, parse(exited(0, Bytes(long("é\n")), ""))},
		"binary output": {1, parse(exited(0, Bytes(long("\xff")), ""))},
		"a model call":  {1, parse(&Observation{Model: &ModelCalls{Calls: []ModelCall{{Body: Bytes(lines)}}}})},
		"a pointer":     {2, func() { lastAt("/a", lines) }},
		"a tolerance":   {0, func() { Tolerance{}.near(words, "a") }},
		"arithmetic":    {0, func() { Answers{Lines: []string{"1"}}.Judge(exited(0, Bytes(lines), "")) }},
		"a kind":        {0, func() { kindName(digits) }},
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		test.read()
		runtime.ReadMemStats(&after)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > test.copies*size+size/2 {
			t.Errorf("%s: %d bytes allocated for %d", name, allocated, size)
		}
	}
}

func TestLastMatchIsTheLastOfAllMatches(t *testing.T) {
	patterns := []string{`\d`, `\d*`, `^\d+`, `(?m)(\d+)$`, `\b(\d)`, `a(\d)?`, `(.)1`, `(?s).+`, `\x{fffd}(\d)(a)`}
	parts := []string{"1", "2", "a", " ", "\n", "\xff", "\xfe", "\xc3", "é"}
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(rapid.SampledFrom(parts)).Draw(t, "text"), "")
		for _, source := range patterns {
			pattern := regexp.MustCompile(source)
			var want *big.Rat
			for _, match := range pattern.FindAllStringSubmatch(text, -1) {
				want = Number(strings.TrimSpace(match[min(1, len(match)-1)])).Rat()
			}
			if got := lastMatch(pattern, text); (got == nil) != (want == nil) || got != nil && got.Cmp(want) != 0 {
				t.Fatalf("%s: got %v, want %v", source, got, want)
			}
		}
	})
}
