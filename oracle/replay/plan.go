package replay

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// ManifestOf reads an input's manifest from a trial.
func ManifestOf(trial *ledger.Trial, input record.Input) (manifest record.Manifest, err error) {
	data, err := trial.Blob(input.Manifest)
	if err != nil {
		return nil, err
	}
	if err := ledger.Decode(data, &manifest); err != nil {
		return nil, fmt.Errorf("manifest %s: %w", input.Manifest, err)
	}
	return manifest, nil
}

// PlanOf reads a trial's plan.
func PlanOf(trial *ledger.Trial) (*record.Plan, error) {
	plan, err := decodePlan(trial.Plan)
	if err == nil && plan.Recipe != trial.Header.Recipe {
		err = errors.New("names another recipe than trial.json")
	}
	if err == nil && plan.Version() == record.V1 && trial.File(ledger.RecipeFile).Path+trial.File(ledger.TablesFile).Path+trial.File(ledger.ToolsFile).Path != "" {
		err = errors.New("version 1 has no recipe, tables or tools beside it")
	}
	if err == nil {
		err = checkUpstream(plan, trial.Header)
	}
	if err != nil {
		return nil, fmt.Errorf("plan.json: %w", err)
	}
	return plan, nil
}

func decodePlan(data []byte) (*record.Plan, error) {
	var head struct {
		Schema string `json:"schema"`
	}
	_ = json.Unmarshal(data, &head) // what is wrong with it is found next
	plan := &record.Plan{Schema: head.Schema}
	if err := ledger.DecodeDocument(data, plan.Version().Of("custody/plan"), plan); err != nil {
		return nil, err
	}
	return plan, checkPlan(plan)
}

// checkPlan covers the fields that become paths, since a plan may be a stranger's.
func checkPlan(p *record.Plan) error {
	if protocol := p.Version().Of("observer"); p.Observer != protocol {
		return fmt.Errorf("unknown observer protocol %q: this custody knows %q", p.Observer, protocol)
	}
	for _, name := range slices.Sorted(maps.Keys(p.Inputs)) {
		if err := ledger.CheckName("input name", name); err != nil {
			return err
		}
		if !slices.Contains(p.Blobs, p.Inputs[name].Manifest) {
			return fmt.Errorf("the manifest of input %s is not among its blobs", name)
		}
	}
	return p.Version().Check(p)
}

// CheckGuards refuses a context that lacks a guard which the runtime requires.
func CheckGuards(r record.Runtime, context ledger.Context) error {
	for _, name := range r.Require {
		if !slices.ContainsFunc(context.Guards, func(g ledger.Guard) bool { return g.Name == name && g.Enforced != "none" }) {
			return fmt.Errorf("the recipe requires the guard %q, which transport %s does not enforce here; `custody doctor` says how to get it", name, context.Transport)
		}
	}
	return nil
}
