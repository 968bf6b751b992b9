//go:build linux

package planner

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/custody/custody/capture"
)

// Whatever links an input has, a path in the staged copy gives what it gives in
// the original, from inside the copy; or else the plan names a link that leaves.
func TestEveryLinkIsPinnedOrNamed(t *testing.T) {
	cache := t.TempDir()
	places := []string{"in/l", "in/m", "in/d/l", "out/l", "out/d/l"}
	targets := []string{
		".", "..", "f", "d", "d/f", "l", "m", "l/f", "../f", "../d", "../l", "l/../f", "m/../out/f", "../out", "../out/d", "../../out/f", "../in/f", "../../in/d",
		"/in/f", "/in/d", "/out", "/out/d", "/out/l", "/gone",
	}
	rapid.Check(t, func(r *rapid.T) {
		world := t.TempDir()
		var failures []error
		for _, dir := range []string{"in", "in/d", "out", "out/d", "."} {
			failures = append(failures, os.MkdirAll(filepath.Join(world, dir), 0o755), os.WriteFile(filepath.Join(world, dir, "f"), []byte(dir), 0o644))
		}
		for _, place := range places {
			if target := rapid.SampledFrom(targets).Draw(r, place); rapid.Bool().Draw(r, "present") {
				if filepath.IsAbs(target) {
					target = world + target
				}
				failures = append(failures, os.Symlink(target, filepath.Join(world, place)))
			}
		}
		// The input has the name of the folder beside it, so "../out" is itself in a unit.
		follow := rapid.Bool().Draw(r, "follow")
		p := &Planner{Draft: capture.NewDraft(cache), Dir: world, Cache: cache}
		defer p.Draft.Close()
		_, err := p.AddInputs(t.Context(), &Common{Inputs: map[string]Input{"out": {Path: "in", FollowLinks: &follow}}})
		if err := errors.Join(append(failures, err)...); err != nil {
			r.Fatal(err)
		}
		staged, named := capture.Staged(p.Draft.Plan.Inputs["out"], cache), p.Draft.Plan.OutsideLinks
		for _, name := range []string{"l", "m", "d/l", "l/f", "m/f", "l/l", "l/d/f", "l/d/l", "l/l/f", "d/l/f", "d/l/l", "m/d/l/f"} {
			want, unreadable := os.ReadFile(filepath.Join(world, "in", name))
			got, _ := os.ReadFile(filepath.Join(staged, name))
			end, _ := filepath.EvalSymlinks(filepath.Join(staged, name))
			if unreadable == nil && len(named) == 0 && (string(got) != string(want) || !strings.HasPrefix(end, staged+"/")) {
				r.Fatalf("%s gives %q from %q, and the original %q", name, got, end, want)
			}
		}
	})
}
