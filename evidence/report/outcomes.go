package report

import (
	"cmp"
	"strings"

	"github.com/custody/custody/evidence/compare"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/check"
)

// outcome is a status, a severity or another verdict, as the page presents it.
type outcome struct {
	Name    string `json:"name"`
	Tone    string `json:"tone"`
	Meaning string `json:"meaning"`
}

// The outcomes of a sample, of a finding, and of a variant whose own output is judged.
const (
	scoredZero  = "scored_0"
	scoredOne   = "scored_1"
	scoredOther = "scored"
	unscored    = "unscored"

	fault     = "fault"
	hardening = "hardening_note"
	toReview  = "to_review"
	fixture   = "in_fixtures"
	dismissed = "dismissed"

	flawShown   = "flaw_shown"
	flawHidden  = "flaw_not_shown"
	fixedWrong  = "wrong_though_fixed"
	alwaysRight = "always_right"
)

// outcomes is in the order of the table: what asks for attention comes first.
var outcomes = []outcome{
	{compare.FalseAlarm, "odd", "the tool reported the fixed variant"},
	{fixedWrong, "odd", "the fixed variant is wrong on some input"},
	{compare.Missed, "bad", "the tool did not report the flaw"},
	{flawHidden, "bad", "the flawed variant is right on every input"},
	{compare.Undecided, "warn", "it did not build, met a limit, or crashed with no report"},
	{compare.Detected, "good", "the tool reported the flaw"},
	{flawShown, "info", "the flawed variant is wrong on some input"},
	{compare.NoAlarm, "plain", "the tool did not report the fixed variant"},
	{alwaysRight, "plain", "the fixed variant is right on every input"},

	{check.AssertionFailed, "bad", "it ended normally, with the wrong output"},
	{compare.Wrong, "bad", "it ended by itself, with the wrong output or exit code"},
	{check.TestError, "odd", "an exit code, a signal or a limit"},
	{compare.OtherFailed, "odd", "it crashed, met another limit, or never ran"},
	{check.Timeout, "warn", "it was stopped at the time limit"},
	{compare.TimedOut, "warn", "it was stopped at the time limit"},
	{check.BuildFailed, "info", "it never started"},
	{check.Interrupted, "plain", "it has no record"},
	{check.Passed, "good", "it did what was expected"},
	{compare.Solved, "good", "every repetition did what was expected"},

	{unscored, "warn", ""}, {scoredZero, "bad", ""}, {scoredOther, "info", ""}, {scoredOne, "good", ""},

	{"critical", "bad", ""}, {"high", "warn", ""}, {"medium", "info", ""}, {"low", "plain", ""},
	{fault, "bad", "it stands, and is a way in"},
	{hardening, "info", "a defence is missing, which is no proven exploit"},
	{toReview, "warn", "nothing has confirmed or dismissed it"},
	{fixture, "odd", "it is in a test, its data or documentation"},
	{dismissed, "plain", "it was refuted, does not apply, or is an accepted risk"},
	{string(audit.Confirmed), "bad", "its evidence stands"},
	{string(audit.NeedsReview), "warn", "a person must decide"},
	{string(audit.InvalidEvidence), "odd", "the model's quotes failed, so its answer was rejected"},
	{string(audit.InvestigationFailed), "odd", "no usable answer came"},
	{string(audit.FixedVerified), "info", "a fix was checked"},
	{string(audit.AcceptedRisk), "plain", "the operator accepted it"},
	{string(audit.Refuted), "good", "a guard was shown"},
	{string(audit.NotApplicable), "plain", "it does not apply here"},

	{"complete", "good", ""}, {"ok", "good", ""}, {"incomplete", "warn", ""}, {"open", "warn", ""}, {"partial", "warn", ""},
}

var ranks = func() map[string]int {
	ranks := map[string]int{}
	for rank, o := range outcomes {
		ranks[o.Name] = rank
	}
	return ranks
}()

// rankOf puts an unknown name last.
func rankOf(name string) int {
	if rank, known := ranks[name]; known {
		return rank
	}
	return len(outcomes)
}

func toneOf(name string) string {
	if rank, known := ranks[name]; known {
		return outcomes[rank].Tone
	}
	return "plain"
}

func byRank(a, b string) int { return cmp.Or(rankOf(a)-rankOf(b), strings.Compare(a, b)) }

var withNoTool = map[string]string{compare.Detected: flawShown, compare.Missed: flawHidden, compare.FalseAlarm: fixedWrong, compare.NoAlarm: alwaysRight}

// rename avoids speaking of detections and alarms where no tool gave any.
func (s subject) rename(outcome string) string {
	if s == programsWithFlaws {
		return cmp.Or(withNoTool[outcome], outcome)
	}
	return outcome
}

func judgesReports(judge string) bool { return strings.HasPrefix(judge, "sanitizer-report/") }
