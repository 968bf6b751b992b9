package audit

import (
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/oracle/chat"
)

// report returns report.md.
func report(result *Result) []byte {
	var page markdown
	for _, section := range []func(*Result){page.summary, page.problems, page.comparison, page.acceptedRisks, page.findings, page.patches, page.coverage, page.scanners, page.usage} {
		section(result)
	}
	return []byte(page.String())
}

func (m *markdown) summary(result *Result) {
	m.printf("# Security audit: %s\n\n", result.Status)
	if commit := result.Repository.Commit; commit != "" {
		m.printf("Commit %s, %d files.", commit, result.Coverage.Files)
	} else {
		m.printf("A folder as it was on disk, %d files.", result.Coverage.Files)
	}
	if model := result.Config.Model; model == nil {
		m.printf(" No model was asked.\n")
	} else {
		m.printf(" Model: %s. Samples for each finding: %d.", model.String(), result.Config.Samples)
		if reviewer := result.Config.Reviewer; reviewer != nil {
			m.printf(" Reviewer: %s.", reviewer.String())
		}
		m.printf("\n\nCode has checked that every quote below exists. That a quoted line really guards a sink is the model's opinion.\n")
	}
	for _, warning := range result.Warnings() {
		m.printf("\n**Warning:** %s.\n", warning)
	}
	if len(result.Findings) == 0 {
		m.printf("\nNo findings in what was covered.\n")
		return
	}
	m.printf("\n| Status | Findings |\n|---|---:|\n")
	for _, status := range Statuses {
		if count := result.Count(status); count > 0 {
			m.printf("| %s | %d |\n", status, count)
		}
	}
}

// String names a model for a reader, and never passes canned answers off as one.
func (m *Model) String() string {
	if m.Protocol == chat.Canned {
		return "none, the answers are canned (" + m.Weights + ")"
	}
	return m.Model + " (weights: " + m.Weights + ")"
}

func (m *markdown) problems(result *Result) {
	row := m.rows("\n## Errors\n\nFindings may be missing or undecided.\n\n")
	for _, problem := range result.Errors {
		row("- %s\n", problem.String())
	}
}

// String describes a problem in one line.
func (p Problem) String() string {
	parts := []string{p.Source + " (" + p.Stage + ")", p.File, p.Message}
	if p.Finding != "" {
		parts[1] += ", finding " + p.Finding
	}
	return oneLine(strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), ": "))
}

func (m *markdown) findings(result *Result) {
	ordered := bySeverity(result.Findings)
	for _, status := range Statuses {
		if result.Count(status) > 0 {
			m.printf("\n## Findings: %s\n", status)
		}
		for _, f := range ordered {
			if f.Status == status {
				m.finding(f)
			}
		}
	}
}

func (m *markdown) finding(f *Finding) {
	m.printf("\n### %s at %s:%d\n\nFinding %s, severity %s, CWE-%d: %s\n\nDecided by %s: %s.\n",
		f.Rule, f.File, f.Line, f.ID, f.Severity, f.CWE, f.Message, f.DecidedBy, f.Reason)
	for _, evidence := range f.Evidence {
		if evidence.Kind == flaggedEvidence {
			m.code(evidence.Quote)
		}
	}
	row := m.rows("\n| Evidence | Place | Quote | Note |\n|---|---|---|---|\n")
	for _, evidence := range f.Evidence {
		if evidence.Kind != flaggedEvidence {
			row("| %s | %s:%d | %s | %s |\n", evidence.Kind, evidence.File, evidence.Line, evidence.Quote, evidence.Note)
		}
	}
	row = m.rows("\n| Sample | Vote | Why | The model's reasoning (unchecked) |\n|---|---|---|---|\n")
	for i, sample := range f.Samples {
		row("| %d | %s | %s | %s |\n", i+1, sample.Status, sample.Reason, sample.Reasoning)
	}
	if f.Review != nil {
		m.printf("| review | %s | %s | %s |\n", f.Review.Status, f.Review.Reason, f.Review.Reasoning)
	}
	row = m.rows("\n| Call in " + ToolsFile + " | Tool | Target | Bytes found |\n|---|---|---|---:|\n")
	for _, use := range f.ToolUses() {
		row("| %s | %s | %s | %d |\n", use.Unit, use.Action, use.Target, len(use.Raw))
	}
}

func (m *markdown) coverage(result *Result) {
	coverage := result.Coverage
	m.printf("\n## Coverage\n\n| Proposer | Version | Files |\n|---|---|---:|\n")
	for _, proposer := range coverage.Proposers {
		m.printf("| %s | %s | %d |\n", proposer.Name, proposer.Version, proposer.Files)
	}
	omissions := slices.Concat(coverage.Unreadable, coverage.Unanalysed, coverage.Skipped,
		because("excluded by the operator", coverage.Excluded),
		because("instructions for agents, quarantined", coverage.Quarantined),
		because("uncommitted change", coverage.Uncommitted))
	m.files("Not audited", "Why", omissions)
}

// files is a table of files, with a reason for each.
func (m *markdown) files(first, second string, files []candidate.Skip) {
	row := m.rows("\n| " + first + " | " + second + " |\n|---|---|\n")
	for _, file := range files {
		row("| %s | %s |\n", file.File, file.Reason)
	}
}

func because(reason string, files []string) (skips []candidate.Skip) {
	for _, file := range files {
		skips = append(skips, candidate.Skip{File: file, Reason: reason})
	}
	return skips
}

func (m *markdown) usage(result *Result) {
	if result.Config.Model == nil {
		return
	}
	u := result.Usage
	m.printf("\n## Model usage\n\nCalls: %d made, %d reused, %d declined; %d were retries after a truncation.\n", u.ModelCalls, u.ReusedCalls, u.DeclinedCalls, u.TruncationRetries)
	m.printf("Tokens: %d in, %d out; %d calls reported none.\n", u.InputTokens, u.OutputTokens, u.UnmeteredCalls)
	if result.Config.ToolSteps > 0 {
		m.printf("Tools: %d steps found %d bytes and showed %d, which saved about %d input tokens.\n", u.ToolSteps, u.ToolRawBytes, u.ToolShownBytes, u.TokensSaved)
	}
}
