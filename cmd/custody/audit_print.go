package main

import (
	"slices"
	"strconv"

	"github.com/custody/custody/evidence/findings"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit"
)

// mostFindings is how many fit in a table that people read.
const mostFindings = 30

func (a *app) printAudit(trial *replay.Result, result *audit.Result, written bool) {
	a.printFindings(result)
	for _, patch := range result.Patches {
		a.printf("%s\n", patch.String())
	}
	if len(result.Patches) > 0 {
		a.printf("\n")
	}
	a.printIdentity(trial)
	a.printMetrics(trial.Summary.Metrics, false)
	id := trial.Trial.Header.Trial
	if trial.Trial.Receipt == nil {
		a.printf("\nThe trial is still open. To resume, repeat the command with --trial %s\n", id)
		return
	}
	a.printProblems(result)
	switch {
	case slices.ContainsFunc(result.Errors, isUnanswered):
		a.printf("\nTo ask again for only what failed, run a new trial with --continue-from %s and the model's flags.\n", id)
	case len(result.Errors) > 0:
		a.printf("\nThe audit's status is %s. Mend the causes above, or leave files out with --exclude.\n", result.Status)
	}
	if !written {
		a.printf("\n`custody replay %s --out DIR` writes report.md, result.json and result.sarif.\n", id)
	}
}

// printFindingsOf prints nothing unless the trial is an audit.
func (a *app) printFindingsOf(trial *replay.Result) {
	if result, isAudit := trial.Value.(*audit.Result); isAudit && !a.json {
		a.printFindings(result)
	}
}

// printFindings leads with what matters most, one line for each cause, and only counts tests and fixtures.
func (a *app) printFindings(result *audit.Result) {
	groups := findings.Rank(result.Open())
	if len(groups) == 0 {
		return
	}
	rows, unlisted := [][]string{{"SEVERITY", "STATUS", "RULE", "PLACE", ""}}, 0
	for _, group := range groups {
		f := group.Findings[0]
		switch {
		case group.Tier == findings.Fixture:
		case len(rows) > mostFindings:
			unlisted += len(group.Findings)
		default:
			rows = append(rows, []string{f.Severity, findings.Standing(f), f.Rule, f.File + ":" + strconv.Itoa(f.Line), group.Remark()})
		}
	}
	if len(rows) > 1 {
		a.table(rows)
	}
	if unlisted > 0 {
		a.printf("and %d more, which report.md lists\n", unlisted)
	}
	a.printf("%s\n\n", findings.Tally(groups))
}

// printProblems gives each cause once, since one dead server fails every call alike.
func (a *app) printProblems(result *audit.Result) {
	var causes []string
	count := map[string]int{}
	for _, problem := range result.Errors {
		if problem.Finding != "" {
			problem.File, problem.Finding = "", ""
		}
		cause := problem.String()
		count[cause]++
		if count[cause] == 1 {
			causes = append(causes, cause)
		}
	}
	if len(causes) > 0 {
		a.printf("\nNot complete:\n")
	}
	for i, cause := range causes {
		if count[cause] > 1 {
			causes[i] += " (" + strconv.Itoa(count[cause]) + " times)"
		}
	}
	a.printFirst(10, causes, "report.md")
}

func (a *app) printComparison(result *audit.Result) {
	c := result.Baseline
	a.printf("\nCompared with %s: %d new, %d existing, %d resolved, %d not reported\n", c.Trial, c.New, c.Existing, len(c.Resolved), len(c.NotReported))
	var rows [][]string
	for _, f := range findings.Ranked(result.New())[:min(c.New, mostFindings)] {
		rows = append(rows, []string{"  new", f.ID, f.Rule, f.File + ":" + strconv.Itoa(f.Line)})
	}
	a.table(rows)
}

// isUnanswered is true of a model call that failed, where asking again could help.
func isUnanswered(p judge.Problem) bool {
	return p.Source == judge.ByModel || p.Source == judge.ByReviewer
}
