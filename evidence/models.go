package evidence

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
)

// programsModelCalls says only what is on record: verification runs no program,
// so it cannot rebuild a program's requests as it does an audit's.
func programsModelCalls(use *capture.ModelUse) Level {
	level := Level{"model calls", "ok", fmt.Sprintf("%d on record", use.Calls)}
	if use.Replayed > 0 {
		level.Detail += fmt.Sprintf(", %d replayed from another trial", use.Replayed)
	}
	for _, problem := range slices.Sorted(maps.Keys(use.Problems)) {
		level.State = "partial"
		level.Detail += fmt.Sprintf(", %d %s", use.Problems[problem], problem)
	}
	if len(use.Weights) > 0 {
		level.Detail += "; weights " + strings.Join(use.Weights, ", ")
	}
	return level
}
