package recipes

import (
	"fmt"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/recipes/audit"
	"github.com/custody/custody/recipes/internal/command"
	commandjudge "github.com/custody/custody/recipes/internal/command/judge"
	"github.com/custody/custody/recipes/internal/juliet"
	julietjudge "github.com/custody/custody/recipes/internal/juliet/judge"
	"github.com/custody/custody/recipes/internal/kit"
)

// kinds are the planners of recipe files, by their kind key.
var kinds = map[string]kit.Kind{
	"command": command.Plan,
	"juliet":  juliet.Plan,
}

// workflows are all that a plan may name. An entry is never changed or removed once released.
var workflows = map[string]capture.Workflow{
	commandjudge.Name:     commandjudge.Workflow,
	julietjudge.PairName:  julietjudge.Pair,
	julietjudge.SuiteName: julietjudge.Suite,
	audit.WorkflowName:    audit.Workflow,

	audit.SurfaceWorkflowName:  audit.SurfaceWorkflow,
	audit.ImpactWorkflowName:   audit.ImpactWorkflow,
	audit.DeployedWorkflowName: audit.DeployedWorkflow,
}

// Workflow runs the workflow that the plan names. It is the capture.Workflow of every kind.
func Workflow(w *capture.World) error {
	workflow, known := workflows[w.Plan().Workflow]
	if !known {
		return fmt.Errorf("plan.json: unknown workflow %q; a newer custody may know it", w.Plan().Workflow)
	}
	return workflow(w)
}
