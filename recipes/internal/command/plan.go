// Package command plans recipes of the command kind: any program, in one or
// more roles, on a list of cases.
package command

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/recipes/internal/command/judge"
	"github.com/custody/custody/recipes/internal/kit"
)

const maxBatch = 10_000

type recipe struct {
	kit.Common
	Batch int    `toml:"batch"`
	Roles []role `toml:"role"`
	Cases []spec `toml:"case"`
}

type role struct {
	Name  string            `toml:"name"`
	Build [][]string        `toml:"build"`
	Run   []string          `toml:"run"`
	Env   map[string]string `toml:"env"`
	Model bool              `toml:"model"`
}

type spec struct {
	Name   string            `toml:"name"`
	Args   []string          `toml:"args"`
	Stdin  string            `toml:"stdin"`
	Env    map[string]string `toml:"env"`
	Expect struct {
		Exit   int64         `toml:"exit"`
		Stdout *oracle.Bytes `toml:"stdout"`
		Stderr *oracle.Bytes `toml:"stderr"`
	} `toml:"expect"`
}

// Plan is the kit.Kind of command recipes.
func Plan(ctx context.Context, p *kit.Planner) error {
	var r recipe
	if err := p.File.Decode(&r); err != nil {
		return err
	}
	if err := p.Describe(&r.Common, judge.Name, oracle.ExactOutput, oracle.PairClasses); err != nil {
		return err
	}
	planned := judge.Spec{Runtime: kit.MainRuntime}
	var load kit.Load
	if err := r.planRoles(p, &planned, &load); err != nil {
		return err
	}
	if err := r.planCases(p, &planned, &load); err != nil {
		return err
	}
	if err := p.AddRuntime(&r.Common, load); err != nil {
		return err
	}
	if _, err := p.AddInputs(ctx, &r.Common); err != nil {
		return err
	}
	return p.Draft.SetSpec(planned)
}

func (r *recipe) planRoles(p *kit.Planner, planned *judge.Spec, load *kit.Load) error {
	if len(r.Roles) == 0 {
		return p.File.Errorf("role", "a command recipe needs at least one [[role]]")
	}
	for i, role := range r.Roles {
		key := kit.Key("role", i)
		if err := ledger.CheckName("role name", role.Name); err != nil {
			return p.File.Errorf(key+".name", "%w", err)
		}
		if slices.ContainsFunc(planned.Roles, func(other judge.Role) bool { return other.Name == role.Name }) {
			return p.File.Errorf(key+".name", "a second role is named %q", role.Name)
		}
		for _, argv := range append(slices.Clone(role.Build), role.Run) {
			if len(argv) == 0 || argv[0] == "" {
				return p.File.Errorf(key, `role %s has an empty command; write one as a list, like run = ["echo", "hello"]`, role.Name)
			}
			if err := checkProcess(argv, role.Env); err != nil {
				return p.File.Errorf(key, "%w", err)
			}
			load.Programs = append(load.Programs, argv[0])
		}
		p.Draft.Plan.CallsModels = p.Draft.Plan.CallsModels || role.Model
		load.Builds = max(load.Builds, len(role.Build))
		planned.Roles = append(planned.Roles, judge.Role(role))
	}
	return nil
}

func (r *recipe) planCases(p *kit.Planner, planned *judge.Spec, load *kit.Load) error {
	if len(r.Cases) == 0 {
		return p.File.Errorf("case", "a command recipe needs at least one [[case]]")
	}
	if r.Batch < 0 || r.Batch > maxBatch {
		return p.File.Errorf("batch", "batch must be from 1 to %d", maxBatch)
	}
	cases := make([]capture.Case, len(r.Cases))
	named := map[string]bool{}
	for i, c := range r.Cases {
		key := kit.Key("case", i)
		switch err := checkProcess(c.Args, c.Env); {
		case err != nil:
			return p.File.Errorf(key, "%w", err)
		case c.Name == "":
			return p.File.Errorf(key, "a case needs a name")
		case named[c.Name]:
			return p.File.Errorf(key+".name", "a second case is named %q", c.Name)
		case c.Expect.Exit < 0 || c.Expect.Exit > 255:
			return p.File.Errorf(key+".expect", "exit must be from 0 to 255")
		}
		named[c.Name] = true
		cases[i] = capture.Case{Name: c.Name, Args: c.Args, Stdin: oracle.Bytes(c.Stdin), Env: c.Env, Expect: oracle.Expect(c.Expect)}
	}
	// Each unit pays for a container and its builds, and a crash costs the units under way.
	if load.Cases = r.Batch; r.Batch == 0 {
		load.Cases = min(max((len(cases)+7)/8, 16), 1000)
	}
	for batch := range slices.Chunk(cases, load.Cases) {
		table, err := p.Draft.AddTable(batch)
		if err != nil {
			return err
		}
		planned.Batches = append(planned.Batches, table)
	}
	return nil
}

// checkProcess refuses what no process can be given.
func checkProcess(args []string, env map[string]string) error {
	for _, arg := range args {
		if strings.ContainsRune(arg, 0) {
			return fmt.Errorf("the argument %q holds a NUL", arg)
		}
	}
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return fmt.Errorf("%q cannot be set in an environment", name)
		}
	}
	return nil
}
