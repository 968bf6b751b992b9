package recipes

import (
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes/internal/juliet"
)

// Redraft is capture.Redraft for sources as the plan's recipe took them, such as Juliet's ZIP.
func Redraft(from *capture.Result, cache string, sources map[string]string) (*capture.Draft, error) {
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		if _, planned := from.Plan.Inputs[name]; !planned {
			return nil, fmt.Errorf("--source %s: the plan has no such input; it has %v", name, slices.Sorted(maps.Keys(from.Plan.Inputs)))
		}
	}
	if from.Plan.Kind == "juliet" {
		if err := juliet.Restage(from, cache, sources); err != nil {
			return nil, err
		}
	}
	return capture.Redraft(from, cache, sources)
}
