package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/transports/lazy"
)

// Tracking ties an audit to earlier ones. Its zero value adds nothing to the plan.
type Tracking struct {
	// RepoID names the repository where its commits cannot: in a plain folder, or a shallow clone.
	RepoID string
	// Baseline is a verified, complete audit of the same repository.
	Baseline     *replay.Result
	SARIFNewOnly bool
	// Accepted names the operator's file of accepted risks, and AsOf the day to judge them on (default: today, in UTC).
	Accepted, AsOf string
}

var repoIDPattern = lazy.Regexp(`^[A-Za-z0-9._/:@-]*$`)

func (p *planner) track() error {
	switch {
	case len(p.RepoID) > 200 || !repoIDPattern().MatchString(p.RepoID):
		return fmt.Errorf("--repo-id %.220q: use up to 200 ASCII letters, digits and ._/:@-", p.RepoID)
	case p.SARIFNewOnly && p.Baseline == nil:
		return errors.New("--sarif-new-only needs --baseline or --baseline-commit")
	case p.AsOf != "" && p.Accepted == "":
		return errors.New("--as-of is the day to judge accepted risks on, so it needs --accepted")
	}
	p.spec.Tracking.RepoID, p.spec.Tracking.SARIFNewOnly = p.RepoID, p.SARIFNewOnly
	history, err := snapshot.OpenHistory(p.dir)
	if err != nil {
		return err
	}
	if p.Baseline != nil {
		if err := p.copyBaseline(history); err != nil {
			return fmt.Errorf("baseline %s: %w", p.Baseline.Trial.Header.Trial, err)
		}
	}
	if p.Accepted != "" {
		return p.copyExceptions(history)
	}
	return nil
}

func (p *planner) copyBaseline(history snapshot.History) error {
	result, err := ResultOf(p.Baseline)
	if err != nil {
		return err
	}
	if status := p.Baseline.Trial.Status(); status != ledger.StatusComplete {
		return fmt.Errorf("it is %s, so it may lack findings; finish it with --continue-from, or audit its commit again", status)
	}
	if why, err := foreign(p.ctx, history, p.RepoID, result.Repository); err != nil {
		return err
	} else if why != "" {
		return errors.New(why)
	}
	if p.Baseline.Dir != "" {
		if tracked, err := history.Tracks(p.ctx, p.Baseline.Dir); err != nil {
			return err
		} else if tracked {
			return fmt.Errorf("%s is committed to the audited repository, where a change could bring its own; keep baselines elsewhere", p.Baseline.Dir)
		}
	}
	manifest, err := manifestOf(p.Baseline)
	if err != nil {
		return err
	}
	baseline := &judge.Baseline{
		From: p.Baseline.Trial.Reference(), Repository: result.Repository, Config: result.Config,
		Proposers: result.Coverage.Proposers, Files: manifest.Files,
	}
	for _, f := range result.Findings {
		baseline.Findings = append(baseline.Findings, judge.PastFinding{
			Fingerprint: f.Fingerprint, Rule: f.Rule, Severity: f.Severity, File: f.File, Line: f.Line, Status: f.Status, Reportable: f.Reportable,
		})
	}
	p.baseline = baseline
	return nil
}

func (p *planner) planBaseline() error {
	if p.baseline == nil {
		return nil
	}
	result, err := ResultOf(p.Baseline)
	if err != nil {
		return err
	}
	p.baseline.Moved = p.tree.Moved(p.baseline.Files, result.Findings)
	p.spec.Tracking.Baseline, err = addEncoded(p.draft, p.baseline)
	return err
}

// foreign says why an earlier audit cannot be taken for one of this repository. A folder's
// name is no guide: it differs between machines, and a plan never depends on a path.
func foreign(ctx context.Context, history snapshot.History, id string, earlier judge.Repository) (why string, err error) {
	switch {
	case id != "" && id == earlier.ID:
		return "", nil
	case id != "" && earlier.ID != "":
		return fmt.Sprintf("it is of another repository: %s, and this is %s", earlier.ID, id), nil
	case !release.CommitID.MatchString(earlier.Commit):
		return "it may be of another repository, since it names no commit; give both audits the same --repo-id", nil
	}
	switch commit, err := history.Commit(ctx, earlier.Commit); {
	case err != nil:
		return "", err
	case commit == "":
		return fmt.Sprintf("it is of another repository: this one has no commit %.12s. In a shallow clone, fetch that commit or give both audits the same --repo-id", earlier.Commit), nil
	case earlier.Prefix != history.Prefix():
		return fmt.Sprintf("it is of another folder of the repository: /%s, and this is /%s", earlier.Prefix, history.Prefix()), nil
	}
	return "", nil
}

func manifestOf(trial *replay.Result) (manifest judge.Manifest, err error) {
	var spec judge.Spec
	if err := ledger.Decode(trial.Plan.Spec, &spec); err != nil {
		return manifest, err
	}
	data, err := trial.Trial.Blob(spec.Manifest)
	if err != nil {
		return manifest, err
	}
	return manifest, ledger.Decode(data, &manifest)
}

// FindBaseline returns the folder of the ledger's newest complete audit of dir's
// repository at a commit, given by seven or more digits. The caller must verify it.
func FindBaseline(ctx context.Context, dir, repoID, commit string, run capture.Options) (string, error) {
	if !release.CommitID.MatchString(strings.ToLower(commit)) {
		return "", fmt.Errorf("%.80q is not a commit's ID; give seven or more of the digits that `git rev-parse` prints", commit)
	}
	commit = strings.ToLower(commit)
	history, err := snapshot.OpenHistory(dir)
	if err != nil {
		return "", err
	}
	trials, err := capture.History{Ledger: run.Ledger}.Newest(Kind, func(*record.Plan) bool { return true })
	if err != nil {
		return "", err
	}
	var newest, refusal string
	var commits []string
	for _, trial := range trials {
		earlier := peekRepository(trial)
		if filepath.Base(trial) == run.Trial || !strings.HasPrefix(earlier.Commit, commit) {
			continue
		}
		why, err := foreign(ctx, history, repoID, earlier)
		if err != nil {
			return "", err
		}
		if _, err := os.Stat(filepath.Join(trial, "COMPLETE")); err != nil {
			why = "it is not complete"
		}
		if why != "" {
			refusal = cmp.Or(refusal, fmt.Sprintf(" (trial %s is at that commit, but %s)", filepath.Base(trial), why))
			continue
		}
		commits = append(commits, earlier.Commit)
		newest = cmp.Or(newest, trial)
	}
	switch {
	case newest == "":
		return "", fmt.Errorf("%s holds no complete audit of this repository at %s%s; audit that commit, or name a bundle with --baseline", run.Ledger.Dir(), commit, refusal)
	case len(slices.Compact(commits)) > 1:
		return "", fmt.Errorf("several audited commits begin with %s; give more digits", commit)
	}
	return newest, nil
}

func peekRepository(trial string) (repository judge.Repository) {
	spec := capture.Peek[struct {
		Spec judge.Spec `json:"spec"`
	}](trial, "plan.json").Spec
	if spec.Manifest.Validate() == nil {
		repository = capture.Peek[struct {
			Repository judge.Repository `json:"repository"`
		}](trial, filepath.Join("blobs", "sha256", spec.Manifest.Encoded())).Repository
	}
	repository.ID = spec.Tracking.RepoID
	return repository
}
