package juliet

import (
	"cmp"
	"slices"
	"sort"

	"github.com/custody/custody/transports/lazy"
)

// The most cases in a batch. A crash costs the units under way.
const (
	// A tuned unit pays for its headers and links once, so it is large.
	tunedBatch    = 400
	separateBatch = 32
	analyserBatch = 64
	maxBatch      = 2000
)

// weight is what a case is likely to cost a compiler or an analyser.
type weight int

const (
	plainC weight = iota
	plainCXX
	// libraryCXX brings in templates, on which an analyser can spend a hundred times as long.
	libraryCXX
)

// libraryHeader fits those of C++'s own library, which have no extension.
var libraryHeader = lazy.Regexp(`^#include <\w+>`)

func (c *testCase) weight() weight {
	if c.language() == "c" {
		return plainC
	}
	if slices.ContainsFunc(c.headers(), libraryHeader().MatchString) {
		return libraryCXX
	}
	return plainCXX
}

// headers lists what a C++ case's files include. Those of C cost too little to sort by.
func (c *testCase) headers() (lines []string) {
	if c.language() == "c" {
		return nil
	}
	for _, file := range c.sources {
		lines = append(lines, file.context...)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// sortForBuilding puts the heaviest cases first, and those with the same
// headers together, so that few batches have to parse each header.
func sortForBuilding(cases []*testCase) {
	type key struct {
		weight  weight
		headers []string
	}
	keys := make(map[*testCase]key, len(cases))
	for _, c := range cases {
		keys[c] = key{c.weight(), c.headers()}
	}
	slices.SortStableFunc(cases, func(a, b *testCase) int {
		return cmp.Or(cmp.Compare(keys[b].weight, keys[a].weight), slices.Compare(keys[a].headers, keys[b].headers))
	})
}

// deal cuts the sorted cases into the tool's batches.
func (t *tool) deal(cases []*testCase) [][]*testCase {
	switch {
	case t.analyses():
		heavy, light := splitAt(cases, libraryCXX)
		return slices.Concat(dealTapering(heavy, 32, 1), dealTapering(light, 8, 8))
	case !t.tuned():
		return dealEqually(cases, separateBatch)
	}
	// Each language has a dispatcher of its own, so a batch of both would share nothing.
	cxx, c := splitAt(cases, plainCXX)
	return slices.Concat(dealEqually(cxx, tunedBatch), dealEqually(c, tunedBatch))
}

// splitAt parts the sorted cases that have at least this weight from the rest.
func splitAt(cases []*testCase, least weight) (heavier, lighter []*testCase) {
	n := sort.Search(len(cases), func(i int) bool { return cases[i].weight() < least })
	return cases[:n], cases[n:]
}

// dealEqually leaves no short batch to run alone at the end.
func dealEqually(cases []*testCase, most int) [][]*testCase {
	if len(cases) == 0 {
		return nil
	}
	batches := (len(cases) + most - 1) / most
	return slices.Collect(slices.Chunk(cases, (len(cases)+batches-1)/batches))
}

// dealTapering gives each batch one of so many parts of the cases that remain, so that all jobs end together.
func dealTapering(cases []*testCase, parts, fewest int) (batches [][]*testCase) {
	for len(cases) > 0 {
		size := min(max(len(cases)/parts, fewest), analyserBatch, len(cases))
		batches, cases = append(batches, cases[:size]), cases[size:]
	}
	return batches
}
