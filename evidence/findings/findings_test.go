package findings

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/github"
)

func holds(t *testing.T, data []byte, want bool, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if bytes.Contains(data, []byte(text)) != want {
			t.Errorf("holds %q: got %t in\n%.3000s", text, !want, data)
		}
	}
}

func rendered(t *testing.T, result *audit.Result) (page, log []byte) {
	t.Helper()
	page, err := report(result)
	if err != nil {
		t.Fatal(err)
	}
	if log, err = SARIF(result, audit.Version2); err != nil {
		t.Fatal(err)
	}
	return page, log
}

func found(rule, file, severity string, change func(*audit.Finding)) *audit.Finding {
	f := &audit.Finding{Rule: rule, File: file, Line: 1, Severity: severity, Basis: candidate.Match, Status: audit.Confirmed, DecidedBy: audit.ByCode, Reportable: true}
	if change != nil {
		change(f)
	}
	return f
}

func TestWhatMattersComesFirstAndOneCauseTakesOneLine(t *testing.T) {
	hardening := func(f *audit.Finding) { f.Hardening = true }
	throughHelper := func(f *audit.Finding) {
		f.Basis, f.Evidence = candidate.Trace, []audit.Evidence{{Kind: "trace", File: f.File, Line: 1}, {Kind: "trace", File: "db.py", Line: 7}}
	}
	result := &audit.Result{Findings: []*audit.Finding{
		found("key", "tests/a.py", "critical", func(f *audit.Finding) { f.Fixture = true }),
		found("cookie", "a.py", "high", hardening), found("cookie", "b.py", "high", hardening),
		found("maybe", "a.py", "critical", func(f *audit.Finding) { f.Status, f.Reportable = audit.NeedsReview, false }),
		found("hash", "a.py", "high", nil), found("sql", "a.py", "high", throughHelper), found("sql", "b.py", "high", throughHelper),
		found("shell", "z.py", "critical", func(f *audit.Finding) { f.Status, f.DecidedBy = audit.InvalidEvidence, audit.ByModel }),
		found("gone", "a.py", "critical", func(f *audit.Finding) { f.Status, f.Reportable = audit.Refuted, false }),
	}}
	var got []string
	for _, group := range Rank(result.Findings) {
		got = append(got, strings.TrimSpace(fmt.Sprint(group.Findings[0].Rule, " ", Standing(group.Findings[0]), " ", group.Remark())))
	}
	want := []string{
		"shell confirmed the model's answer was rejected", "sql confirmed and 1 more", "hash confirmed", "cookie hardening and 1 more",
		"maybe needs_review", "key confirmed", "gone refuted",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	page, log := rendered(t, result)
	holds(t, page, true, "4 faults; 2 hardening notes; 1 to review; 1 in tests, fixtures and documentation; 1 dismissed.", "|---|\n| shell | critical | confirmed |", "**hardening**")
	holds(t, page, false, "| key |")
	if errors := bytes.Count(log, []byte(`"level": "error"`)); errors != 4 {
		t.Errorf("%d results are errors; only the faults should be", errors)
	}
}

func TestGitHubCanTellFoldersAndRepeatedLinesApart(t *testing.T) {
	same := func(f *audit.Finding) { f.Fingerprint = strings.Repeat("ab", 32) }
	result := &audit.Result{Findings: []*audit.Finding{found("r", "a b+.py", "low", same), found("r", "a b+.py", "low", same)}}
	_, log := rendered(t, result)
	holds(t, log, true, `"id": "custody/"`, `"primaryLocationLineHash": "abababababababab:1"`, `"primaryLocationLineHash": "abababababababab:2"`)
	result.Repository.Prefix = "services/shop"
	_, log = rendered(t, result)
	holds(t, log, true, `"id": "custody/services/shop/"`, `"services/shop/a%20b%2B.py"`)
}

func TestTheSARIFKeepsTheGravestOfTooMany(t *testing.T) {
	many := slices.Repeat([]*audit.Finding{found("minor", "a.py", "low", nil)}, maxResults)
	log, err := SARIF(&audit.Result{Findings: append(many, found("grave", "a.py", "high", nil))}, audit.Version2)
	if got := bytes.Count(log, []byte(`"ruleId"`)); err != nil || got != maxResults {
		t.Errorf("%d results, %v", got, err)
	}
	holds(t, log, true, `"ruleId": "grave"`, "of 25001 findings")
}

func TestForeignTextStaysTextInTheReport(t *testing.T) {
	const hostile = "<img>\u202e\x1b```\n# x"
	skips, names := []candidate.Skip{{File: hostile, Reason: hostile}}, []string{hostile}
	f := found(hostile, hostile, "low", func(f *audit.Finding) {
		f.Message, f.Reason, f.BaselineState = hostile, hostile, audit.NewFinding
		f.Evidence = []audit.Evidence{{Kind: "flagged", Quote: "\u202e\x1b\n```\n"}, {Kind: "trace", File: hostile, Quote: hostile, Note: hostile}}
		f.Samples, f.Review = []audit.Sample{{Reason: hostile, Reasoning: hostile}}, &audit.Sample{Reason: hostile, Reasoning: hostile}
	})
	past := []audit.PastFinding{{Rule: hostile, File: hostile, Severity: hostile}}
	page, _ := rendered(t, &audit.Result{
		Repository: audit.Repository{ID: hostile, Commit: hostile, Prefix: hostile}, Config: audit.Config{Model: &audit.Model{Model: hostile}, ToolSteps: 1},
		Findings: []*audit.Finding{f}, Errors: []audit.Problem{{Message: hostile}}, Patches: []audit.PatchResult{{Name: hostile, Reason: hostile, Changed: names}},
		Coverage: audit.Coverage{Unanalysed: skips, Proposers: []audit.Proposer{{Name: hostile, Version: hostile}}, Scanners: []audit.Scan{{Report: hostile, Excluded: names}}},
		Baseline: &audit.Comparison{New: 1, Commit: hostile, Resolved: past, NotReported: past, Warnings: names, Files: audit.ChangedFiles{Added: names}},
		Accepted: &audit.AcceptedRisks{Exceptions: []audit.JudgedException{{Exception: audit.Exception{File: hostile, Reason: hostile}}}},
	})
	holds(t, page, false, "<img>", "\u202e", "\x1b", "\n# x")
	holds(t, page, true, "\n``````\n", "## Patches", "## Accepted risk", "| not reported |", "## Model usage")
}

func TestACommentIsInertAndBounded(t *testing.T) {
	hostile := "`\n\n@team #1 <img src=x> ghp_0000000000aaaaaaaaaa1111111111 \u202e" + strings.Repeat("𝕏", 400)
	result := &audit.Result{Baseline: &audit.Comparison{Warnings: []string{hostile}}}
	for range 200 {
		result.Findings = append(result.Findings, &audit.Finding{Rule: hostile, File: hostile, Message: hostile, BaselineState: audit.NewFinding})
		result.Errors = append(result.Errors, audit.Problem{Message: hostile})
	}
	comment := Publishing{}.comment(&replay.Result{Trial: new(ledger.Trial)}, result)
	if len(comment) > github.MaxCommentBytes {
		t.Errorf("the comment has %d bytes", len(comment))
	}
	holds(t, []byte(comment), false, "ghp_", "\u202e")
	holds(t, []byte(comment), true, "@team", " more, which")
	for line := range strings.Lines(comment) {
		for i, part := range strings.Split(line, "`") {
			if i%2 == 0 {
				holds(t, []byte(part), false, "@", "#1", "<img")
			}
		}
	}
}
