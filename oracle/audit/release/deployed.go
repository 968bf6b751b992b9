package release

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

// HealthEffect asks a service how it is. Its request is a *HealthCheck, and its one record a Health.
const HealthEffect = "health/v1"

// The statuses of a deployment. Only the first passes.
const (
	Fixed         = "fixed"
	BeforeFix     = "before_fix"
	UnknownCommit = "unknown_commit"
	Unhealthy     = "unhealthy"
	OtherCommit   = "other_commit"
	Unobserved    = "unobserved"
)

// CommitID matches a commit's ID, whole or cut to no fewer than seven digits.
var CommitID = regexp.MustCompile(`^[0-9a-f]{7,64}$`)

// DeployedSpec is the plan of a check that a fix is running.
type DeployedSpec struct {
	Fix     string   `json:"fix"`
	Targets []Target `json:"targets"`
}

// Target is a deployment, and what git said of its commit.
type Target struct {
	Deployment `json:",inline"`
	// Known says that the repository has the commit, and HasFix that the fix is in its history.
	Known  bool        `json:"known"`
	HasFix bool        `json:"has_fix"`
	Check  HealthCheck `json:"check"`
}

// HealthCheck is a GET request.
type HealthCheck struct {
	URL string `json:"url"`
	// CommitKey leads, with dots, to where a JSON answer names the running commit.
	CommitKey string `json:"commit_key,omitzero"`
}

// Health is a service's answer. Of its body only the commit is kept, since the rest may be private.
type Health struct {
	At      string `json:"at"`
	Status  int    `json:"status,omitzero"`
	Commit  string `json:"commit,omitzero"`
	Problem string `json:"problem,omitzero"`
}

// Deployed is the result.json of a check that a fix is running.
type Deployed struct {
	Schema      string    `json:"schema"`
	Status      string    `json:"status"`
	Fix         string    `json:"fix"`
	Passed      bool      `json:"passed"`
	Deployments []Verdict `json:"deployments"`
}

// Verdict is what became of one deployment.
type Verdict struct {
	Deployment `json:",inline"`
	Status     string  `json:"status"`
	Reason     string  `json:"reason"`
	Health     *Health `json:"health,omitzero"`
}

// Failed reports whether a deployment was seen to fall short. One that was not observed neither passes nor fails.
func (v Verdict) Failed() bool { return v.Status != Fixed && v.Status != Unobserved }

// RunDeployed is the workflow that checks each deployment for a fix.
func RunDeployed(world *replay.World) error {
	var spec DeployedSpec
	if err := cmp.Or(world.Plan().RequireJudges(), world.Spec(&spec)); err != nil {
		return err
	}
	if len(spec.Targets) == 0 || !CommitID.MatchString(spec.Fix) {
		return errors.New("plan.json: it lacks a fix or a deployment")
	}
	result := &Deployed{Schema: "custody/audit-deployed/v1", Status: audit.Complete, Fix: spec.Fix}
	counts := map[string]int{}
	err := replay.Map(world, spec.Targets, func(t Target) (Verdict, error) { return t.judge(world) }, func(t Target, v Verdict) error {
		counts[v.Status]++
		result.Deployments = append(result.Deployments, v)
		return world.Emit(&replay.Row{Role: "deployed", Case: t.Name(), Group: t.Environment, Status: v.Status, Reason: v.Reason, Proposed: true, Run: replay.Run{Detail: v}})
	})
	if err != nil {
		return err
	}
	if counts[Unobserved] > 0 {
		result.Status = audit.Partial
	}
	result.Passed = counts[Fixed] == len(spec.Targets)
	setCounts(world, counts, Fixed, BeforeFix, UnknownCommit, Unhealthy, OtherCommit, Unobserved)
	return write(world, result, fmt.Sprintf("# The fix %s runs in %d of %d deployments", spec.Fix, counts[Fixed], len(spec.Targets)), result.Table())
}

// Table has a row for each deployment, after the names of the columns.
func (d *Deployed) Table() [][]string {
	table := [][]string{{"Status", "Service", "Environment", "Commit", "Why"}}
	for _, v := range d.Deployments {
		table = append(table, []string{v.Status, v.Service, v.Environment, fmt.Sprintf("%.12s", v.Commit), v.Reason})
	}
	return table
}

func (t Target) judge(world *replay.World) (Verdict, error) {
	v := Verdict{Deployment: t.Deployment}
	switch {
	case !t.Known:
		v.Status, v.Reason = UnknownCommit, "the repository has no such commit; fetch it"
		return v, nil
	case !t.HasFix:
		v.Status, v.Reason = BeforeFix, "the fix is not in this commit's history"
		return v, nil
	}
	unit := "health/" + ledger.Sum([]byte(t.Name() + " " + t.Check.URL)).Encoded()[:16]
	outcome, err := world.Do(replay.Effect{Unit: unit, Kind: HealthEffect, Request: &t.Check}, func(line []byte) error {
		if v.Health != nil {
			return errors.New("is a second answer to one health check")
		}
		v.Health = new(Health)
		return audit.DecodeReply(line, v.Health)
	})
	if err != nil {
		return v, err
	}
	if problem := outcome.Problem(); problem != "" || v.Health == nil {
		v.Status, v.Reason = Unobserved, cmp.Or(problem, "nothing was recorded")
		world.Unobserved(unit, v.Reason)
		return v, nil
	}
	v.Status, v.Reason = t.read(*v.Health)
	return v, nil
}

func (t Target) read(h Health) (status, reason string) {
	switch {
	case h.Problem != "":
		return Unhealthy, "the health check got no answer: " + h.Problem
	case h.Status < 200 || h.Status > 299:
		return Unhealthy, fmt.Sprintf("the health check answered %d", h.Status)
	case t.Check.CommitKey == "":
		return Fixed, "the listed commit holds the fix, and the health check answers"
	case !CommitID.MatchString(h.Commit):
		return OtherCommit, "the health check names no commit under " + t.Check.CommitKey
	case !strings.HasPrefix(t.Commit, h.Commit):
		return OtherCommit, "the service says that it runs " + h.Commit
	}
	return Fixed, "the commit holds the fix, and the service says that it runs it"
}
