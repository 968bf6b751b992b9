package audit

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/chat"
	"github.com/custody/custody/oracle/replay"
)

// Analyser is the name of the built-in proposer for Python.
const Analyser = "python"

// Spec is an audit's part of the plan.
type Spec struct {
	Config Config `json:"config"`
	// Manifest and Submissions are blobs of the plan.
	Manifest    ledger.Digest   `json:"manifest"`
	Submissions []ledger.Digest `json:"submissions"`

	Scanners *Scanners `json:"scanners,omitzero"`
	Patches  *Patches  `json:"patches,omitzero"`
	Tracking Tracking  `json:"tracking,omitzero"`
}

// Config holds the operator's choices that can shape a verdict.
type Config struct {
	Exclude          []string `json:"exclude"`
	TrustEnvironment bool     `json:"trust_environment"`

	Model    *Model `json:"model"`
	Reviewer *Model `json:"reviewer,omitzero"`
	// The rest is zero when there is no model.
	Samples      int    `json:"samples,omitzero"`
	ContextBytes int    `json:"context_bytes,omitzero"`
	AnswerTokens int64  `json:"answer_tokens,omitzero"`
	Temperature  string `json:"temperature,omitzero"`
	ToolSteps    int    `json:"tool_steps,omitzero"`

	// second is set under Version2.
	second bool
}

// Model is the choice of a model: no URL, path or key.
type Model struct {
	Name     string `json:"name"`
	Protocol string `json:"protocol"`
	Model    string `json:"model"`
	Weights  string `json:"weights"`
	Remote   bool   `json:"remote"`
	Paid     bool   `json:"paid"`
}

// Check holds a planner, and a stranger's plan, to the limits.
func (c *Config) Check() error {
	switch {
	case c.Model == nil && c.Reviewer != nil:
		return errors.New("--reviewer needs a first model; name one with --model")
	case c.Model == nil:
		return nil
	case c.Samples < 1 || c.Samples > 99:
		return errors.New("--samples must be from 1 to 99")
	case c.ToolSteps < 0 || c.ToolSteps > 32:
		return errors.New("--tool-steps must be from 0 to 32")
	case c.ContextBytes < 1000 || c.ContextBytes > 4<<20:
		return errors.New("--context-bytes must be from 1000 to 4194304")
	}
	_, err := c.request(*c.Model, []chat.Message{{Role: chat.User}}, false)
	return err
}

// audit is the state that the stages share.
type audit struct {
	Result
	world    *replay.World
	spec     Spec
	snapshot *snapshot
	// later is set once the plan has shown a field that only Version2 has.
	later bool
}

// Run is the audit's workflow.
func Run(world *replay.World) error {
	a := &audit{world: world}
	for _, stage := range []func() error{
		a.load,
		a.admitPlanned, // a proposer behind an effect follows here, and ends in admit too
		a.scan,
		a.deduplicate,
		a.investigate,
		a.review, // a stage that changes a status follows here, and calls decide
		a.verifyPatches,
		a.track,
		a.conclude,
		a.writeOutputs,
		a.emitRows,
		a.setMetrics,
	} {
		if err := stage(); err != nil {
			return err
		}
	}
	return nil
}

func (a *audit) load() error {
	second, judge := a.world.Plan().Workflow == Version2, chat.Version
	if second {
		judge = chat.Version2
	}
	if err := a.world.Plan().RequireJudges(judge); err != nil {
		return err
	}
	if err := a.world.Spec(&a.spec); err != nil {
		return err
	}
	a.spec.Config.second = second
	if err := a.spec.Config.Check(); err != nil {
		return fmt.Errorf("plan.json: %w", err)
	}
	a.Schema, a.Config = ResultSchema, a.spec.Config
	for _, model := range []*Model{a.Config.Model, a.Config.Reviewer} {
		if model != nil && model.Protocol == chat.Canned {
			a.world.Label("canned")
		}
	}
	return a.loadManifest(a.spec.Manifest)
}

func (a *audit) loadManifest(blob ledger.Digest) error {
	var manifest Manifest
	if err := a.world.Decode(blob, &manifest); err != nil {
		return err
	}
	a.snapshot, a.Repository = newSnapshot(manifest.Files), manifest.Repository
	a.later = slices.ContainsFunc(manifest.Files, func(e Entry) bool { return e.Fixture })
	a.Coverage = Coverage{Files: len(manifest.Files), Omitted: manifest.Omitted}
	for _, skip := range manifest.Omitted.Unreadable {
		a.Errors = append(a.Errors, Problem{Source: "snapshot", Stage: "unreadable", File: skip.File, Message: skip.Reason})
	}
	return nil
}

func (a *audit) admitPlanned() error {
	for _, blob := range a.spec.Submissions {
		var submission Submission
		if err := a.world.Decode(blob, &submission); err != nil {
			return err
		}
		if err := a.admit(submission); err != nil {
			return fmt.Errorf("blobs/sha256/%s: %w", blob.Encoded(), err)
		}
	}
	return nil
}

// conclude is the one place where problems become the audit's status and the trial's gaps.
func (a *audit) conclude() error {
	if a.later && !a.Config.second {
		return errors.New("plan.json: it has a field of " + Version2 + ", and names another workflow")
	}
	a.Status = Complete
	for _, problem := range a.Errors {
		a.Status = Partial
		a.world.Unobserved(cmp.Or(problem.Unit, problem.File, problem.Source), problem.Message)
	}
	if a.analysedNothing() {
		a.Status = Failed
	}
	return nil
}

// analysedNothing reports whether there was Python to analyse and none of it could be.
func (a *audit) analysedNothing() bool {
	lost := map[string]bool{}
	for _, problem := range a.Errors {
		if problem.Source == Analyser {
			lost[problem.File] = true
		}
	}
	return len(lost) > 0 &&
		slices.ContainsFunc(a.Coverage.Proposers, func(p Proposer) bool { return p.Name == Analyser && p.Files == len(lost) }) &&
		!slices.ContainsFunc(a.Findings, func(f *Finding) bool { return f.Proposer == Analyser })
}

func indented(value any) ([]byte, error) {
	data, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}
