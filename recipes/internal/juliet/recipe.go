// Package juliet plans recipes of the juliet kind: cases from the user's own
// copy of NIST's Juliet C/C++ suite, unchanged, under custody's drivers.
//
// It runs none of the suite's build files, and puts none of its text in a plan.
package juliet

import (
	"context"
	"embed"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes/internal/kit"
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
	kit.Common
	Oracle string    `toml:"oracle"`
	Suite  suiteSpec `toml:"suite"`
	Pair   *pairSpec `toml:"pair"`
}

// Plan is the kit.Kind of juliet recipes.
func Plan(ctx context.Context, p *kit.Planner) error {
	var r recipe
	if err := p.File.Decode(&r); err != nil {
		return err
	}
	// The suite is generated from templates, whatever a recipe says of it.
	r.Labels = append(r.Labels, "constructed")
	if r.Oracle != "uint32-add" || r.Pair == nil {
		return p.File.Errorf("oracle", `oracle must be "uint32-add", with a [pair] table`)
	}
	return r.planPair(ctx, p)
}

// addHarness makes the named files of the harness folder, and more, an input that the trial keeps.
func addHarness(p *kit.Planner, more map[string][]byte, names ...string) error {
	for _, name := range names {
		var err error
		if more[name], err = harness.ReadFile("harness/" + name); err != nil {
			return err
		}
	}
	return p.Draft.EmbedInput(harnessInput, more, capture.Input{License: "Apache-2.0"})
}
