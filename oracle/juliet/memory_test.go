package juliet

import (
	"strings"
	"testing"

	"github.com/custody/custody/oracle/internal/recordtest"
	"github.com/custody/custody/oracle/record"
)

// A subject, or a forger, chooses the output, so none may cost a large multiple of its size.
func TestLongOutputCostsLittleMemory(t *testing.T) {
	const size = 1 << 18
	lines, digits := record.Bytes(strings.Repeat("\n", size)), strings.Repeat("1", size)
	for name, read := range map[string]func(){
		"arithmetic": func() { Answers{Lines: []string{"1"}}.Judge(recordtest.Exited(0, lines, "")) },
		"a kind":     func() { KindName(digits) },
	} {
		if allocated := recordtest.Allocated(read); allocated > size/2 {
			t.Errorf("%s: %d bytes allocated for %d", name, allocated, size)
		}
	}
}
