package juliet

import (
	"cmp"
	"slices"
	"strings"
)

// The most cases in a batch. A crash costs the units under way.
const (
	// A tuned unit pays for its headers and links once, so it is large.
	tunedBatch    = 400
	separateBatch = 32
	analyserBatch = 64
	maxBatch      = 2000
)

// sortForBuilding puts C++ first, which is the slower, and cases with the same
// headers together, so that few batches have to parse each header.
func sortForBuilding(cases []*testCase) {
	type key struct{ language, headers string }
	keys := make(map[*testCase]key, len(cases))
	for _, c := range cases {
		keys[c] = key{c.language(), c.headers()}
	}
	slices.SortStableFunc(cases, func(a, b *testCase) int {
		return cmp.Or(strings.Compare(keys[b].language, keys[a].language), strings.Compare(keys[a].headers, keys[b].headers))
	})
}

// headers lists what a C++ case's files include. Those of C cost too little to sort by.
func (c *testCase) headers() string {
	if c.language() == "c" {
		return ""
	}
	var lines []string
	for _, file := range c.sources {
		lines = append(lines, file.context...)
	}
	slices.Sort(lines)
	return strings.Join(slices.Compact(lines), "\n")
}

// deal cuts the sorted cases into the tool's batches.
func (t *tool) deal(cases []*testCase) [][]*testCase {
	switch {
	case t.analyses():
		return dealTapering(cases)
	case !t.tuned():
		return dealEqually(cases, separateBatch)
	}
	// Each language has a dispatcher of its own, so a batch of both would share nothing.
	firstC := slices.IndexFunc(cases, func(c *testCase) bool { return c.language() == "c" })
	if firstC <= 0 {
		return dealEqually(cases, tunedBatch)
	}
	return slices.Concat(dealEqually(cases[:firstC], tunedBatch), dealEqually(cases[firstC:], tunedBatch))
}

// dealEqually leaves no short batch to run alone at the end.
func dealEqually(cases []*testCase, most int) [][]*testCase {
	batches := (len(cases) + most - 1) / most
	return slices.Collect(slices.Chunk(cases, (len(cases)+batches-1)/batches))
}

// dealTapering makes ever smaller batches, so that all jobs end together although cases differ widely in cost.
func dealTapering(cases []*testCase) (batches [][]*testCase) {
	const fewest, shareOfTheRest = 8, 8
	for len(cases) > 0 {
		size := min(max(len(cases)/shareOfTheRest, fewest), analyserBatch, len(cases))
		batches, cases = append(batches, cases[:size]), cases[size:]
	}
	return batches
}
