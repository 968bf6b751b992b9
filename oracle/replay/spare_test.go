package replay

import (
	"slices"
	"testing"
)

func TestASpareSliceHoldsNothingOfItsLastUse(t *testing.T) {
	var spare Spare[string]
	for _, n := range []int{8, 3, 8, 20, 0, 20} {
		taken := spare.Take(n)
		if !slices.Equal(taken, make([]string, n)) {
			t.Fatalf("asked for %d, got %q", n, taken)
		}
		for i := range taken {
			taken[i] = "used"
		}
		spare.Give(taken)
	}
}
