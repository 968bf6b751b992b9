package claims

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/oracle/check"
)

// checkBacking refuses a result that would be the same whatever the runs had done.
func (j *judgement) checkBacking(a *answer, result *query.Result) error {
	total := result.Total()
	citesAudit := slices.ContainsFunc(a.cites, func(c *Citation) bool { return j.evidence[c.Name].isAudit() })
	switch {
	case !result.FromEvidence() || len(a.cites) == 0:
		return errors.New("its query reads nothing of the evidence")
	case total.Seen == 0 && total.Hidden > 0:
		return fmt.Errorf("its where hides all %d rows, so none stands behind it; to count rows that may not exist, put the condition in the sql", total.Hidden)
	case citesAudit: // it may well have found nothing, and its statuses are its own
		return nil
	case total.Seen == 0:
		return fmt.Errorf("the table %s is empty, so no row stands behind it; was that output recorded?", total.Table)
	}
	return j.checkNames(tokenize(a.SQL+"\n;"+a.Where), result)
}

func (e *Evidence) isAudit() bool {
	return e.verified != nil && oracle.KindOf(e.verified.Plan).Findings
}

// checkNames refuses a misspelt role or status, of which a count finds none and an exclusion excludes none.
func (j *judgement) checkNames(sql phrase, result *query.Result) error {
	reads := func(table string) bool {
		return slices.ContainsFunc(result.Read, func(t query.TableRead) bool { return t.Table == table })
	}
	if !reads("calls") { // whose status is HTTP's
		for _, status := range sql.textsComparedWith("status") {
			if !runStatuses[status] {
				return fmt.Errorf("no run can have the status %.100q; did you mean %q?", status, nearest(status, runStatuses))
			}
		}
	}
	if reads("attempts") { // which may hold a role that was dropped
		return nil
	}
	for _, role := range sql.textsComparedWith("role") {
		if !j.hasRole(role) {
			return fmt.Errorf("no evidence has the role %.100q", role)
		}
	}
	return nil
}

var runStatuses = map[string]bool{
	check.Passed: true, check.AssertionFailed: true, check.TestError: true, check.Timeout: true, check.BuildFailed: true, check.Interrupted: true,
}

func (j *judgement) hasRole(role string) bool {
	for _, e := range j.evidence {
		if _, has := e.Metrics["role."+role+".passed"]; has || e.Problem != "" {
			return true
		}
	}
	return false
}

// leftOut says how many rows gave the result a value, unless all did, and which may have counted twice.
func leftOut(result *query.Result) (remarks []string) {
	for _, table := range result.Read {
		remarks = addRemarks(remarks, partOf(table.Seen-table.Null, table.Seen, table.Table))
	}
	total, skipped := result.Total(), result.Skipped
	extracts := result.Extracts()
	aggregated := partOf(skipped.Of-skipped.Null, skipped.Of, "rows")
	switch {
	case skipped.Null == 0, skipped.Null == total.Null && skipped.Of == total.Seen:
	case !skipped.Varies && len(result.Read) == 1 && total.Null > 0:
		remarks = []string{aggregated} // the SQL's own condition narrowed the rows
	case extracts && !skipped.Varies:
		remarks = addRemarks(remarks, aggregated)
	case extracts:
		remarks = addRemarks(remarks, fmt.Sprintf("from as few as %d of %d rows", skipped.Of-skipped.Null, skipped.Of))
	}
	if len(result.SharingRuns) > 0 {
		remarks = addRemarks(remarks, "from trials that share adopted runs: "+strings.Join(result.SharingRuns, ", "))
	}
	return remarks
}
