// Package command plans recipes of the command kind: any program, in one or
// more roles, on cases from the recipe, a table, a glob or a matrix.
package command

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle/check"
	judge "github.com/custody/custody/oracle/command"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/internal/planner"
)

const (
	// maxRounds weighs what a timed role's containers and builds cost against what a crash loses.
	maxRounds = 4
	// maxPerCase bounds the cases, times the roles, that get metrics of their own.
	maxPerCase = 200
)

type recipe struct {
	planner.Common
	Batch       int  `toml:"batch"`
	Repetitions *int `toml:"repetitions"`
	Timing      bool `toml:"timing"`
	Warmup      *int `toml:"warmup"`

	Roles   []role     `toml:"role"`
	Cases   []template `toml:"case"`
	Metrics []metric   `toml:"metric"`
	Record  recording  `toml:"record"`
}

// drafter is a command recipe on its way to a plan.
type drafter struct {
	*planner.Planner
	recipe    recipe
	manifests map[string]record.Manifest
	spec      judge.Spec
	load      planner.Load
	// variants goes with the spec's tables.
	variants []variant
	// programs goes with the spec's roles, and recorders are the programs of its records.
	programs  [][]string
	recorders []string
	// builds says that some role has steps before its cases.
	builds bool
	tags   map[string]bool
	// earlier is the spec of the trial to reuse, or empty.
	earlier judge.Spec
	// validPattern is the last one checked, which the cases of a table mostly share.
	validPattern string
	// given and expected are the memory of one batch's tables after another.
	given, expected []byte
	// stored holds cases that are in a table by now.
	stored []planned
}

// Plan is the planner.Kind of command recipes.
func Plan(ctx context.Context, base *planner.Planner) (err error) {
	p := &drafter{Planner: base, spec: judge.Spec{Runtime: planner.MainRuntime}, tags: map[string]bool{}}
	if err := p.File.Decode(&p.recipe); err != nil {
		return err
	}
	common := &p.recipe.Common
	if err := p.Describe(common, judge.Name, check.ExactOutput, check.PairClasses, check.OutputChecks, check.Statistics); err != nil {
		return err
	}
	p.Worked = p.workedInputs()
	if _, err := p.EarlierSpec(&p.earlier); err != nil {
		return err
	}
	if p.manifests, err = p.AddInputs(ctx, common); err != nil {
		return err
	}
	for _, step := range []func() error{p.planRoles, p.planRounds, p.planMetrics, p.planCases} {
		if err := step(); err != nil {
			return err
		}
	}
	if err := p.planRecords(ctx); err != nil {
		return err
	}
	if err := p.AddRuntime(common, p.load); err != nil {
		return err
	}
	for i := range p.spec.Roles {
		p.spec.Roles[i].Sees.Tools = p.ToolsOf(common, p.load, p.programs[i])
	}
	if len(p.spec.Records) > 0 {
		p.spec.Recording = judge.View{Inputs: p.recordedInputs(), Tools: p.ToolsOf(common, p.load, p.recorders)}
	}
	p.spec.Tags = slices.Sorted(maps.Keys(p.tags))
	return p.Draft.SetSpec(p.spec)
}

// planRounds deals the repetitions out. Roles never share a container, where
// one's build could replace another's, so timed roles take turns from containers of their own.
func (p *drafter) planRounds() error {
	r := &p.recipe
	repetitions, warmups, rounds := 1, 0, 1
	if r.Timing {
		repetitions, warmups = 10, 1
	}
	repetitions, warmups = *cmp.Or(r.Repetitions, &repetitions), *cmp.Or(r.Warmup, &warmups)
	switch {
	case repetitions < 1 || repetitions > judge.MaxRepetitions:
		return p.File.Errorf("repetitions", "repetitions must be from 1 to %d", judge.MaxRepetitions)
	case warmups < 0 || warmups > judge.MaxRepetitions:
		return p.File.Errorf("warmup", "warmup must be from 0 to %d", judge.MaxRepetitions)
	case !r.Timing && r.Repetitions == nil && warmups == 0:
		return nil
	case r.Timing && len(p.spec.Roles) > 1:
		rounds, p.Draft.Plan.Turns = min(repetitions, maxRounds), min(len(p.spec.Roles), capture.MaxTurns)
	}
	for i := range rounds {
		round := judge.Round{Repetitions: (repetitions + rounds - 1 - i) / rounds}
		if i == 0 || p.builds {
			round.Warmups = warmups
		}
		p.spec.Rounds = append(p.spec.Rounds, round)
	}
	// Another role must not deal the earlier roles' repetitions out anew.
	before := p.earlier.Rounds
	if len(before) > 0 && p.Earlier.Plan.Serial == r.Timing && countRepetitions(before) == repetitions && before[0].Warmups == warmups {
		p.spec.Rounds = before
	}
	p.Draft.Plan.Serial = r.Timing
	return nil
}

func countRepetitions(rounds []judge.Round) (total int) {
	for _, round := range rounds {
		total += round.Repetitions
	}
	return total
}

// checkProcess refuses what no process can be given.
func checkProcess(args []string, env map[string]string) error {
	for _, arg := range args {
		if strings.ContainsRune(arg, 0) {
			return fmt.Errorf("the argument %.80q holds a NUL", arg)
		}
	}
	for name, value := range env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value, 0) {
			return fmt.Errorf("%.80q cannot be set in an environment", name)
		}
	}
	return nil
}

// addCommand checks a command that the plan will start, and notes its programs.
func (p *drafter) addCommand(command planner.Command) error {
	argv := command.Argv
	if len(argv) == 0 || argv[0] == "" {
		return errors.New(`a command is empty; write one as a list, like run = ["echo", "hello"]`)
	}
	if first, _, several := strings.Cut(argv[0], " "); several && !strings.Contains(first, "/") {
		return fmt.Errorf(`%.80q is no program's name; give each word by itself, or hand the line to a shell with "sh", "-c"`, argv[0])
	}
	if err := checkProcess(argv, command.Env); err != nil {
		return err
	}
	programs, err := p.HostPrograms(&p.recipe.Common, command)
	p.load.Programs = append(p.load.Programs, programs...)
	return err
}
