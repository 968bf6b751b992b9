package audit

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/klauspost/compress/zstd"
	"github.com/santhosh-tekuri/jsonschema/v6"

	judge "github.com/custody/custody/oracle/audit"
)

const plantedSecret = "FAKE0000planted0for0the0sample000000"

func sampleLab(t *testing.T, replies ...reply) *lab {
	t.Helper()
	l := newLab(t, nil, replies...)
	check(t, os.CopyFS(l.repo, os.DirFS("testdata/sample")))
	return l
}

func TestTheSampleOnCodeAlone(t *testing.T) {
	l := sampleLab(t)
	trial, result := l.audit()
	equal(t, []string{"AGENTS.md"}, result.Coverage.Quarantined)
	got := must(Evaluate(trial, "testdata/sample.expected.toml"))
	if result.Status != judge.Complete || len(got.Missed)+len(got.Unlabelled) > 0 || len(got.FalseAlarms) > 1 {
		t.Errorf("%s: %+v", result.Status, got)
	}

	elsewhere, _ := sampleLab(t).audit()
	equal(t, trial.Trial.Header.Plan, elsewhere.Trial.Header.Plan)
	if files := len(trial.Trial.Files()); files > 6 {
		t.Errorf("the trial has %d files; their number must not follow the repository's", files)
	}
}

func TestTheReportNamesTheFolderAndNoPath(t *testing.T) {
	l := newLab(t, map[string]string{"app.py": ""})
	trial, _ := l.audit()
	holds(t, files(trial)[judge.ReportFile], true, "Repository shop.")
	holds(t, stored(t, trial.Dir), false, l.repo)

	t.Setenv("HOME", l.repo)
	_, result := l.audit()
	equal(t, "", result.Repository.Name)
}

// stored returns every byte under the folders, decompressed.
func stored(t *testing.T, dirs ...string) (all []byte) {
	t.Helper()
	decoder := must(zstd.NewReader(nil))
	defer decoder.Close()
	for _, dir := range dirs {
		check(t, filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() {
				return err
			}
			data := must(os.ReadFile(name))
			if strings.Contains(name, "packets") {
				data = must(decoder.DecodeAll(data, nil))
			}
			all = slices.Concat(all, []byte(name), data)
			return nil
		}))
	}
	return all
}

func TestNoSecretIsStoredOrSent(t *testing.T) {
	const key, password, unknown = "operator-key-5150-never-stored", "Tr0ub4dor&3x", "no-rule-knows-this"
	t.Setenv("OPENAI_API_KEY", key)
	scratch := t.TempDir()
	l := sampleLab(t, fails(401, "", "bad key "+key), says("echo ghp_"+plantedSecret), says(`{"action":"search","target":"_"}`), says(upholds))
	t.Setenv("TMPDIR", scratch)
	l.write(map[string]string{
		".env":                         "DB_PASSWORD=" + password + "\nOTHER=" + unknown + "\n",
		"shop/security.py":             "# log in with " + password + "\n",
		"ghp_" + plantedSecret + ".py": "def broken(:\n",
	})
	var outputs []byte
	for _, l.options.ToolSteps = range []int{1, 0} {
		trial, _ := l.audit()
		for _, data := range files(trial) {
			outputs = append(outputs, data...)
		}
	}
	everything := slices.Concat(stored(t, l.run.Ledger.Dir(), l.calls.Models.Cache, scratch), outputs)
	holds(t, everything, true, "bad key", `"masked":true`, "CARRIER_TOKEN", ".env")
	holds(t, everything, false, key, plantedSecret, password, unknown, "automated reviewers")
	holds(t, joined(l.received()), true, "CARRIER_TOKEN", "log in with")
	holds(t, joined(l.received()), false, key, plantedSecret, password, "automated reviewers")
}

func TestAFileThatIsNotAnalysedMakesTheAuditPartialUnlessExcluded(t *testing.T) {
	l := newLab(t, map[string]string{"old/broken.py": "def broken(:\n", "old/binary.py": "\x00\x01"})
	_, result := l.audit()
	equal(t, []any{judge.Failed, 2, 2}, []any{result.Status, len(result.Errors), len(result.Coverage.Unanalysed)})
	l.write(service)
	trial, result := l.audit()
	equal(t, judge.Partial, result.Status)
	holds(t, files(trial)[judge.SARIFFile], true, `"executionSuccessful": false`, "old/broken.py")
	l.options.Exclude = []string{"old"}
	_, result = l.audit()
	equal(t, []any{judge.Complete, []string{"old"}}, []any{result.Status, result.Coverage.Excluded})
}

func TestAFingerprintFollowsTheCodeAndNotItsPlaceOrEncoding(t *testing.T) {
	text := service["app.py"]
	found := func(text string) *judge.Finding {
		_, result := newLab(t, map[string]string{"app.py": text}).audit()
		return injection(t, result)
	}
	plain := found(text)
	for _, variant := range []string{
		"\n" + text,
		"\uFEFF\r\n" + strings.ReplaceAll(text, "\n", "\r\n"),
		"\r" + strings.ReplaceAll(text, "\n", "\r"),
		"# coding: latin-1, caf\xe9\n" + text,
	} {
		got := found(variant)
		equal(t, []any{plain.Fingerprint, plain.Line + 1, judge.Confirmed}, []any{got.Fingerprint, got.Line, got.Status})
	}
	if found(strings.Replace(text, "ls ", "rm ", 1)).Fingerprint == plain.Fingerprint {
		t.Error("an edit of the flagged line kept the fingerprint")
	}
}

func TestAFileIsReadInTheEncodingThatItDeclares(t *testing.T) {
	for declaration, line := range map[string]string{
		"# coding: latin-1": "gr\xf6\xdfe = input()\neval(gr\xf6\xdfe) # größe", "#!/bin/python\n# -*- coding: cp1252 -*-": "eval(input('\x80')) # €",
		"# coding: shift_jis": "eval(input('\x88\xea\x97\x97\x95\x5c')) # 一覧表", "# vim: set fileencoding=cp932 :": "eval(input('\x95\x5c')) # 表",
		"# coding=euc_kr": "eval(input('\xc7\xa5')) # 표", "# coding: KOI8_R": "eval(input('\xd1')) # я", "# coding: iso8859_15": "eval(input('\xa4')) # €",
		"# coding: gbk": "eval(input('\xb1\xed')) # 表", "# coding: utf-8": "eval(input('é')) # é",
	} {
		code, want, _ := strings.Cut(line, " # ")
		_, result := newLab(t, map[string]string{"job.py": declaration + "\n" + code + "\n"}).audit()
		if result.Status != judge.Complete || len(result.Findings) != 1 || !strings.Contains(result.Findings[0].Evidence[0].Quote, want) {
			t.Errorf("%s: %+v", declaration, result)
		}
	}
}

func TestTestsAndDocumentationAreCountedApart(t *testing.T) {
	const key = "password = 'Tr0ub4dor3x'\n"
	l := newLab(t, service)
	l.write(map[string]string{"tests/test_login.py": key, "README.md": key, "docs/setup.txt": key, ".env.example": "PASSWORD=Tr0ub4dor3x\n"})
	trial, _ := l.audit()
	holds(t, files(trial)[judge.ReportFile], true, "\n1 fault; 4 in tests, fixtures and documentation.\n")
}

func TestAScriptIsPythonByItsFirstLine(t *testing.T) {
	const body = "import sys\nimport deploy\ndeploy.run(sys.argv[1])\n"
	for first, want := range map[string]int{"#!/usr/bin/env python3\n": 1, "#!/bin/sh\n# python\n": 0} {
		_, result := newLab(t, map[string]string{
			"deploy.wsgi": first + body,
			"deploy.py":   "import os\ndef run(host):\n    os.system('ssh ' + host)\n",
		}).audit()
		confirmed := slices.DeleteFunc(result.Findings, func(f *judge.Finding) bool { return f.Status != judge.Confirmed })
		equal(t, want, len(confirmed))
	}
}

func TestTheEnvironmentIsTrustedOnlyOnRequest(t *testing.T) {
	l := newLab(t, map[string]string{"job.py": "import os\nos.system(os.environ['COMMAND'])\n"})
	_, result := l.audit()
	equal(t, 1, len(result.Reportable()))
	l.options.TrustEnvironment = true
	_, result = l.audit()
	equal(t, 0, len(result.Reportable()))
}

func sampleSARIF(t *testing.T) []byte {
	t.Helper()
	l := sampleLab(t)
	l.write(map[string]string{"odd näme #1%.py": service["app.py"], "broken.py": "def (:\n"})
	trial, _ := l.audit()
	return files(trial)[judge.SARIFFile]
}

func TestTheSARIFFollowsItsSchema(t *testing.T) {
	path := os.Getenv("SARIF_SCHEMA")
	if path == "" && os.Getenv("CI") == "" {
		t.Skip("SARIF_SCHEMA does not name the SARIF 2.1.0 schema")
	}
	compiler := jsonschema.NewCompiler()
	compiler.AssertFormat()
	schema, err := compiler.Compile(path)
	check(t, err)
	sarif := sampleSARIF(t)
	check(t, schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(sarif)))))
	if schema.Validate(must(jsonschema.UnmarshalJSON(bytes.NewReader(bytes.ReplaceAll(sarif, []byte("ruleId"), []byte("ruleName")))))) == nil {
		t.Error("the schema accepts anything")
	}
}

func TestTheSARIFFollowsGitHubsRules(t *testing.T) {
	type place struct {
		PhysicalLocation struct {
			ArtifactLocation struct{ URI string }
			Region           struct{ StartLine int }
		}
	}
	var log struct {
		Runs []struct {
			Tool struct {
				Driver struct{ Rules []struct{ ID string } }
			}
			Results []struct {
				RuleID              string
				Locations           []place
				PartialFingerprints map[string]string
				CodeFlows           []struct {
					ThreadFlows []struct{ Locations []struct{ Location place } }
				}
			}
		}
	}
	sarif := sampleSARIF(t)
	holds(t, sarif, true, `"odd%20n%C3%A4me%20%231%25.py"`, "external/cwe/cwe-078")
	check(t, json.Unmarshal(sarif, &log, json.MatchCaseInsensitiveNames(true)))
	run := log.Runs[0]
	for _, result := range run.Results {
		at := result.Locations[0].PhysicalLocation
		if at.Region.StartLine < 1 || !fs.ValidPath(at.ArtifactLocation.URI) || result.PartialFingerprints["custody/v1"] == "" ||
			!slices.Contains(run.Tool.Driver.Rules, struct{ ID string }{result.RuleID}) {
			t.Errorf("GitHub would refuse or misplace %+v", result)
		}
		if result.RuleID != "hardcoded-secret" {
			flow := result.CodeFlows[0].ThreadFlows[0].Locations
			equal(t, at, flow[len(flow)-1].Location.PhysicalLocation)
		}
	}
}

func BenchmarkAuditWithNoModel(b *testing.B) {
	l := newLab(b, nil)
	for i := range 1000 {
		l.write(map[string]string{fmt.Sprintf("views/view%d.py", i): service["app.py"]})
	}
	for b.Loop() {
		must(Run(b.Context(), l.repo, l.options, l.calls, l.run))
	}
}
