package recipes

import (
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit"
	"github.com/custody/custody/recipes/internal/juliet"
)

// checkKind refuses an audit's plan. Only the audit's own commands perform its
// effects, and mask what its scanners and tests print before it is stored.
func checkKind(from *replay.Result) error {
	switch id, kind := from.Trial.Header.Trial, from.Plan.Kind; {
	case kinds[kind] != nil:
		return nil
	case kind == audit.Kind:
		return fmt.Errorf("trial %s is an audit; go on with `custody audit --trial %[1]s` or `custody audit --continue-from %[1]s`", id)
	default:
		return fmt.Errorf("trial %s is an %s, and has no recipe; repeat the command that began it", id, kind)
	}
}

// Redraft is capture.Redraft for sources as the plan's recipe took them, such as Juliet's ZIP.
func Redraft(from *replay.Result, cache string, sources map[string]string) (*capture.Draft, error) {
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
