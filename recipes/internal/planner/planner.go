// Package planner is what the planners of all recipe kinds share: the common
// tables of a recipe, and turning them into a plan's inputs and runtime.
//
// Planners are proposers: verification never runs them.
package planner

import (
	"context"
	"io/fs"
	"slices"
	"strconv"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/userfile"
)

const maxWarnings = 20

// Common is the part of a recipe that every kind embeds in its own.
type Common struct {
	Schema      string `toml:"schema"`
	Name        string `toml:"name"`
	Kind        string `toml:"kind"`
	Description string `toml:"description"`

	Labels        []string         `toml:"labels"`
	Interventions []Intervention   `toml:"intervention"`
	Runtime       Runtime          `toml:"runtime"`
	Limits        Limits           `toml:"limits"`
	Inputs        map[string]Input `toml:"inputs"`
}

// Intervention is an [[intervention]] table.
type Intervention struct {
	Name   string `toml:"name"`
	Detail string `toml:"detail"`
}

// Planner is one recipe on its way to a plan.
type Planner struct {
	Draft *capture.Draft
	File  userfile.TOML
	// Dir is the recipe file's folder. A built-in recipe has Builtin instead.
	Dir     string
	Builtin fs.FS

	// The operator's choices.
	Cache, Ledger, Image, Transport string
	Sources                         map[string]string
	Fetch                           bool

	// Earlier is the trial whose unchanged units the plan will reuse, or nil.
	Earlier *replay.Result

	// Warnings are for the operator, and no part of the plan.
	Warnings []string

	// Upstream serves the inputs that come from other trials.
	Upstream Upstream
	// Worked names the inputs that a role copies or starts in. AddInputs pins the order of their files' times.
	Worked map[string]bool
	// Links holds the links of the inputs that AddInputs listed.
	Links Links
	// Meant holds this machine's programs for which a unit would start others, or none.
	Meant []string
	// Tables holds the files of cases that the recipe names, each with the ignored columns of which no case took a value.
	Tables map[string][]string

	inputs      map[string]Input
	usedSources []string
	// mounts holds the paths of the inputs that are seen at their own.
	mounts          map[string]string
	programWarnings []string
}

// Kind plans the recipes of one kind.
type Kind func(context.Context, *Planner) error

// Describe sets the plan's name, workflow and judges, and the recipe's own labels and interventions.
func (p *Planner) Describe(c *Common, workflow string, judges ...string) error {
	if err := ledger.CheckName("name", c.Name); err != nil {
		return p.File.Errorf("name", "%w", err)
	}
	for _, label := range c.Labels {
		if err := ledger.CheckName("label", label); err != nil {
			return p.File.Errorf("labels", "%w", err)
		}
	}
	plan := &p.Draft.Plan
	plan.Recipe, plan.Kind, plan.Workflow = c.Name, c.Kind, record.V2.Of(workflow)
	plan.SetVersion(record.V2)
	plan.Judges, plan.Labels = append(plan.Judges, judges...), append(plan.Labels, c.Labels...)
	for i, intervention := range c.Interventions {
		if intervention.Name == "" || intervention.Detail == "" {
			return p.File.Errorf(Key("intervention", i), "an intervention needs a name and a detail")
		}
		p.Intervene(intervention.Name, intervention.Detail)
	}
	return nil
}

// Intervene records a way in which the subject is not run as it came.
func (p *Planner) Intervene(name, detail string) {
	p.Draft.Plan.Interventions = append(p.Draft.Plan.Interventions, record.Intervention{Name: name, Detail: detail})
}

// Warnf notes that the value at key is allowed, and unlikely to be what was meant.
func (p *Planner) Warnf(key, format string, args ...any) {
	// Finding a key's line reads the whole file.
	if len(p.Warnings) < maxWarnings {
		p.Warnings = append(p.Warnings, p.File.Errorf(key, format, args...).Error())
	}
}

// UseTable notes a file of cases, which the trial keeps.
func (p *Planner) UseTable(written string, ignored []string) {
	if p.Tables == nil {
		p.Tables = map[string][]string{}
	}
	if before, seen := p.Tables[written]; seen {
		ignored = slices.DeleteFunc(slices.Clone(ignored), func(column string) bool { return !slices.Contains(before, column) })
	}
	p.Tables[written] = ignored
}

// Source returns the host path that --source gives for name, or "".
func (p *Planner) Source(name string) string {
	p.usedSources = append(p.usedSources, name)
	return p.Sources[name]
}

// PossibleSources lists the names that Source was asked for.
func (p *Planner) PossibleSources() []string { return p.usedSources }

// Key is the path of the i-th table of a list, for File.Errorf.
func Key(list string, i int) string { return list + "." + strconv.Itoa(i) }
