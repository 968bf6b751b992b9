package audit

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/audit/internal/propose"
	"github.com/custody/custody/recipes/audit/internal/scanners"
)

// The value has neither a format nor a name by which custody would know it.
const unknownSecret = "plum.orchard.lantern"

const (
	gitleaksReport = `[
{"RuleID":"house-key","Description":"A key","StartLine":1,"Match":"x","Secret":"` + unknownSecret + `","File":"/ci/work/app.py"},
{"RuleID":"house-key","Description":"A key","StartLine":4,"Secret":"withdrawn-long-ago","File":"old.env","Commit":"abc"},
{"RuleID":"hidden","StartLine":1,"Secret":"REDACTED","File":"security.py"}]`

	sarifReport = `{"version":"2.1.0","runs":[{
"tool":{"driver":{"name":"Lint Pro","version":"3","rules":[
 {"id":"R1","properties":{"tags":["external/cwe/cwe-020"],"security-severity":"9.1"}},
 {"id":"R2","defaultConfiguration":{"level":"note"},"relationships":[{"target":{"id":"400","toolComponent":{"name":"CWE"}}}]}]}},
"originalUriBaseIds":{"SRC":{"uri":"file:///C:/work/"}},"artifacts":[{"location":{"uri":"sub%20dir/b.py","uriBaseId":"SRC"}}],
"results":[
{"ruleId":"R1","message":{"text":"m"},"suppressions":[{"kind":"inSource"}],
 "locations":[{"physicalLocation":{"artifactLocation":{"uri":"./app.py"},"region":{"startLine":9,"snippet":{"text":"os.system(\"ls \""}}}}]},
{"ruleIndex":1,"locations":[{"physicalLocation":{"artifactLocation":{"index":0},"region":{"startLine":1,"snippet":{"text":"older code"}}}}]},
{"ruleId":"R3","properties":{"cwe":259},"message":{"text":"password: opensesame"},
 "locations":[{"physicalLocation":{"artifactLocation":{"uri":"db.ini"},"region":{"startLine":1}}}]},
{"ruleId":"R1","kind":"pass"},
{"ruleId":"R1","locations":[{"physicalLocation":{"artifactLocation":{"uri":"vendor/x.py"}}}]}]}]}`

	bomReport = `{"bomFormat":"CycloneDX","specVersion":"1.6","components":[
{"bom-ref":"a","name":"Old_Lib","version":"1.0.0","purl":"pkg:pypi/Old_Lib@1.0.0?x=y",
 "components":[{"bom-ref":"b","name":"pad","version":"2","purl":"pkg:npm/pad@2"}]}],
"vulnerabilities":[{"id":"CVE-1","cwes":[502],"ratings":[{"severity":"unknown","score":7.5}],"analysis":{"state":"not_affected"},"affects":[{"ref":"a"},{"ref":"b"}]}]}`
)

func (l *lab) imports(name, report string) {
	file := filepath.Join(l.t.TempDir(), name)
	check(l.t, os.WriteFile(file, []byte(report), 0o600))
	l.options.Tools.Imports = append(l.options.Tools.Imports, file)
}

func imported(result *Result) (found []string) {
	for _, f := range result.Findings {
		if strings.Contains(f.Rule, ":") {
			found = append(found, fmt.Sprintf("%s %s:%d %s %d %s", f.Rule, f.File, f.Line, f.Severity, f.CWE, f.Status))
		}
	}
	return found
}

func TestWhatGitleaksFoundIsMaskedEverywhere(t *testing.T) {
	l := newLab(t, service, says(upholds))
	l.write(map[string]string{"app.py": service["app.py"] + `DOOR = "` + unknownSecret + `"` + "\n"})
	l.imports("leaks.json", "\uFEFF"+gitleaksReport)
	trial, result := l.audit()
	equal(t, []string{
		"gitleaks:house-key app.py:11 high 798 confirmed",
		"gitleaks:house-key leaks.json:1 high 798 needs_review",
		"gitleaks:hidden security.py:1 high 798 needs_review",
	}, imported(result))
	equal(t, judge.Complete, result.Status)
	all := append(stored(t, trial.Dir), joined(l.received())...)
	holds(t, all, true, `DOOR = \"REDACTED_SHA256_`)
	holds(t, all, false, unknownSecret, "withdrawn-long-ago")
}

func TestSARIFIsHeldAgainstTheSnapshot(t *testing.T) {
	l := newLab(t, service)
	l.write(map[string]string{"sub dir/b.py": "x = 1\n", "vendor/x.py": "y = 1\n", "db.ini": "pw opensesame\n"})
	l.options.Exclude = []string{"vendor"}
	l.imports("lint.sarif", sarifReport)
	trial, result := l.audit()
	equal(t, []string{
		"lint:R1 app.py:9 critical 20 confirmed", "lint:R3 db.ini:1 medium 259 needs_review", "lint:R2 sub dir/b.py:1 low 400 needs_review",
	}, imported(result))
	equal(t, []judge.Scan{{Name: "sarif", Outcome: judge.Complete, Results: 3, Report: "lint.sarif"}}, result.Coverage.Scanners)
	holds(t, append(stored(t, trial.Dir), trial.Outputs[judge.ResultFile]...), false, "opensesame")
}

func TestBanditAndRuffAreBothReportedOnACallThatSpansLines(t *testing.T) {
	tools := os.Getenv("CUSTODY_TEST_LINTERS")
	if tools == "" && os.Getenv("CI") == "" {
		t.Skip("CUSTODY_TEST_LINTERS does not name a folder with bandit and ruff")
	}
	const job = "import subprocess\n\n\ndef run(name):\n    return subprocess.check_output(\n        'ls ' + name,\n        shell=True,\n    )\n"
	l := newLab(t, map[string]string{"job.py": job})
	for tool, args := range map[string]string{"bandit": "-q -t B602 -f sarif --exit-zero job.py", "ruff": "check --no-cache --select S602 --output-format sarif --exit-zero job.py"} {
		command := exec.Command(filepath.Join(tools, tool), strings.Fields(args)...)
		command.Dir = l.repo
		l.imports(tool+".sarif", string(must(command.Output())))
	}
	trial, _ := l.audit()
	holds(t, files(trial)[judge.SARIFFile], true, `"ruleId": "bandit:B602"`, `"ruleId": "ruff:S602"`)
	l.write(map[string]string{"job.py": strings.ReplaceAll(job, "True", "False")})
	trial, _ = l.audit()
	holds(t, files(trial)[judge.SARIFFile], false, `"ruleId": "bandit:B602"`)
}

func TestAnImportedResultIsInvestigatedLikeAnyOther(t *testing.T) {
	l := newLab(t, service, says(refutes("security.py", guard)))
	l.options.Exclude = []string{"vendor"}
	l.imports("lint.sarif", sarifReport)
	_, result := l.audit()
	equal(t, []string{"lint:R1 app.py:9 critical 20 refuted"}, imported(result)[:1])
}

func TestCycloneDXIsDecidedAgainstThePins(t *testing.T) {
	l := newLab(t, map[string]string{"requirements.txt": "flask\nold-lib==1.0\n"})
	l.imports("bom.json", bomReport)
	_, result := l.audit()
	equal(t, []string{"cyclonedx:CVE-1 bom.json:1 high 502 needs_review", "cyclonedx:CVE-1 requirements.txt:2 high 502 confirmed"}, imported(result))
	equal(t, 2, len(result.Reportable()))
}

func TestAFailedScanNeverLooksClean(t *testing.T) {
	run := func(members string) string {
		return `{"version":"2.1.0","runs":[{"tool":{"driver":{"name":"t"}}` + members + `}]}`
	}
	at := func(uri string, line int) string {
		return run(fmt.Sprintf(`,"results":[{"ruleId":"r","locations":[{"physicalLocation":{"artifactLocation":{"uri":%q},"region":{"startLine":%d}}}]}]`, uri, line))
	}
	for _, c := range []struct {
		stage, report string
		tools         Tools
	}{
		{stage: "scanner_error", report: run(``)},
		{stage: "scanner_error", report: run(`,"results":[],"invocations":[{"executionSuccessful":false}]`)},
		{stage: "invalid_candidate", report: at("../a.py", 1)},
		{stage: "invalid_candidate", report: at("a.py", 2)},
		{stage: "nothing_scanned", report: `{"bomFormat":"CycloneDX","components":[]}`},
		{stage: "no_database", tools: Tools{OSV: true}},
		{stage: "no_database", tools: Tools{OSVDatabase: t.TempDir()}},
		{stage: "no_database", tools: Tools{OSVDatabase: filepath.Join(t.TempDir(), "missing")}},
	} {
		l := newLab(t, map[string]string{"a.py": "x = 1\n", "requirements.txt": "a==1\n"})
		if l.options.Tools = c.tools; c.report != "" {
			l.imports("report", c.report)
		}
		_, result := l.audit()
		if result.Status != judge.Partial || len(result.Errors) != 1 || result.Errors[0].Stage != c.stage || result.Coverage.Scanners[0].Outcome == judge.Complete {
			t.Errorf("%+v: %s, %+v", c, result.Status, result.Errors)
		}
	}
}

func TestAnAuditWithNoToolsRecordsNothingOfThem(t *testing.T) {
	trial, _ := newLab(t, service).audit()
	holds(t, append(trial.Outputs[judge.ResultFile], trial.Trial.Plan...), false, "scanners", "patches")
}

func TestAStagedTreeGivesTheContextOfAScannersResult(t *testing.T) {
	l := newLab(t, service)
	draft := capture.NewDraft(l.calls.Models.Cache)
	defer draft.Close()
	must(draft.AddInput("tree", must(capture.ListFiles(l.repo)), record.Input{}))
	place := judge.Excerpt{File: "app.py", From: 9, To: 9}
	citations := must(propose.Staged(capture.Staged(draft.Plan.Inputs["tree"], l.calls.Models.Cache))).Cite(&judge.CiteRequest{
		Config: judge.Config{Model: &judge.Model{}, ContextBytes: 4000}, Places: []judge.Excerpt{place, place, {File: "../outside.py", From: 1, To: 1}},
	})
	context := []judge.Excerpt{{File: "app.py", From: 1, To: 10}, {File: "security.py", From: 1, To: 3}}
	sources := []judge.Source{{Path: "app.py", Text: service["app.py"]}, {Path: "security.py", Text: service["security.py"]}}
	equal(t, []judge.Citation{{Context: context, Sources: sources}, {Context: context}}, citations[:2])
	equal(t, 0, len(citations[2].Sources))
}

func TestRuleTextAndSecretsAreTakenFromSemgrepsOutput(t *testing.T) {
	stdout, stderr := withoutRules(`{"version":"1","results":[
{"check_id":"a","path":"a.py","extra":{"message":"kept","fix":"private fix","metadata":{"cwe":"CWE-95: private words","owner":"private"}}},
{"check_id":"b","path":"a.py","extra":{"message":"found private value","metadata":{"cwe":"CWE-798"}}}],
"errors":[{"type":"InvalidRuleSchemaError","path":"1-rules.yaml","message":"private pattern"}],"paths":{"scanned":["a.py"]}}`, "private trace")
	holds(t, []byte(stdout+stderr), false, "private")
	holds(t, []byte(stdout), true, "kept", "CWE-95", "InvalidRuleSchemaError")
	stdout, stderr = withoutRules(`{"results":[{"extra":{"fix":"private`, "Killed")
	equal(t, "Killed", stdout+stderr)
}

func FuzzImportedReports(f *testing.F) {
	for _, report := range []string{gitleaksReport, sarifReport, bomReport} {
		f.Add([]byte(report))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		report, err := scanners.ParseReport(data)
		if err != nil {
			return
		}
		for _, item := range report.Items {
			if !strings.Contains(item.Rule, ":") || judge.Severity(item.Severity) == "" {
				t.Errorf("a rule outside a namespace, or no severity: %+v", item)
			}
		}
	})
}

func TestAnImportedReportIsNoChangedFile(t *testing.T) {
	l := newLab(t, service)
	l.compared()
	l.write(map[string]string{"new.py": "x = 1\n"})
	l.imports("leaks.json", "[]")
	_, result := l.audit()
	equal(t, []string{"new.py"}, result.Baseline.Files.Added)
}
