package audit

import (
	"context"
	"fmt"
	"slices"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/python"
)

// RunSurface lists the routes of the repository in dir. Of the options it uses Exclude, WorkingTree, Out and Rules.
func RunSurface(ctx context.Context, dir string, options Options, run capture.Options) (*replay.Result, error) {
	draft := capture.NewDraft("")
	defer draft.Close()
	p := &planner{Options: options, ctx: ctx, dir: dir, run: &run, draft: draft}
	if err := inTurn(p.readRules, p.takeSnapshot); err != nil {
		return nil, err
	}
	submission, err := p.tree.Python(ctx, python.Options{Rules: p.rules, Jobs: run.Jobs}, judge.Config{})
	if err != nil {
		return nil, err
	}
	var cited []string
	for _, route := range submission.Routes {
		cited = append(cited, route.File)
		for _, guard := range route.Guards {
			cited = append(cited, guard.File)
		}
	}
	slices.Sort(cited)
	submission.Leads, submission.Sources = nil, p.tree.Copies(slices.Compact(cited))
	routes, err := addEncoded(p.draft, submission)
	if err != nil {
		return nil, fmt.Errorf("the routes: %w; leave some files out with --exclude", err)
	}
	manifest, err := addEncoded(p.draft, p.tree.Manifest)
	if err != nil {
		return nil, err
	}
	return runCompanion(ctx, draft, "audit-surface", judge.SurfaceVersion, judge.SurfaceSpec{Manifest: manifest, Routes: routes}, run)
}
