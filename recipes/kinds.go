package recipes

import (
	"fmt"

	commandjudge "github.com/custody/custody/oracle/command"
	julietjudge "github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit"
	"github.com/custody/custody/recipes/internal/command"
	"github.com/custody/custody/recipes/internal/juliet"
	"github.com/custody/custody/recipes/internal/planner"
)

// kinds are the planners of recipe files, by their kind key.
var kinds = map[string]planner.Kind{
	"command": command.Plan,
	"juliet":  juliet.Plan,
}

// workflows are all that a plan may name. An entry is never changed or removed once released.
var workflows = map[string]replay.Workflow{
	commandjudge.Name:     commandjudge.Workflow,
	julietjudge.PairName:  julietjudge.Pair,
	julietjudge.SuiteName: julietjudge.Suite,
	audit.WorkflowName:    audit.Workflow,

	audit.SurfaceWorkflowName:  audit.SurfaceWorkflow,
	audit.ImpactWorkflowName:   audit.ImpactWorkflow,
	audit.DeployedWorkflowName: audit.DeployedWorkflow,
}

// Workflow runs the workflow that the plan names. It is the capture.Workflow of every kind.
func Workflow(w *replay.World) error {
	workflow, known := workflows[w.Plan().Workflow]
	if !known {
		return fmt.Errorf("plan.json: unknown workflow %q; a newer custody may know it", w.Plan().Workflow)
	}
	return workflow(w)
}
