package command

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/capture/calls"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/recipes/internal/planner"
)

const maxRoles = 1000

// role is a [[role]] table.
type role struct {
	Name   string            `toml:"name"`
	Matrix matrix            `toml:"matrix"`
	Build  [][]string        `toml:"build"`
	Run    []string          `toml:"run"`
	Env    map[string]string `toml:"env"`
	Dir    string            `toml:"dir"`
	Copy   string            `toml:"copy"`
	Model  bool              `toml:"model"`
	Inputs []string          `toml:"inputs"`
	// Volatile holds patterns, in which braces are no placeholders.
	Volatile []string `toml:"volatile"`
	// Expect gives each key that a case leaves out.
	Expect expectation        `toml:"expect"`
	Tags   map[string]literal `toml:"tags"`
}

func (p *drafter) planRoles() error {
	if len(p.recipe.Roles) == 0 {
		return p.File.Errorf("role", "a command recipe needs at least one [[role]]")
	}
	for i, r := range p.recipe.Roles {
		if err := r.Matrix.each(nil, func(v *values) error { return p.addRole(&r, v) }); err != nil {
			return p.File.Errorf(planner.Key("role", i), "%w", err)
		}
	}
	return nil
}

func (p *drafter) addRole(r *role, v *values) error {
	planned := judge.Role{Name: v.fill(r.Name), Run: v.fillList(r.Run), Env: v.fillMap(r.Env), Dir: v.fill(r.Dir), Model: r.Model}
	for _, argv := range r.Build {
		planned.Build = append(planned.Build, v.fillList(argv))
	}
	copied, asked := v.fill(r.Copy), v.fillList(r.Inputs)
	planned.Tags = p.fillTags(r.Tags, r.Matrix, v)
	expect := r.Expect.mapText(v.fillOwn)
	if err := errors.Join(v.finish(), ledger.CheckName("role name", planned.Name)); err != nil {
		return err
	}
	switch {
	case slices.ContainsFunc(p.spec.Roles, func(other judge.Role) bool { return other.Name == planned.Name }):
		return fmt.Errorf("a second role is named %q", planned.Name)
	case len(p.spec.Roles) == maxRoles:
		return fmt.Errorf("more than the limit of %d roles", maxRoles)
	}
	var err error
	if planned.Sees.Inputs, err = planner.SeenInputs(asked, p.recipe.Inputs); err != nil {
		return err
	}
	if err := p.placeRole(&planned, copied); err != nil {
		return err
	}
	before := len(p.load.Programs)
	for i, argv := range slices.Concat(planned.Setup, planned.Build, [][]string{planned.Run}) {
		err := p.addCommand(planner.Command{Argv: argv, Env: planned.Env, Dir: planned.Dir, Typed: i >= len(planned.Setup)})
		if err != nil && p.File.Generated {
			return err // its user wrote no role
		}
		if err != nil {
			return fmt.Errorf("role %s: %w", planned.Name, err)
		}
	}
	if err := p.chooseTable(&planned, expect); err != nil {
		return fmt.Errorf("role %s: %w", planned.Name, err)
	}
	p.programs = append(p.programs, slices.Clone(p.load.Programs[before:]))
	p.builds = p.builds || len(planned.Setup)+len(planned.Build) > 0
	p.spec.Roles = append(p.spec.Roles, planned)
	return p.planModel(r, planned.Name)
}

func (p *drafter) planModel(r *role, name string) error {
	plan := &p.Draft.Plan
	plan.CallsModels = plan.CallsModels || r.Model
	if len(r.Volatile) == 0 {
		return nil
	}
	if !r.Model {
		return errors.New("volatile is about a model's prompts, so it needs model = true")
	}
	if _, err := calls.NewMatcher(r.Volatile); err != nil {
		return fmt.Errorf("volatile: %w", err)
	}
	if plan.Volatile == nil {
		plan.Volatile = map[string][]string{}
	}
	plan.Volatile[name] = r.Volatile
	return nil
}

// placeRole settles the folder in which a role's processes start.
func (p *drafter) placeRole(planned *judge.Role, copied string) error {
	if copied == "" {
		if planned.Dir != "" && (!strings.HasPrefix(planned.Dir, "/") || strings.ContainsRune(planned.Dir, 0)) {
			return fmt.Errorf(`dir %q is not a path in the container, like "/inputs/src" or "/scratch"`, planned.Dir)
		}
		return nil
	}
	manifest, known := p.manifests[copied]
	switch {
	case planned.Dir != "":
		return errors.New("a role starts in its copy, so it takes no dir")
	case !known:
		return fmt.Errorf("copy: %w", p.noSuchInput(copied))
	case len(manifest) == 1 && manifest[0].Path == "." && manifest[0].Digest != "":
		return fmt.Errorf("copy: input %s is a file, not a folder", copied)
	}
	planned.Dir = "/scratch/" + copied
	// Keeping the times spares make from building what merely was copied earlier.
	planned.Setup = [][]string{{"cp", "-RPp", "/inputs/" + copied + "/.", planned.Dir}, {"chmod", "-R", "u+w", planned.Dir}}
	return nil
}
