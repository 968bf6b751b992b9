package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/capture/beside"
	"github.com/custody/custody/evidence/internal/environment"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/phrase"
	"github.com/custody/custody/transports/userfile"
)

// maxOverviewed bounds the roles whose records an Overview opens.
const maxOverviewed = 24

// Overview is what a reviewer asks first. What a trial does not have on record is empty.
type Overview struct {
	Description string `json:"description,omitzero"`
	// Commands has, for the first roles, what each runs or, where that was only just built, how it was built.
	Commands []Command `json:"commands"`
	// Runtime is "host", or an image. System is that image's.
	Runtime      string        `json:"runtime,omitzero"`
	System       string        `json:"system,omitzero"`
	Tools        []beside.Tool `json:"tools"`
	Environments []string      `json:"environments"`
	// Machines are the distinct ones on which units ran, as each unit's conditions have them.
	Machines []map[string]string `json:"machines"`
	// From and Until span its units, adopted ones apart.
	From  time.Time `json:"from"`
	Until time.Time `json:"until,omitzero"`
	// WorkNS adds up the times of the units that a reproduction runs, and LongestNS is the longest.
	Units     int   `json:"units"`
	WorkNS    int64 `json:"work_ns"`
	LongestNS int64 `json:"longest_ns"`
}

// Command is one role's.
type Command struct {
	Role string   `json:"role"`
	Argv []string `json:"argv"`
}

// Overview reads the trial's recipe, tools and conditions, and one packet of each role.
func (v *Verified) Overview() (*Overview, error) {
	o := &Overview{Machines: Machines(v.Result)}
	o.From, _ = time.Parse(time.RFC3339, v.Trial.Header.Begun) // a malformed time is not known
	tools, err := beside.ToolsOf(v.Trial)
	if err != nil {
		return nil, err
	}
	o.Tools, o.System = tools.Tools, tools.System
	for _, name := range slices.Sorted(maps.Keys(v.Plan.Runtimes)) {
		runtime := v.Plan.Runtimes[name]
		o.Runtime = cmp.Or(runtime.Reference, runtime.Image)
		for _, tool := range slices.Sorted(maps.Keys(runtime.Tools)) {
			o.tool(tool)
		}
	}
	units, err := v.presentUnits()
	if err != nil {
		return nil, err
	}
	roles := map[string]bool{}
	for _, unit := range units {
		o.count(unit)
		role, _, _ := strings.Cut(capture.BaseName(unit.Owner.Unit), "/")
		if replay.IsRun(unit.Owner.Effect) && !roles[role] && (len(roles) < maxOverviewed || role == "records") {
			roles[role] = true
			if err := o.read(role, unit, v.Result); err != nil {
				return nil, err
			}
		}
	}
	o.shareVersions(v.Plan)
	return o, errors.Join(o.describe(v.Trial), o.listEnvironments(v.Result))
}

// presentUnits lists the recorded units that the plan itself asks for.
func (v *Verified) presentUnits() ([]*ledger.Unit, error) {
	units := slices.DeleteFunc(v.Trial.Units(), func(unit *ledger.Unit) bool { return unit.Packet == nil })
	if v.Plan.Earlier == nil {
		return units, nil
	}
	asked := map[string]bool{}
	_, err := oracle.Verify(v.Trial, replay.Reader{Effect: func(e replay.Effect) { asked[e.Unit] = asked[e.Unit] || !e.Past }})
	return slices.DeleteFunc(units, func(unit *ledger.Unit) bool { return !asked[unit.Owner.Unit] }), err
}

func (o *Overview) count(unit *ledger.Unit) {
	elapsed := unit.Packet.ElapsedNS
	o.Units, o.WorkNS, o.LongestNS = o.Units+1, o.WorkNS+elapsed, max(o.LongestNS, elapsed)
	if started, err := time.Parse(time.RFC3339, unit.Owner.Started); err == nil && unit.Owner.Origin == nil {
		if ended := started.Add(time.Duration(elapsed)); ended.After(o.Until) {
			o.Until = ended
		}
	}
}

// tool returns the tool of this name, which it adds if need be.
func (o *Overview) tool(name string) *beside.Tool {
	at := slices.IndexFunc(o.Tools, func(tool beside.Tool) bool { return tool.Name == name })
	if at < 0 {
		at, o.Tools = len(o.Tools), append(o.Tools, beside.Tool{Name: name})
	}
	return &o.Tools[at]
}

var errEnough = errors.New("enough records")

// read takes a role's command from a unit's request, and the versions that its facts printed.
func (o *Overview) read(role string, unit *ledger.Unit, trial *replay.Result) error {
	var work replay.Work
	request, err := unit.Request()
	if err := errors.Join(err, json.Unmarshal(request, &work)); err != nil {
		return err
	}
	builds := slices.IndexFunc(work.Steps, func(step record.Step) bool { return step.Kind != record.KindFact })
	switch {
	case len(work.Each) > 0 && len(work.Each[0].Argv) > 0:
		argv := slices.Concat(work.Each[0].Argv, caseArguments(work.Table, trial))
		if last := len(work.Steps) - 1; last >= 0 && strings.HasPrefix(argv[0], "/scratch/") {
			argv = slices.Concat(work.Steps[last].Argv, []string{"&&"}, argv)
		}
		o.Commands = append(o.Commands, Command{role, argv})
	case builds >= 0:
		o.Commands = append(o.Commands, Command{role, work.Steps[builds].Argv})
	}
	asked := map[string][]string{}
	for _, step := range work.Steps {
		if step.Kind == record.KindFact && len(step.Argv) > 0 && strings.Contains(step.Name, "version") {
			asked[step.Name] = step.Argv
		}
	}
	err = unit.Records(func(line []byte) error {
		if len(asked) == 0 {
			return errEnough
		}
		var seen record.Observation
		if err := seen.ParseJSON(line); err != nil {
			return err
		}
		if argv := asked[seen.Name]; argv != nil && seen.Succeeded() {
			o.addVersion(&seen, argv)
		}
		delete(asked, seen.Name)
		return nil
	})
	if errors.Is(err, errEnough) {
		return nil
	}
	return err
}

// caseArguments are those of a trial's only case, or a mark that each case adds its own.
func caseArguments(table *replay.Table, trial *replay.Result) []string {
	if table == nil {
		return nil
	}
	data, _ := trial.Trial.Blob(table.Digest) // the trial has verified
	first, _, _ := bytes.Cut(data, []byte("\n"))
	var c record.Case
	_ = json.Unmarshal(first, &c)
	if len(c.Args) > 0 && trial.Summary.Metrics["cases"] != "1" {
		return []string{"ARGS"}
	}
	return c.Args
}

func (o *Overview) addVersion(seen *record.Observation, argv []string) {
	name, isRecord := strings.CutPrefix(seen.Name, "version-")
	if !isRecord {
		name = argv[0]
	}
	if first, _, _ := strings.Cut(strings.TrimSpace(string(seen.Stdout+seen.Stderr)), "\n"); first != "" {
		o.tool(name).Version = fmt.Sprintf("%.200s", strings.TrimSpace(first))
	}
}

// shareVersions gives a tool the version of another name of the same file, as clang++ is of clang.
func (o *Overview) shareVersions(plan *record.Plan) {
	for _, runtime := range plan.Runtimes {
		versions := map[ledger.Digest]string{}
		for _, tool := range o.Tools {
			versions[runtime.Tools[tool.Name]] = cmp.Or(versions[runtime.Tools[tool.Name]], tool.Version)
		}
		for i, tool := range o.Tools {
			if sum := runtime.Tools[tool.Name]; sum != "" {
				o.Tools[i].Version = cmp.Or(tool.Version, versions[sum])
			}
		}
	}
}

func (o *Overview) describe(trial *ledger.Trial) error {
	text, err := beside.Read(trial, beside.RecipeFile)
	var recipe struct {
		Description string `toml:"description"`
	}
	_ = userfile.TOML{Text: text}.Peek(&recipe) // what is no recipe has no description
	o.Description = recipe.Description
	return err
}

// headline are the packages whose versions say most of an environment.
var headline = []string{"python", "r-base", "julia", "numpy", "scipy", "pandas", "torch", "pytorch", "tensorflow", "jax", "scikit_learn", "scikit-learn", "nbconvert"}

func (o *Overview) listEnvironments(trial *replay.Result) error {
	all, err := environment.Of(trial)
	for _, e := range all {
		if e.Input == environment.Host && len(all) > 1 && all[0].Python != "" {
			continue // an environment's Python seldom sees the host's packages
		}
		var named []string
		if e.Python != "" && len(e.Conda) == 0 {
			named = append(named, "Python "+e.Python)
		}
		for _, p := range slices.Concat(e.Conda, e.Pip) {
			if slices.Contains(headline, strings.ToLower(p.Name)) {
				named = append(named, p.Name+" "+p.Version)
			}
		}
		words := e.Name() + ": " + phrase.Counted(len(e.Conda)+len(e.Pip), "package")
		if len(named) > 0 {
			words += " (" + strings.Join(named, ", ") + ")"
		}
		o.Environments = append(o.Environments, words)
	}
	return err
}
