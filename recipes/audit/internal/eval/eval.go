// Package eval scores an audit's result against ground truth. No audit imports
// it, so the truth cannot shape a finding.
package eval

import (
	"fmt"
	"maps"
	"math/big"
	"path"
	"slices"
	"strings"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
)

// Evaluation compares a result with the truth. A label counts as flagged when a
// reportable finding has its place and its exact CWE.
type Evaluation struct {
	// Matches is set when the audit was complete and flagged the faults and nothing else.
	Matches     bool   `json:"matches"`
	AuditStatus string `json:"audit_status"`
	// Score is the mean of the categories' scores or, for RealVuln's labels, F2.
	Score      record.Number `json:"score"`
	Categories []Category    `json:"categories"`
	// Retrieval is set for RealVuln's labels.
	Retrieval *Retrieval `json:"retrieval,omitzero"`
	// ByCode and ByModel count the labels whose findings were all dismissed.
	ByCode  Dismissals `json:"dismissed_by_code"`
	ByModel Dismissals `json:"dismissed_by_model"`

	Missed      []Label `json:"missed"`
	FalseAlarms []Label `json:"false_alarms"`
	// Unlabelled holds the reportable findings that an expected file does not mention.
	Unlabelled []Label `json:"unlabelled"`
	// Absent holds the labels whose file the audit never saw. Only a trial can tell.
	Absent []Label `json:"absent,omitempty"`
}

// Category counts the labels of one kind of fault.
type Category struct {
	Name           string `json:"name"`
	TruePositives  int64  `json:"true_positives"`
	FalseNegatives int64  `json:"false_negatives"`
	FalsePositives int64  `json:"false_positives"`
	TrueNegatives  int64  `json:"true_negatives"`
	// Score is the true-positive rate less the false-positive rate, in percent.
	Score record.Number `json:"score"`
}

// Dismissals sets what dismissing gained beside what it cost.
type Dismissals struct {
	FalseRemoved         int `json:"false_removed"`
	TrueWronglyDismissed int `json:"true_wrongly_dismissed"`
}

// Evaluate scores a result.
func (t *Truth) Evaluate(result *judge.Result) *Evaluation {
	if t.spans != nil {
		return t.evaluateSpans(result)
	}
	e := &Evaluation{AuditStatus: result.Status}
	byFile := map[string][]*judge.Finding{}
	for _, f := range result.Findings {
		name := t.nameOf(f.File)
		byFile[name] = append(byFile[name], f)
	}
	labelled := map[*judge.Finding]bool{}
	categories := map[string]Category{}
	for _, label := range t.Labels {
		var findings []*judge.Finding
		for _, f := range byFile[label.File] {
			if f.CWE == label.CWE && (label.Line == 0 || f.Line <= label.Line && label.Line <= f.EndLine) {
				findings, labelled[f] = append(findings, f), true
			}
		}
		categories[label.Category] = e.count(categories[label.Category], label, findings)
	}
	for _, f := range result.Findings {
		if f.Reportable && !labelled[f] && !t.byName {
			e.Unlabelled = append(e.Unlabelled, Label{File: f.File, Line: f.Line, CWE: f.CWE, Category: f.Rule})
		}
	}
	e.score(categories)
	e.Matches = len(e.Mismatches()) == 0
	return e
}

// nameOf spells a path as the labels do.
func (t *Truth) nameOf(file string) string {
	if t.byName {
		return strings.TrimSuffix(path.Base(file), path.Ext(file))
	}
	return file
}

// Absent returns the labels that name none of the files. A mistyped safe label would otherwise pass for one that was cleared.
func (t *Truth) Absent(files []judge.Entry) []Label {
	held := map[string]bool{}
	for _, file := range files {
		held[t.nameOf(file.Path)] = true
	}
	return slices.DeleteFunc(slices.Clone(t.Labels), func(label Label) bool { return held[label.File] })
}

// Mismatches describes each way in which the result departs from the truth.
func (e *Evaluation) Mismatches() (lines []string) {
	if e.AuditStatus != judge.Complete {
		lines = append(lines, "the audit is "+e.AuditStatus)
	}
	describe := func(kind string, labels []Label) {
		for _, label := range labels {
			place := strings.TrimSuffix(fmt.Sprintf("%s:%d", label.File, label.Line), ":0")
			lines = append(lines, fmt.Sprintf("%s: CWE-%d at %s", kind, label.CWE, place))
		}
	}
	describe("missed", e.Missed)
	describe("false alarm", e.FalseAlarms)
	describe("not labelled", e.Unlabelled)
	return lines
}

func (e *Evaluation) count(category Category, label Label, findings []*judge.Finding) Category {
	flagged := slices.ContainsFunc(findings, func(f *judge.Finding) bool { return f.Reportable })
	switch {
	case flagged && label.Real:
		category.TruePositives++
	case flagged:
		category.FalsePositives++
		e.FalseAlarms = append(e.FalseAlarms, label)
	case label.Real:
		category.FalseNegatives++
		e.Missed = append(e.Missed, label)
	default:
		category.TrueNegatives++
	}
	e.countDismissal(label, findings)
	return category
}

// countDismissal notes who dismissed a label's findings, if none is left to report.
func (e *Evaluation) countDismissal(label Label, findings []*judge.Finding) {
	has := func(status judge.Status) bool {
		return slices.ContainsFunc(findings, func(f *judge.Finding) bool { return f.Status == status })
	}
	switch {
	case slices.ContainsFunc(findings, func(f *judge.Finding) bool { return f.Reportable }):
	case has(judge.Refuted):
		e.ByModel.count(label)
	case has(judge.NotApplicable):
		e.ByCode.count(label)
	}
}

func (d *Dismissals) count(label Label) {
	if label.Real {
		d.TrueWronglyDismissed++
	} else {
		d.FalseRemoved++
	}
}

func (e *Evaluation) score(categories map[string]Category) {
	percent := func(part, rest int64) *big.Rat { return big.NewRat(100*part, max(1, part+rest)) }
	sum := new(big.Rat)
	for _, name := range slices.Sorted(maps.Keys(categories)) {
		c := categories[name]
		score := new(big.Rat).Sub(percent(c.TruePositives, c.FalseNegatives), percent(c.FalsePositives, c.TrueNegatives))
		c.Name, c.Score = name, record.Decimal(score, 1)
		e.Categories = append(e.Categories, c)
		sum.Add(sum, score)
	}
	e.Score = record.Decimal(sum.Quo(sum, big.NewRat(int64(len(categories)), 1)), 1)
}
