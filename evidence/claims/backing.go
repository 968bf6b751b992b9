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

// checkNames refuses a misspelt role, status, case or value of a tag, of which a count finds none and an exclusion excludes none.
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
	if err := j.checkPlanned(sql, result); err != nil {
		return err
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

// checkPlanned refuses a case's name or a tag's value that no run has. The plan chose those, so none is an outcome.
func (j *judgement) checkPlanned(sql phrase, result *query.Result) error {
	// A tag's bare name may be that of another table's column.
	readsOthers := slices.ContainsFunc(result.Read, func(t query.TableRead) bool { return t.Table != "runs" && t.Table != "attempts" })
	isPlanned := func(column string) bool { return column == "case_name" || strings.HasPrefix(column, "tag.") }
	seen := map[string]bool{"role": true, "status": true}
	for _, token := range sql {
		name := strings.ToLower(unquote(token))
		if !isName(token) || seen[name] || readsOthers && !isPlanned(name) {
			continue
		}
		seen[name] = true
		for _, text := range sql.textsComparedWith(name) {
			// This fails for a name that is no column's.
			found, err := j.run(query.Query{SQL: fmt.Sprintf("select 1 from attempts where %s = '%s' limit 1", query.Spell(name), text)})
			if err == nil && len(found.Rows) == 0 && slices.ContainsFunc(found.Total().Columns, isPlanned) {
				return fmt.Errorf("no run has the %s %.100q", name, text)
			}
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
