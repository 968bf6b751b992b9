package audit

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger/store"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/transports/secrets"
)

const (
	healthTimeout  = 10 * time.Second
	maxHealthBytes = 1 << 20
)

// RunDeployed checks that the chosen deployments run fix, a commit of the checkout
// in dir, or a later one. It contacts only the health checks in the operator's file.
func RunDeployed(ctx context.Context, dir, fix string, deployments Deployments, run capture.Options) (*replay.Result, error) {
	if fix == "" {
		return nil, errors.New("--fix is missing; name the commit that mends the fault")
	}
	chosen, err := deployments.read()
	if err != nil {
		return nil, err
	}
	history, err := snapshot.OpenHistory(dir)
	if err != nil {
		return nil, err
	}
	var spec release.DeployedSpec
	if spec.Fix, err = history.Commit(ctx, fix); err != nil {
		return nil, err
	} else if spec.Fix == "" {
		return nil, fmt.Errorf("--fix: %s is no git checkout with the commit %.80q; fetch it, with its history", dir, fix)
	}
	for _, d := range chosen {
		target, err := d.target(ctx, history, spec.Fix)
		if err != nil {
			return nil, err
		}
		spec.Targets = append(spec.Targets, target)
	}
	draft := capture.NewDraft("")
	defer draft.Close()
	addPerformer(&run, release.HealthEffect, checkHealth)
	return runCompanion(ctx, draft, deployedKind, release.DeployedVersion, spec, run)
}

func (d listed) target(ctx context.Context, history snapshot.History, fix string) (release.Target, error) {
	target := release.Target{Deployment: d.planned(), Check: release.HealthCheck{URL: d.Health, CommitKey: d.CommitKey}}
	address, err := url.Parse(d.Health)
	switch {
	case !release.CommitID.MatchString(target.Commit):
		return target, d.errorf("commit", "must be seven or more digits of the running commit's ID; a branch or a tag can move")
	case err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https":
		return target, d.errorf("health", "must be the http or https URL of the service's health check")
	case address.User != nil || secrets.Mask(d.Health) != d.Health:
		return target, d.errorf("health", "holds a credential, which the trial would keep; use an address that needs none")
	}
	commit, err := history.Commit(ctx, target.Commit)
	if err != nil || !strings.HasPrefix(commit, target.Commit) { // git prefers a branch or tag of that name
		return target, err
	}
	target.Commit, target.Known = commit, true
	target.HasFix, err = history.Descends(ctx, commit, fix)
	return target, err
}

// checkHealth records a service that does not answer as an observation, and not as a failure of its own.
func checkHealth(ctx context.Context, effect replay.Effect, packet *store.PacketWriter) error {
	check, ok := effect.Request.(*release.HealthCheck)
	if !ok {
		return errors.New("the request is no health check")
	}
	health := release.Health{At: time.Now().UTC().Format(time.RFC3339)}
	status, body, err := get(ctx, check.URL)
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		health.Problem = fmt.Sprintf("%.300s", secrets.Mask(strings.ToValidUTF8(err.Error(), "\uFFFD")))
	default:
		health.Status, health.Commit = status, commitAt(body, check.CommitKey)
	}
	return packet.Add(health, judge.MaxReplyBytes)
}

// get follows no redirect: a sign-in page that answers is not a healthy service.
func get(ctx context.Context, address string) (status int, body []byte, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return 0, nil, err
	}
	request.Close = true
	client := http.Client{Timeout: healthTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, maxHealthBytes))
	return response.StatusCode, body, err
}

// commitAt returns the commit's ID that a JSON body has under a dotted key, or "".
func commitAt(body []byte, key string) string {
	var value any
	if key == "" || json.Unmarshal(body, &value) != nil {
		return ""
	}
	for name := range strings.SplitSeq(key, ".") {
		members, _ := value.(map[string]any)
		value = members[name]
	}
	if text, _ := value.(string); release.CommitID.MatchString(strings.ToLower(text)) {
		return strings.ToLower(text)
	}
	return ""
}
