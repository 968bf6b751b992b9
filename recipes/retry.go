package recipes

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/internal/planner"
)

// retriable are the statuses that a retry may name. What was interrupted is continued instead.
var retriable = []string{check.Timeout, check.TestError, check.AssertionFailed, check.BuildFailed}

// Again says which rows to run again. A limit that is zero stays as it was.
type Again struct {
	Statuses         []string
	Timeout, CPUTime time.Duration
}

// Retry begins or resumes a trial that holds all of a sealed one, and runs again every row
// of the given statuses, in every role. The last attempt counts, and the earlier ones stay.
func Retry(ctx context.Context, old *replay.Result, again Again, opts Options) (*replay.Result, error) {
	retry, err := again.plan(old)
	if err != nil {
		return nil, err
	}
	draft, err := opts.takeUp(old)
	if err != nil {
		return nil, err
	}
	defer draft.Close()
	if err := draft.Follow(old); err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(retry.Statuses, func(status string) bool { return old.Summary.Metrics[status] != "0" }) {
		return nil, fmt.Errorf("no row of trial %s has the status %s, so there is nothing to retry", old.Trial.Header.Trial, strings.Join(retry.Statuses, " or "))
	}
	draft.Plan.Retries = append(draft.Plan.Retries, retry)
	return opts.Mode(ctx, draft, oracle.Workflow, opts.Options)
}

// plan starts from the limits of the trial's last attempts.
func (a Again) plan(old *replay.Result) (retry record.Retry, err error) {
	if len(a.Statuses) == 0 || slices.ContainsFunc(a.Statuses, func(status string) bool { return !slices.Contains(retriable, status) }) {
		return retry, fmt.Errorf("a retry needs --status, which is one of %s; --continue-from observes what was interrupted", strings.Join(retriable, ", "))
	}
	limits := old.Plan.Runtimes[planner.MainRuntime].Limits
	retry = record.Retry{TimeoutNS: limits.TimeoutNS, CPUTimeNS: limits.CPUTimeNS}
	if before := old.Plan.Retries; len(before) > 0 {
		retry = before[len(before)-1]
	}
	retry.Statuses = slices.Compact(slices.Sorted(slices.Values(a.Statuses)))
	if a.CPUTime > 0 {
		retry.CPUTimeNS, retry.TimeoutNS = int64(a.CPUTime), max(retry.TimeoutNS, int64(capture.WallLimit(a.CPUTime)))
	}
	retry.TimeoutNS = cmp.Or(int64(a.Timeout), retry.TimeoutNS)
	return retry, nil
}

// reuse makes the draft follow a trial. Under the same limits that trial's retries still
// hold, for new roles and cases too, so that none has had more chances than another.
func reuse(draft *capture.Draft, old *replay.Result) error {
	if draft.Plan.Runtimes[planner.MainRuntime].Limits == old.Plan.Runtimes[planner.MainRuntime].Limits {
		draft.Plan.Retries = old.Plan.Retries
	}
	return draft.Follow(old)
}
