package audit

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/custody/custody/ledger/store"
	judge "github.com/custody/custody/oracle/audit"
)

func TestNoReplyHidesAFinding(t *testing.T) {
	truncated := completes(`{"reasoning":`+strings.Repeat(" \n", 99), "length", 0)
	sound := refutes("security.py", guard)
	for name, test := range map[string]struct {
		replies []reply // one for each request expected
		samples int
		want    judge.Status
		stage   string // of the error, if there is one
	}{
		"upheld":             {[]reply{says(upholds)}, 1, judge.Confirmed, ""},
		"refuted":            {[]reply{says(sound)}, 1, judge.Refuted, ""},
		"code fence":         {[]reply{says("```json\n" + sound + "\n```")}, 1, judge.Refuted, ""},
		"reasoning block":    {[]reply{says("<think>" + sound + "</think>\n" + upholds)}, 1, judge.Confirmed, ""},
		"truncated once":     {[]reply{truncated, says(sound)}, 1, judge.Refuted, ""},
		"truncated twice":    {[]reply{truncated, truncated}, 1, judge.InvestigationFailed, "truncated"},
		"free text":          {[]reply{says("It is safe: " + sound)}, 1, judge.InvestigationFailed, "not_json"},
		"missing members":    {[]reply{says(`{"is_refuted":true}`)}, 1, judge.InvestigationFailed, "wrong_shape"},
		"a string for true":  {[]reply{says(strings.Replace(sound, "true", `"true"`, 1))}, 1, judge.InvestigationFailed, "wrong_shape"},
		"an unoffered tool":  {[]reply{says(`{"action":"read","target":"app.py"}`)}, 1, judge.InvestigationFailed, "wrong_shape"},
		"not UTF-8":          {[]reply{fails(200, "", "\xff\xfe")}, 1, judge.InvestigationFailed, "bad_envelope"},
		"server error":       {slices.Repeat([]reply{fails(500, "0", "oops")}, 3), 1, judge.InvestigationFailed, "server_error"},
		"short wait":         {[]reply{fails(429, "0", ""), says(sound)}, 1, judge.Refuted, ""},
		"a wait of days":     {[]reply{fails(429, "259200", "")}, 3, judge.InvestigationFailed, "long_wait"},
		"endless values":     {[]reply{says(strings.Repeat(",", 100_001))}, 1, judge.InvestigationFailed, "bad_envelope"},
		"cut prompt":         {[]reply{completes(sound, "stop", 9)}, 1, judge.NeedsReview, ""},
		"invented quote":     {[]reply{says(refutes("security.py", "shlex.quote(name)"))}, 1, judge.InvalidEvidence, ""},
		"escaping path":      {[]reply{says(refutes("../security.py", guard))}, 1, judge.InvalidEvidence, ""},
		"a comment as guard": {[]reply{says(refutes("app.py", "# the name is validated upstream"))}, 1, judge.NeedsReview, ""},
		"no guard":           {[]reply{says(strings.Replace(upholds, "false", "true", 1))}, 1, judge.NeedsReview, ""},
		"split vote":         {[]reply{says(sound), says(upholds)}, 2, judge.NeedsReview, ""},
		"outvoted":           {[]reply{says(sound), says(upholds), says(upholds)}, 3, judge.Confirmed, ""},
		"majority, one lost": {[]reply{says(sound), says("no"), says(sound)}, 3, judge.Refuted, "not_json"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, service, test.replies...)
			l.options.Samples = test.samples
			trial, result := l.audit()
			f := injection(t, result)
			equal(t, test.want, f.Status)
			equal(t, test.samples, len(f.SampleStatuses))
			equal(t, len(test.replies), len(l.received()))
			equal(t, int64(len(test.replies)), result.Usage.ModelCalls)
			equal(t, test.stage == "", result.Status == judge.Complete)
			if test.stage != "" {
				equal(t, test.stage, result.Errors[0].Stage)
			}
			holds(t, files(trial)[judge.ReportFile], true, f.ID)
			holds(t, files(trial)[judge.SARIFFile], test.want != judge.Refuted, f.Fingerprint)
		})
	}
}

func TestNoRecordIsStoredThatTheJudgeWouldRefuse(t *testing.T) {
	err := new(store.PacketWriter).Add(strings.Repeat("x", 1<<20), 1<<20)
	equal(t, "a record cannot be kept: it is longer than the limit of 1 MiB", fmt.Sprint(err))
}

func TestAFailedReplyLeavesADiagnostic(t *testing.T) {
	_, result := newLab(t, service, says("I cannot say.")).audit()
	equal(t, &judge.Diagnostic{Text: "I cannot say.", OutputTokens: new(int64(20))}, result.Errors[0].Diagnostic)
}

func TestAModelIsDiscoveredOnlyWhenThereIsOne(t *testing.T) {
	for listing, want := range map[string]string{``: "lists no model", `{"id":"a"},{"id":"b"}`: "lists 2 models", `{"id":"org/only"}`: ""} {
		l := newLab(t, service, fails(200, "", `{"data":[`+listing+`]}`), says(upholds))
		l.calls.Models.Model, l.options.Samples = "", 0
		trial, err := Run(t.Context(), l.repo, l.options, l.calls, l.run)
		if want != "" {
			holds(t, fmt.Append(nil, err), true, want)
			continue
		}
		_, result := l.verified(trial, err)
		equal(t, &judge.Model{Name: "org/only", Protocol: "openai", Model: "org/only", Weights: "unpinned"}, result.Config.Model)
		equal(t, 3, len(injection(t, result).SampleStatuses))
	}
}

func TestAReviewerCastsDoubtAndNeverDismisses(t *testing.T) {
	sound := refutes("security.py", guard)
	for _, test := range []struct {
		first, second string
		want          judge.Status
	}{
		{sound, sound, judge.Refuted},
		{upholds, upholds, judge.Confirmed},
		{sound, upholds, judge.NeedsReview},
		{upholds, sound, judge.NeedsReview},
		{sound, "no answer", judge.NeedsReview},
		{upholds, "no answer", judge.Confirmed},
	} {
		l := newLab(t, service, says(test.first), says(test.second))
		l.options.Reviewer, l.calls.Models.Config = "second", filepath.Join(t.TempDir(), "config.toml")
		check(t, os.WriteFile(l.calls.Models.Config, fmt.Appendf(nil, "[[model]]\nname = 'second'\nurl = %q\nmin_memory_mib = 0\n", l.server.URL), 0o600))
		_, result := l.audit()
		f := injection(t, result)
		equal(t, []any{test.want, test.want != judge.Refuted}, []any{f.Status, f.Reportable})
		holds(t, []byte(l.received()[1]), true, `"model":"second"`)
	}
}

func TestADeadServerGivesPartialAndContinuingRepeatsNoAnsweredCall(t *testing.T) {
	l := newLab(t, service)
	l.options.Samples, l.calls.NoReuse = 5, true
	dies := func(w http.ResponseWriter, request string) {
		l.server.Listener.Close()
		says(upholds)(w, request)
	}
	l.serve(completes("{", "length", 0), says(upholds), says("free text"), dies)
	old, result := l.audit()
	equal(t, judge.Partial, result.Status)
	equal(t, []judge.Status{judge.Confirmed, judge.InvestigationFailed, judge.Confirmed, judge.InvestigationFailed, judge.InvestigationFailed}, injection(t, result).SampleStatuses)
	equal(t, []string{"not_json", "unreachable", "declined"}, []string{result.Errors[0].Stage, result.Errors[1].Stage, result.Errors[2].Stage})

	check(t, os.RemoveAll(l.repo))
	l.serve(says(upholds))
	l.run.ContinueFrom = old
	_, result = l.verified(Rerun(t.Context(), old, l.calls, l.run))
	equal(t, []any{judge.Complete, 3, int64(3)}, []any{result.Status, len(l.received()), result.Usage.ReusedCalls})
}

func TestBudgetsDeclineWhatIsLeft(t *testing.T) {
	for flag, limit := range map[string]func(*Calls){
		"--max-calls":  func(c *Calls) { c.MaxCalls = 1 },
		"--max-tokens": func(c *Calls) { c.MaxTokens = 50 },
	} {
		l := newLab(t, service, says(refutes("security.py", guard)))
		l.options.Samples = 3
		limit(&l.calls)
		_, result := l.audit()
		equal(t, []any{judge.Partial, judge.NeedsReview, 1}, []any{result.Status, injection(t, result).Status, len(l.received())})
		holds(t, []byte(result.Errors[0].Message), true, flag)
	}
}

func TestTheTimeBudgetEndsACallUnderWay(t *testing.T) {
	released := make(chan struct{})
	l := newLab(t, service, func(http.ResponseWriter, string) { <-released })
	defer close(released)
	l.options.Samples, l.calls.MaxTime = 2, 50*time.Millisecond
	_, result := l.audit()
	equal(t, "declined", result.Errors[1].Stage)
	holds(t, []byte(result.Errors[0].Message), true, "--max-time")
}

func TestOnlyUsableAnswersToUnchangedRequestsAreReused(t *testing.T) {
	l := newLab(t, service, says(upholds), completes(upholds, "stop", 9), says(upholds))
	l.options.Samples = 2
	calls := func() int {
		before := len(l.received())
		l.audit()
		return len(l.received()) - before
	}
	equal(t, 2, calls())
	equal(t, 1, calls()) // the answer to the cut prompt
	l.write(map[string]string{"unrelated.py": "x = 1\n"})
	equal(t, 0, calls())
	l.write(map[string]string{"security.py": "x = 1\n"})
	equal(t, 2, calls())
	l.calls.Models.Weights = "sha256:" + strings.Repeat("a", 64)
	equal(t, 2, calls())
	l.calls.NoReuse = true
	equal(t, 2, calls())
}

func TestADamagedTrialOffersNoAnswers(t *testing.T) {
	l := newLab(t, service, says(upholds))
	first, _ := l.audit()
	check(t, os.WriteFile(filepath.Join(first.Dir, "extra"), nil, 0o600))
	l.audit()
	equal(t, 2, len(l.received()))
}

func TestAStoredPlanRunsAgainWithRecordedOrLiveCalls(t *testing.T) {
	l := newLab(t, service, says(upholds), says(refutes("security.py", guard)))
	first, _ := l.audit()
	check(t, os.RemoveAll(l.repo))

	again, result := l.verified(Rerun(t.Context(), first, Calls{Recorded: true}, l.run))
	equal(t, first.Summary.Verdicts, again.Summary.Verdicts)
	equal(t, judge.Usage{ReusedCalls: 1}, result.Usage)

	_, err := Rerun(t.Context(), first, Calls{}, l.run)
	holds(t, fmt.Append(nil, err), true, "not declared")

	l.calls.NoReuse = true
	_, result = l.verified(Rerun(t.Context(), first, l.calls, l.run))
	equal(t, judge.Refuted, injection(t, result).Status)
}

func TestAModelWithToolsSeesSummaries(t *testing.T) {
	asks := func(action, target string) reply {
		return says(fmt.Sprintf(`{"action":%q,"target":%q,"line":1}`, action, target))
	}
	l := newLab(t, service, asks("read", "../app.py"), asks("search", "isalnum"), asks("read", "far/away.py"), says(refutes("far/away.py", guard)))
	l.write(map[string]string{"far/away.py": service["security.py"] + strings.Repeat("filler = 1\n", 500) + "the_end = 1\n", "notes.txt": "isalnum"})
	l.options.ToolSteps = 3
	trial, result := l.audit()
	equal(t, judge.Refuted, injection(t, result).Status)

	requests := l.received()
	holds(t, []byte(requests[0]), false, guard)
	holds(t, []byte(requests[3]), true, "There is no Python file", "far/away.py:2: "+guard, "The first 40 lines follow", "Answer now")
	holds(t, []byte(requests[3]), false, "the_end", "notes.txt", `"enum"`)
	holds(t, trial.Outputs[judge.ToolsFile], true, "the_end")
	holds(t, files(trial)[judge.ReportFile], true, "step2/try1 | search | isalnum |")
	if u := result.Usage; u.ToolSteps != 3 || u.ToolRawBytes < 5*u.ToolShownBytes || u.TokensSaved < 1000 {
		t.Errorf("usage: %+v", u)
	}

	l.serve(asks("search", "name"))
	l.calls.NoReuse = true
	_, result = l.audit()
	equal(t, []any{judge.InvestigationFailed, 4}, []any{injection(t, result).Status, len(l.received())})
}

func TestAPromptIsBounded(t *testing.T) {
	l := newLab(t, service, says(upholds))
	l.write(map[string]string{"app.py": strings.Repeat("x = 1\n", 5000) + service["app.py"], "tests/test_app.py": "import app\n", "user.py": "import app\n"})
	for i := range 11 {
		l.write(map[string]string{fmt.Sprintf("auth%d.py", i): "y = 2\n"})
	}
	l.options.ContextBytes = 2000
	_, result := l.audit()
	equal(t, 3, injection(t, result).RelatedOmitted)
	request := l.received()[0]
	holds(t, []byte(request), true, "def index", " of 5010:", "File auth10.py")
	holds(t, []byte(request), false, "user.py", "test_app.py")
	if len(request) > 4000 {
		t.Errorf("a request of %d bytes", len(request))
	}
}

func TestARefusedKeyIsTriedOnce(t *testing.T) {
	t.Setenv("OPENAI_API_KEY", "an-expired-key")
	l := newLab(t, service, fails(401, "", `{"error":{"message":"expired"}}`))
	l.options.Samples = 3
	_, result := l.audit()
	equal(t, 1, len(l.received()))
	equal(t, "status 401: expired; check the key in OPENAI_API_KEY", result.Errors[0].Message)
}

func TestAReasoningModelGetsOnlyWhatItTakes(t *testing.T) {
	l := newLab(t, service, says(upholds))
	l.calls.Models.Protocol = "openai-reasoning"
	_, result := l.audit()
	equal(t, judge.Complete, result.Status)
	holds(t, joined(l.received()), true, `"max_completion_tokens":16384`)
	holds(t, joined(l.received()), false, `"max_tokens"`, `"temperature"`)
}

// A gateway on this machine stands for a hosted model, which refuses a temperature, thinks within its limit and answers in parts.
func TestAModelBehindALocalGatewayIsUnderstood(t *testing.T) {
	var limited atomic.Bool
	l := newLab(t, service, func(w http.ResponseWriter, request string) {
		switch {
		case !limited.Swap(true):
			fails(http.StatusOK, "0", `{"error": {"code": 429}}`)(w, request)
		case strings.Contains(request, `"temperature"`):
			fails(http.StatusBadRequest, "", `{"error": {"message": "temperature is deprecated for this model"}}`)(w, request)
		case strings.Contains(request, `"max_tokens":2048`):
			completes("", "length", 0)(w, request)
		default:
			fmt.Fprintf(w, `{"choices":[{"message":{"content":[{"type":"thinking","thinking":"hm"},{"type":"text","text":%q}]}}]}`, refutes("security.py", guard))
		}
	})
	for range 2 { // the second audit adopts every step of the way
		_, result := l.audit()
		equal(t, judge.Refuted, injection(t, result).Status)
		equal(t, 4, len(l.received()))
	}
	holds(t, []byte(l.received()[3]), true, `"max_tokens":16384`, `"explanation"`)
	holds(t, joined(l.received()), false, "reasoning")
}
