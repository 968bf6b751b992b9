package recipes

import (
	"context"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/command"
	"github.com/custody/custody/recipes/internal/juliet"
	"github.com/custody/custody/recipes/internal/planner"
	"github.com/custody/custody/transports/model"
)

// Kind says how the trials of one kind are run, so that no caller asks which it has.
type Kind struct {
	// plan is nil for a kind that has no recipe files.
	plan planner.Kind
	// restage, if set, stages inputs from sources that are not plain copies of them.
	restage func(from *replay.Result, cache string, sources map[string]string) error
	// restaged is the input that it does that for.
	restaged string
	// cases lists a plan's, and revise changes a plan that was taken up again.
	cases  func(*replay.Result) ([]string, error)
	revise func(*planner.Revision) error
	// Reproduce is set for a kind that performs effects of its own. It runs a trial's plan afresh.
	Reproduce func(ctx context.Context, original *replay.Result, opts Reproduction) (*replay.Result, error)
	// Resume, for a kind without recipe files, says how a trial goes on. It is a format for the trial's ID.
	Resume string
}

// Reproduction is the operator's choices for running a plan afresh. Ledger and Cache must be set.
type Reproduction struct {
	Options
	// Live sends model calls to Models, within Budget. Otherwise the original's recorded answers serve.
	Live   bool
	Budget model.Budget
	// AllowChanged names the inputs whose Sources need not be the files that the plan pinned.
	AllowChanged []string
}

var kinds = map[string]Kind{
	"command": {plan: command.Plan, cases: command.Cases, revise: command.Revise},
	"juliet":  {plan: juliet.Plan, restage: juliet.Restage, restaged: juliet.Restaged, cases: juliet.Cases, revise: juliet.Revise},
}

// Register adds a kind whose package this one does not import. Call it from init.
func Register(name string, kind Kind) { kinds[name] = kind }

// KindOf says how to run a plan.
func KindOf(plan *record.Plan) Kind { return kinds[plan.Kind] }
