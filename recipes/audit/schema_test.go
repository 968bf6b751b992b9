package audit

import (
	"testing"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/recipes/internal/schematest"
)

func TestAuditsFitTheSchemas(t *testing.T) {
	samples := schematest.Gather(t, "../..")
	for _, trial := range samples.Trials {
		if spec := new(judge.Spec); samples.Spec(trial, "audit", spec) {
			samples.AddBlobs("audit-manifest", trial, spec.Manifest)
			samples.AddBlobs("audit-submission", trial, spec.Submissions...)
			samples.AddBlobs("audit-baseline", trial, spec.Tracking.Baseline)
			if spec.Scanners != nil {
				samples.AddBlobs("audit-import", trial, spec.Scanners.Imports...)
				samples.AddBlobs("audit-dependencies", trial, spec.Scanners.Dependencies)
			}
		}
		if spec := new(judge.SurfaceSpec); samples.Spec(trial, "audit-surface", spec) {
			samples.AddBlobs("audit-submission", trial, spec.Routes)
		}
		if spec := new(release.ImpactSpec); samples.Spec(trial, "audit-impact", spec) {
			samples.AddBlobs("audit-inventory", trial, spec.Inventory)
		}
	}
	samples.AddUnits(judge.ModelEffect, "model-request", "model-reply")
	samples.AddUnits(release.HealthEffect, "health-request", "health-reply")
	samples.AddUnits(judge.CiteEffect, "cite-request", "cite-reply")
	for name, document := range map[string]any{
		"spec-audit": judge.Spec{}, "audit-manifest": judge.Manifest{}, "audit-submission": judge.Submission{},
		"audit-baseline": judge.Baseline{}, "audit-import": judge.Import{}, "audit-dependencies": judge.Dependencies{},
		"model-request": judge.Request{}, "model-reply": judge.Reply{},
		"cite-request": judge.CiteRequest{}, "cite-reply": judge.Citation{},
		"spec-audit-surface": judge.SurfaceSpec{}, "spec-audit-impact": release.ImpactSpec{}, "audit-inventory": release.Inventory{},
		"spec-audit-deployed": release.DeployedSpec{}, "health-request": release.HealthCheck{}, "health-reply": release.Health{},
	} {
		samples.Check(name, document)
	}
}
