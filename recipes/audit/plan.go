package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/chat"
	"github.com/custody/custody/recipes/audit/internal/propose"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/recipes/python"
	"github.com/custody/custody/transports/secrets"
	"github.com/custody/custody/transports/userfile"
)

// defaultContextBytes and a plain answer together fit a context of 8,192 tokens.
const defaultContextBytes = 16_000

// planner is the state that the steps of planning share.
type planner struct {
	Options
	ctx   context.Context
	dir   string
	run   *capture.Options
	draft *capture.Draft
	spec  judge.Spec

	// baseline is what is copied of the earlier audit, once the snapshot shows which files have moved.
	baseline *judge.Baseline
	rules    []python.File
	cache    string

	imports []importedReport
	// reported are the secrets that imported reports hold. They are masked like any other.
	reported []secrets.Secret
	patches  *patchList
	// snapshot is unmasked and must never be stored; tree is its masked form.
	snapshot *snapshot.Snapshot
	tree     *propose.Tree
}

func (p *planner) plan(clients clients) error {
	if err := p.configure(clients); err != nil {
		return err
	}
	err := inTurn(
		// Whatever can refuse the audit, or finds secrets that must be masked, comes before the snapshot.
		p.readRules, p.checkTools, p.trustIndexes, p.readImports, p.readPatches, p.prepareSemgrep, p.prepareOSV, p.track,
		p.takeSnapshot, p.proposeOwn, p.planBaseline,
		// The tools get masked text only, because staged inputs stay in the cache.
		p.stageSemgrepTree, p.planDependencies, p.submitImports, p.planPatches,
	)
	if err != nil {
		return err
	}
	plan := &p.draft.Plan
	plan.Recipe, plan.Kind, plan.Workflow = Kind, Kind, judge.Version2
	if len(clients) > 0 {
		plan.Judges = append(plan.Judges, chat.Version2)
	}
	return p.draft.SetSpec(p.spec)
}

func (p *planner) configure(clients clients) error {
	config := &p.spec.Config
	config.Exclude, config.TrustEnvironment = slices.Compact(slices.Sorted(slices.Values(p.Exclude))), p.TrustEnvironment
	if len(clients) == 0 {
		if p.Reviewer != "" || p.ToolSteps != 0 {
			return errors.New("--reviewer and --tool-steps need a model; name one with --model or --model-url")
		}
		return nil
	}
	first := clients[0].Choice()
	config.Model = new(judge.Model(first))
	if len(clients) > 1 {
		config.Reviewer = new(judge.Model(clients[1].Choice()))
	}
	config.Samples, config.ToolSteps = cmp.Or(p.Samples, first.Samples()), p.ToolSteps
	// Where the operator names no limit or temperature, chat/v2 suits them to each model.
	config.ContextBytes, config.AnswerTokens, config.Temperature = cmp.Or(p.ContextBytes, defaultContextBytes), p.AnswerTokens, p.Temperature
	checked := *config
	checked.AnswerTokens = cmp.Or(p.AnswerTokens, 1)
	return checked.Check()
}

func (p *planner) readRules() error {
	for _, name := range p.Rules {
		data, err := userfile.Read(name, maxOperatorFile)
		if err != nil {
			return fmt.Errorf("--rules: %w", err)
		}
		p.rules = append(p.rules, python.File{Path: name, Data: data})
	}
	return nil
}

func (p *planner) takeSnapshot() (err error) {
	own := []string{p.run.Ledger.Dir()}
	for _, name := range []string{judge.ResultFile, judge.ReportFile, judge.SARIFFile, judge.ToolsFile} {
		if p.Out != "" {
			own = append(own, filepath.Join(p.Out, name))
		}
	}
	if p.snapshot, err = snapshot.Take(p.ctx, p.dir, snapshot.Options{Exclude: p.Exclude, WorkingTree: p.WorkingTree, Own: own}); err != nil {
		return err
	}
	for _, pattern := range p.snapshot.Unmatched {
		warn(p.run, "--exclude %q matches nothing in the snapshot; a pattern with a slash starts at the audited folder", pattern)
	}
	if p.RepoID != "" { // the plan is then the same whatever the folder is called
		p.snapshot.Name = ""
	}
	p.tree = propose.Mask(p.snapshot, p.reported...)
	if len(p.imports) == 0 && p.patches == nil { // only these read the unmasked bytes again, which are a tenth of a large audit's memory
		p.snapshot.DropContent()
	}
	return nil
}

// proposeOwn runs the built-in proposers. The analyser comes first, since it may find more to mask.
func (p *planner) proposeOwn() error {
	submission, err := p.tree.Python(p.ctx, python.Options{TrustEnvironment: p.TrustEnvironment, Rules: p.rules, Jobs: p.run.Jobs}, p.spec.Config)
	if err != nil {
		return err
	}
	p.tree.MarkFixtures()
	if p.spec.Manifest, err = addEncoded(p.draft, p.tree.Manifest); err != nil {
		return err
	}
	if err := p.submit(p.tree.Secrets()); err != nil {
		return err
	}
	return p.submit(submission)
}

// submit puts a proposer's submission into the plan, as one blob however many files it copies.
func (p *planner) submit(submission judge.Submission) error {
	blob, err := addEncoded(p.draft, submission)
	if err != nil {
		return fmt.Errorf("the candidates of %s: %w; leave some files out with --exclude", submission.Proposer.Name, err)
	}
	p.spec.Submissions = append(p.spec.Submissions, blob)
	return nil
}

func addEncoded(draft *capture.Draft, value any) (ledger.Digest, error) {
	data, err := ledger.Encode(value)
	if err != nil {
		return "", err
	}
	return draft.AddBlob(data)
}

func inTurn(steps ...func() error) error {
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}
