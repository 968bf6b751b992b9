package oracle

import (
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/juliet"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// kinds are all the workflows that a plan may name. None is removed once released.
var kinds = map[string]replay.Kind{
	record.V1.Of(command.Name):     command.Kind,
	record.V2.Of(command.Name):     command.Kind,
	record.V1.Of(juliet.PairName):  juliet.PairKind,
	record.V2.Of(juliet.PairName):  juliet.PairKind,
	record.V1.Of(juliet.SuiteName): juliet.SuiteKind,
	record.V2.Of(juliet.SuiteName): juliet.SuiteKind,
	audit.Version:                  audit.Kind,
	audit.Version2:                 audit.Kind,
	audit.SurfaceVersion:           {Workflow: audit.RunSurface, HoldsSource: true},
	release.ImpactVersion:          {Workflow: release.RunImpact},
	release.DeployedVersion:        {Workflow: release.RunDeployed},
}

// KindOf says how to read the trials of a plan. It is empty for an unknown workflow.
func KindOf(plan *record.Plan) replay.Kind { return kinds[plan.Workflow] }
