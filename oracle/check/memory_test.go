package check

import (
	"math/big"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/custody/custody/oracle/internal/recordtest"
	"github.com/custody/custody/oracle/record"
)

// A subject, or a forger, chooses the output, so none may cost a large multiple of its size.
func TestLongOutputCostsLittleMemory(t *testing.T) {
	const size = 1 << 18
	long := func(part string) string { return strings.Repeat(part, size/len(part)) }
	parse := func(o *record.Observation) func() {
		line := o.AppendJSON(nil)
		return func() {
			if err := new(record.Observation).ParseJSON(line); err != nil {
				t.Error(err)
			}
		}
	}
	lines, words := long("\n"), long("a ")
	for name, test := range map[string]struct {
		copies uint64
		read   func()
	}{
		"escaped text":  {1, parse(recordtest.Exited(0, record.Bytes(long("é\n")), ""))},
		"binary output": {1, parse(recordtest.Exited(0, record.Bytes(long("\xff")), ""))},
		"a model call":  {1, parse(&record.Observation{Model: &record.ModelCalls{Calls: []record.ModelCall{{Body: record.Bytes(lines)}}}})},
		"a pointer":     {2, func() { lastAt("/a", lines) }},
		"a tolerance":   {0, func() { near(record.Tolerance{}, words, "a") }},
	} {
		if allocated := recordtest.Allocated(test.read); allocated > test.copies*size+size/2 {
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
				want = record.Number(strings.TrimSpace(match[min(1, len(match)-1)])).Rat()
			}
			number, _ := lastMatch(pattern, text)
			if got := record.Number(number).Rat(); (got == nil) != (want == nil) || got != nil && got.Cmp(want) != 0 {
				t.Fatalf("%s: got %v, want %v", source, got, want)
			}
		}
	})
}
