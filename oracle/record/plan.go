package record

import (
	"fmt"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/opencontainers/go-digest"
)

// Host is the image of a runtime that is the machine's own /usr.
const Host = "host"

// Plan is plan.json: all that is decided before anything runs. It holds
// content only, never a host path, a time, a job count or custody's version.
type Plan struct {
	Schema string `json:"schema"`
	Recipe string `json:"recipe"`
	Kind   string `json:"kind"`
	// Workflow and Judges name, with their versions, all that turns records into results.
	Workflow string   `json:"workflow"`
	Judges   []string `json:"judges"`
	Observer string   `json:"observer"`

	Runtimes map[string]Runtime `json:"runtimes"`
	Inputs   map[string]Input   `json:"inputs"`
	Blobs    []digest.Digest    `json:"blobs"`
	// OutsideLinks names, as INPUT/PATH, the first links that lead to something which no input pins.
	OutsideLinks []Bytes `json:"outside_links,omitempty" since:"2"`
	// Serial runs one step at a time, whatever the job count. Up to Turns units are under way meanwhile, and take turns.
	Serial bool `json:"serial,omitzero"`
	Turns  int  `json:"turns,omitzero" since:"2"`
	// CallsModels says that some step is given a model; see WithModel.
	CallsModels bool `json:"calls_models,omitzero"`
	// Volatile holds, by role, patterns for the parts of its requests that differ from run to run.
	Volatile map[string][]string `json:"volatile,omitempty" since:"2"`

	// Labels qualify the evidence wherever it is shown: "constructed", "canned".
	Labels        []string       `json:"labels"`
	Interventions []Intervention `json:"interventions"`
	// Earlier is the trial that this plan reuses or retries. Its units stay in the trial, whether or not they still count.
	Earlier *Earlier `json:"earlier,omitzero" since:"2"`
	// Retries are applied in order, to every role.
	Retries []Retry `json:"retries,omitempty" since:"2"`
	// Spec is the kind's own part.
	Spec jsontext.Value `json:"spec"`
}

// Runtime is where units run, and within what bounds.
type Runtime struct {
	// Image is a manifest digest, or Host.
	Image string `json:"image"`
	// Reference is the image's name in a registry, if the recipe gave one.
	Reference string `json:"reference,omitzero"`
	// Tools fingerprints the host's programs that the recipe runs.
	Tools map[string]digest.Digest `json:"tools,omitzero"`
	// Libraries is the blob that lists what those programs and the inputs need of the host. No request holds it.
	Libraries digest.Digest `json:"libraries,omitzero" since:"2"`
	Limits    Limits        `json:"limits"`
	// Require names the guards without which nothing may run.
	Require []string `json:"require,omitzero"`
	// Secrets names the variables that every step gets from the operator's environment.
	Secrets []string `json:"secrets,omitzero" since:"2"`
	// GPUs is how many each running unit has to itself.
	GPUs int64 `json:"gpus,omitzero" since:"2"`
}

// Input is a file or folder that units see at /inputs/<name>.
type Input struct {
	// Manifest is the blob that lists its files by digest.
	Manifest digest.Digest `json:"manifest"`
	Files    int           `json:"files"`
	Bytes    int64         `json:"bytes"`
	License  string        `json:"license,omitzero"`
	// Source says where the input is published.
	Source string `json:"source,omitzero"`
	From   From   `json:"from,omitzero" since:"2"`
	// Mount is another path at which units see it: the one that it had on the host.
	Mount string `json:"mount,omitzero" since:"2"`
}

// From says that an input holds outputs of another trial, which trial.json names.
type From struct {
	Recipe string `json:"recipe"`
	// Select is the folder or file among those outputs, or "." for all.
	Select string `json:"select"`
}

// Intervention is a way in which the harness departs from running the subject as it came.
type Intervention struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}

// RequireJudges refuses a plan that names a judge outside known.
func (p *Plan) RequireJudges(known ...string) error {
	for _, judge := range p.Judges {
		if !slices.Contains(known, judge) {
			return fmt.Errorf("plan.json: unknown judge %q; a newer custody may know it", judge)
		}
	}
	return nil
}

// Earlier names a sealed trial. Its plan.json and its receipt.json are among the later plan's blobs.
type Earlier struct {
	Trial   string        `json:"trial"`
	Plan    digest.Digest `json:"plan"`
	Receipt digest.Digest `json:"receipt"`
}

// Retry runs again every row that has one of the statuses, within these limits.
type Retry struct {
	Statuses  []string `json:"statuses"`
	TimeoutNS int64    `json:"timeout_ns"`
	CPUTimeNS int64    `json:"cpu_time_ns,omitzero"`
}
