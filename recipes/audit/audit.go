// Package audit is the recipe kind that audits a Python repository: scanners
// propose faults, a model may try to refute them, and code checks every quote.
//
// This package plans an audit and performs its model calls. It has no store
// and no verifier: a trial is verified and replayed by playing its workflow over its
// records, like any other. Nothing in the audited tree is an option.
package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

const (
	// Kind is the audit's kind in a plan, and its recipe's name.
	Kind = "audit"

	// defaultJobs bounds the calls under way. A model's server does the work, so cores are no guide.
	defaultJobs = 4
)

// Options are the operator's choices that go into the plan. Zero values ask for the defaults.
type Options struct {
	// Exclude holds glob patterns of paths to leave out.
	Exclude []string
	// WorkingTree audits a checkout as it is on disk, and not its HEAD commit.
	WorkingTree bool
	// Out is where the caller will write the output files, which are kept out of the snapshot.
	Out string

	Tracking

	// Rules names TOML files that extend the analyser's rules.
	Rules            []string
	TrustEnvironment bool

	// Reviewer names a second declared model.
	Reviewer     string
	Samples      int
	ContextBytes int
	AnswerTokens int64
	Temperature  string
	// ToolSteps is how often the model may read or search in one sample.
	ToolSteps int

	Tools Tools
}

// Run audits the repository in dir. With no model in calls it contacts nothing.
func Run(ctx context.Context, dir string, options Options, calls Calls, run capture.Options) (*replay.Result, error) {
	clients, err := calls.open(ctx, options.Reviewer)
	if err != nil {
		return nil, err
	}
	draft := capture.NewDraft(calls.Models.Cache)
	defer draft.Close()
	p := &planner{Options: options, ctx: ctx, dir: dir, run: &run, draft: draft, cache: calls.Models.Cache}
	if err := p.plan(clients); err != nil {
		return nil, err
	}
	if options.Baseline != nil && !calls.NoReuse {
		run.Reuse = append(slices.Clip(run.Reuse), answersOf(options.Baseline))
	}
	return calls.run(ctx, draft, clients, run)
}

// Rerun runs a verified trial's plan again, with no need of the repository: to
// resume it (run.Trial), to continue it (run.ContinueFrom) or to reproduce it.
// The plan's models must be declared in calls as they were, unless calls.Recorded is set.
func Rerun(ctx context.Context, from *replay.Result, calls Calls, run capture.Options) (*replay.Result, error) {
	result, err := ResultOf(from)
	if err != nil {
		return nil, err
	}
	var clients clients
	if calls.Recorded {
		run.Reuse = append(run.Reuse, answersOf(from))
	} else if clients, err = calls.reopen(ctx, result.Config); err != nil {
		return nil, err
	}
	draft, err := capture.Redraft(from, calls.Models.Cache, nil)
	if missing, is := errors.AsType[*capture.MissingInputError](err); is {
		return nil, fmt.Errorf("input %s: it is not in the cache; run `custody audit REPO` with this audit's flags, which stages it again", missing.Name)
	} else if err != nil {
		return nil, err
	}
	defer draft.Close()
	return calls.run(ctx, draft, clients, run)
}

func (c Calls) run(ctx context.Context, draft *capture.Draft, clients clients, run capture.Options) (*replay.Result, error) {
	if c.MaxCalls < 0 || c.MaxTokens < 0 || c.MaxTime < 0 {
		return nil, errors.New("a budget cannot be negative; leave it out for no limit")
	}
	run.Jobs = cmp.Or(run.Jobs, defaultJobs)
	addPerformer(&run, judge.ModelEffect, (&caller{Calls: c, clients: clients}).perform)
	addToolEffects(&run, c.Models.Cache)
	if len(clients) > 0 && !c.NoReuse {
		run.Reuse = append(run.Reuse, earlierAnswers(run, clients)...)
	}
	return capture.Run(ctx, draft, judge.Run, run)
}

// addPerformer leaves the caller's map as it was.
func addPerformer(run *capture.Options, kind string, performer capture.Performer) {
	performers := map[string]capture.Performer{kind: performer}
	maps.Copy(performers, run.Performers)
	run.Performers = performers
}

func warn(run *capture.Options, format string, args ...any) {
	if run.Monitor != nil {
		run.Monitor.Warn(fmt.Sprintf(format, args...))
	}
}
