package audit

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/transports/userfile"
)

// twice repeats the service's flagged line in a second function.
var twice = map[string]string{"app.py": service["app.py"] + "\n@app.get(\"/b\")\ndef again():\n    os.system(\"ls \" + request.args[\"name\"])\n"}

// compared audits, returns the counts against the audit before, and becomes the next one's baseline.
func (l *lab) compared() string {
	l.t.Helper()
	l.options.RepoID, l.calls.NoReuse = "service", true
	trial, result := l.audit()
	l.options.Baseline = trial
	if c := result.Baseline; c != nil {
		return fmt.Sprintf("%d new, %d existing, %d resolved, %d not reported", c.New, c.Existing, len(c.Resolved), len(c.NotReported))
	}
	return ""
}

func TestMatchingErrsTowardsNew(t *testing.T) {
	l := newLab(t, service)
	l.compared()
	l.write(map[string]string{"app.py": strings.ReplaceAll(service["app.py"], "\n", "\r\n")})
	equal(t, "0 new, 1 existing, 0 resolved, 0 not reported", l.compared())
	l.write(twice)
	equal(t, "2 new, 0 existing, 0 resolved, 0 not reported", l.compared())
	l.write(service)
	equal(t, "1 new, 0 existing, 0 resolved, 0 not reported", l.compared())
	l.serve(says(refutes("security.py", guard)), says(upholds))
	equal(t, "0 new, 0 existing, 1 resolved, 0 not reported", l.compared())
	equal(t, "1 new, 0 existing, 0 resolved, 0 not reported", l.compared())
	l.write(map[string]string{"app.py": strings.ReplaceAll(service["app.py"], "    ", "\t")})
	equal(t, "1 new, 0 existing, 0 resolved, 1 not reported", l.compared())
	l.options.Exclude = []string{"app.py"}
	equal(t, "0 new, 0 existing, 0 resolved, 1 not reported", l.compared())
}

func TestAFindingInAFileThatMovedIsNotNew(t *testing.T) {
	l := newLab(t, map[string]string{"app.py": service["app.py"], "copy/app.py": service["app.py"], "keys.ini": "token=ghp_" + plantedSecret})
	l.compared()
	move := func(from, to string) { check(t, os.Rename(filepath.Join(l.repo, from), filepath.Join(l.repo, to))) }
	move("app.py", "main.py")
	move("copy", "twin")
	move("keys.ini", "other.ini")
	equal(t, "0 new, 3 existing, 0 resolved, 0 not reported", l.compared())
	move("main.py", "web.py")
	l.write(map[string]string{"web.py": "# moved and edited\n" + service["app.py"]})
	equal(t, "0 new, 3 existing, 0 resolved, 0 not reported", l.compared())
	l.write(map[string]string{"pasted.py": service["app.py"]})
	equal(t, "1 new, 3 existing, 0 resolved, 0 not reported", l.compared())
}

func TestAnAuditOfTheFirstReleaseIsABaseline(t *testing.T) {
	first := must(must(evidence.Open("../../evidence/published/audit-sample", "")).Verify())
	equal(t, judge.Version, first.Plan.Workflow)
	l := sampleLab(t)
	l.options.Baseline, l.options.RepoID = first.Result, "sample"
	first.Dir, must(ResultOf(first.Result)).Repository.ID = "", "sample" // it was of a plain folder, and had no name
	_, result := l.audit()
	equal(t, []int{len(must(ResultOf(first.Result)).Reportable()), 0}, []int{result.Baseline.Existing, len(result.Baseline.NotReported)})
}

func TestAnExceptionCoversOneFindingOfOneRepository(t *testing.T) {
	l := newLab(t, twice)
	l.options.RepoID = "service"
	trial, _ := l.audit()
	l.options.Accepted = filepath.Join(t.TempDir(), "accepted.toml")
	check(t, os.WriteFile(l.options.Accepted, []byte("# Ours."), 0o644))
	must(Accept(trial, Acceptance{"app.py:9", "it's \"fine\"\n[[accept]]", "2999-01-01"}, l.options.Accepted))
	holds(t, must(os.ReadFile(l.options.Accepted)), true, "# Ours.\n")
	_, result := l.audit()
	equal(t, []int{1, 1}, []int{result.Count(judge.AcceptedRisk), result.Count(judge.Confirmed)})
	l.options.RepoID = "another"
	_, result = l.audit()
	equal(t, 0, result.Count(judge.AcceptedRisk))
}

func TestAnAuditWithoutTrackingShowsNoTraceOfIt(t *testing.T) {
	trial, _ := newLab(t, service).audit()
	for _, data := range [][]byte{trial.Trial.Plan, trial.Outputs[judge.ResultFile], files(trial)[judge.ReportFile], files(trial)[judge.SARIFFile]} {
		holds(t, data, false, "tracking", "baseline", "accepted", "as_of")
	}
}

func TestAnAuditThatYieldsResumesWhereItWas(t *testing.T) {
	l := newLab(t, service, says(upholds))
	l.options.Samples, l.run.Trial = 3, "t"
	l.run.Admit = func(context.Context) bool { return len(l.received()) == 0 }
	equal(t, ledger.StatusOpen, must(Run(t.Context(), l.repo, l.options, l.calls, l.run)).Trial.Status())
	l.run.Admit = nil
	_, result := l.audit()
	equal(t, judge.Complete, result.Status)
	equal(t, 3, len(l.received()))
}

func TestOnlyAnOpenAuditKeepsItsDay(t *testing.T) {
	l := newLab(t, service)
	trial, first := l.audit()
	l.options.Accepted = filepath.Join(t.TempDir(), "accepted.toml")
	must(Accept(trial, Acceptance{first.Open()[0].ID, "fine", "2999-01-01"}, l.options.Accepted))
	l.options.AsOf, l.run.Trial = "2001-02-03", "t"
	dir := must(Run(t.Context(), l.repo, l.options, l.calls, l.run)).Dir
	// As a kill just before the seal leaves it.
	if err := errors.Join(os.Remove(filepath.Join(dir, "COMPLETE")), os.Remove(filepath.Join(dir, "receipt.json"))); err != nil {
		t.Fatal(err)
	}
	equal(t, ledger.StatusOpen, must(verify(dir)).Trial.Status())
	l.options.AsOf = ""
	_, result := l.audit()
	equal(t, "2001-02-03", result.Accepted.AsOf)
	_, err := Run(t.Context(), l.repo, l.options, l.calls, l.run)
	holds(t, []byte(fmt.Sprint(err)), true, "as_of")
}

func TestAWaitLastsUntilItIsStopped(t *testing.T) {
	name, now := filepath.Join(t.TempDir(), "quiet.toml"), time.Now().UTC()
	window := func(from, to time.Duration) *Quiet {
		check(t, os.WriteFile(name, fmt.Appendf(nil, "[[window]]\nzone='UTC'\nstart='%s'\nend='%s'", now.Add(from).Format("15:04"), now.Add(to).Format("15:04")), 0o644))
		return must(ReadQuiet(name))
	}
	equal(t, true, window(time.Hour, 2*time.Hour).Admit(t.Context()))
	quiet, stop := window(-time.Hour, time.Hour), make(chan struct{})
	quiet.Stop, quiet.Tell = stop, func(time.Time) { time.AfterFunc(10*time.Millisecond, func() { close(stop) }) }
	equal(t, false, quiet.Admit(t.Context()))
	select {
	case <-stop:
	default:
		t.Error("it did not wait")
	}
}

func FuzzOperatorFiles(f *testing.F) {
	sum := strings.Repeat("a", 64)
	f.Add("[[accept]]\nfile='a.py'\nfingerprint='" + sum + "'\nsha256='" + sum + "'\nreason='r'\nexpires=2030-01-01")
	f.Add("[[deployment]]\nservice='shop'\nenvironment='production'")
	f.Fuzz(func(t *testing.T, text string) {
		file := userfile.TOML{Name: "file.toml", Text: []byte(text)}
		exceptions, _, _ := parseExceptions(file, "")
		for _, e := range exceptions {
			if e.FileDigest.Validate() != nil || len(e.Expires) != len(time.DateOnly) || e.Reason == "" {
				t.Errorf("accepted %+v", e)
			}
		}
		if chosen, err := (Deployments{}).parse(file); err == nil && len(chosen) == 0 {
			t.Error("no deployment passed for all of them")
		}
	})
}
