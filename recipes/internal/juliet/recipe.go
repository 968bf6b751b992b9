// Package juliet plans recipes of the juliet kind: cases from the user's own
// copy of NIST's Juliet C/C++ suite, unchanged, under custody's drivers.
//
// It runs none of the suite's build files, and puts none of its text in a plan.
package juliet

import (
	"context"
	"embed"
	"reflect"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
)

// The kind's own inputs, and where units see them.
const (
	suiteInput   = "juliet"
	harnessInput = "harness"
	suiteDir     = "/inputs/" + suiteInput + "/"
	harnessDir   = "/inputs/" + harnessInput + "/"
	supportDir   = suiteDir + "testcasesupport"
)

//go:embed harness
var harness embed.FS

type recipe struct {
	planner.Common
	Oracle string    `toml:"oracle"`
	Suite  suiteSpec `toml:"suite"`
	Pair   *pairSpec `toml:"pair"`

	Select      selection `toml:"select"`
	Tools       []tool    `toml:"tool"`
	Feeds       []feed    `toml:"feed"`
	Build       string    `toml:"build"`
	Batch       int       `toml:"batch"`
	ForceBranch *bool     `toml:"force_branch"`
}

// Plan is the planner.Kind of juliet recipes.
func Plan(ctx context.Context, p *planner.Planner) error {
	var r recipe
	if err := p.File.Decode(&r); err != nil {
		return err
	}
	// The suite is generated from templates, whatever a recipe says of it.
	r.Labels = append(r.Labels, "constructed")
	for _, name := range []string{suiteInput, harnessInput} {
		if _, taken := r.Inputs[name]; taken {
			return p.File.Errorf("inputs."+name, "the input name %s is the kind's own; the suite's place is path in [suite], or --source %s=PATH", name, suiteInput)
		}
	}
	switch r.Oracle {
	case "uint32-add":
		forSuite := len(r.Tools)+len(r.Feeds)+len(r.Inputs) > 0 || r.Build != "" || r.Batch != 0 || r.ForceBranch != nil || !reflect.ValueOf(r.Select).IsZero()
		if r.Pair == nil || forSuite {
			return p.File.Errorf("oracle", "this oracle takes a [pair] table, and no selection, tool, feed, input or build")
		}
		return r.planPair(ctx, p)
	case "arithmetic", "sanitizer":
		if r.Pair != nil || r.Suite.Mirror != "" || r.Suite.Files != nil {
			return p.File.Errorf("oracle", `[pair], and mirror and files in [suite], belong to oracle = "uint32-add"`)
		}
		return r.planSuite(ctx, p)
	}
	return p.File.Errorf("oracle", `oracle must be "sanitizer", "arithmetic" or "uint32-add"`)
}

// addHarness makes the named files of the harness folder, and more, an input that the trial keeps.
func addHarness(p *planner.Planner, more map[string][]byte, names ...string) (record.Manifest, error) {
	for _, name := range names {
		var err error
		if more[name], err = harness.ReadFile("harness/" + name); err != nil {
			return nil, err
		}
	}
	return p.Draft.EmbedInput(harnessInput, more, record.Input{License: "Apache-2.0"})
}
