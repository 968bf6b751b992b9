package report_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes/audit"
)

func TestTheSanitizersMissesComeFirst(t *testing.T) {
	needChromium(t)
	// The program writes this page, since the race detector would make its 18,000 rows take a minute.
	path := filepath.Join(t.TempDir(), "asan.html")
	pipe(t, nil, "go", "run", "../../cmd/custody", "report", "../published/juliet-asan-rezzan-v1.custody", "--out", path)
	b := openFile(t, path)
	equal(t, "asan detected the flaw in 8,929 of 8,984 test cases and missed 55, with 0 false alarms.", b.texts(".headline"))
	b.requireInView(find(".counts a", "55 missed"))
	equal(t, "missed bad", b.eval(`((e) => e.textContent + " " + e.dataset.tone)(document.querySelector(".row .badge"))`))
	equal(t, "true", b.eval(`document.querySelectorAll("*").length < 3000`)) // what keeps it quick is that it draws one page
	b.click(".counts a", "55 missed")
	equal(t, "55 of 8,984 test cases, 55 runs. Showing 1 to 50.", b.texts("#count"))
	b.click(".counts a", "48 missed")
	equal(t, "weakness: CWE122", strings.Split(b.texts(".chip"), "|")[1])
	b.click("#clear", "")

	b.search("CWE-126")
	contains(t, b.texts("#count"), "630 of 8,984 test cases")
	b.search("")
	b.choose("reason", "heap_buffer_overflow")
	byReason := b.texts("#count")
	b.click("#clear", "")
	b.search("heap-buffer-overflow")
	equal(t, byReason, b.texts("#count"))
	b.click(".row button", "")
	equal(t, "heap-buffer-overflow", b.eval(`document.querySelector(".found").textContent`))
	b.requireAccessible()
}

// A claim counts an arithmetic trial's test cases, and so must the page, though its receipt calls each input a case.
func TestACaseMeansOneThing(t *testing.T) {
	v := trialtest.Verify(t, "../testdata/v1/juliet-arithmetic.custody")
	subjects, inputs := string(v.Summary.Metrics["subjects"]), string(v.Summary.Metrics["cases"])
	if subjects == inputs {
		t.Fatal("the trial does not tell them apart")
	}
	b := openTrials(t, v)
	contains(t, b.texts(".headline"), " of "+subjects+" test cases")
	equal(t, fmt.Sprintf("%s test cases, %s runs.", subjects, v.Summary.Metrics["observations"]), b.texts("#count"))
	equal(t, "false", b.eval(`new RegExp("\\b%s (test )?cases").test(document.body.innerText)`, inputs))
	b.click(".row button", "square_01")
	equal(t, "input 65535: assertion failed", b.eval(`document.querySelector(".side:last-child select").selectedOptions[0].text.split(",")[0]`))
	b.requireAccessible()
}

func TestAnAuditSaysWhatMatters(t *testing.T) {
	b := openTrials(t, trialtest.Verify(t, "../published/audit-sample"))
	contains(t, b.texts(".headline"), "6 faults to mend: 2 critical and 4 high. Also 1 dismissed.")
	equal(t, "critical|critical|high|high|high|high|low", b.texts(`td[data-column="facet:severity"]`))
	b.search("critical")
	equal(t, "2 of 7 findings.", b.texts("#count"))
	b.search("CWE-89")
	equal(t, "shop/parcels.py:16", b.texts(".row .name"))
	equal(t, `'city'|"city"`, b.texts(".vote:first-child mark"))

	// The model quoted an import as the vulnerable code. That is its word, and only the flagged line is red.
	b.search("ab4e1574afdc")
	equal(t, "shop/tools.py:16", b.texts(".row .name"))
	contains(t, b.eval("%s.parentElement.textContent", find(".vote pre", "from flask import Flask")), "The model calls this vulnerable")
	equal(t, "", b.texts(`.opened [data-tone="bad"]:has(> pre):not(:has(mark))`))
	equal(t, `subprocess.run("ping -c 1 " + host, shell=True, check=False)`, b.texts(`.code [data-tone]`))
	b.requireAccessible()

	b.search("e723d2eacf87")
	contains(t, b.texts(".vote"), "That is in shop/settings.py, not in shop/auth.py.")
}

func TestAnAuditNamesItsRepositoryAndKeepsTextAsText(t *testing.T) {
	needChromium(t)
	_, err := exec.LookPath("git")
	need(t, "git", err == nil)
	dir := t.TempDir()
	source := "import os\nfrom flask import Flask, request\napp = Flask(__name__)\n@app.get('/')\ndef index():\n" +
		"    name = request.args['name']  # </script><img src=x>\n    os.system('ls ' + name)\n"
	answers := fmt.Sprintf(`[{"match": "", "reply": {"reasoning": %s, "is_refuted": false, "guard_quotes": [],
		"vulnerable_quotes": [{"file": "app.py", "quote": "os.system('ls ' + name)"}]}}]`, quoted(t, trialtest.Hostile))
	var calls audit.Calls
	calls.Models.Answers, calls.Models.Cache = filepath.Join(t.TempDir(), "answers.json"), t.TempDir()
	trialtest.Check(t, os.WriteFile(filepath.Join(dir, "app.py"), []byte(source), 0o644))
	trialtest.Check(t, os.WriteFile(calls.Models.Answers, []byte(answers), 0o644))
	git := func(args ...string) string {
		return string(pipe(t, nil, "git", append([]string{"-C", dir, "-c", "user.name=t", "-c", "user.email=t@example.test", "-c", "commit.gpgsign=false"}, args...)...))
	}
	git("init")
	git("add", ".")
	git("commit", "-m", "first")
	var opts audit.Options
	opts.RepoID = "acme/shop"
	result, err := audit.Run(t.Context(), dir, opts, calls, capture.Options{Ledger: ledger.At(t.TempDir()), Trial: "a1"})
	trialtest.Check(t, err)
	need(t, "the Python analyser, which needs cgo,", result.Trial.Status() == ledger.StatusComplete)

	b := openTrials(t, trialtest.Verify(t, result.Dir))
	contains(t, b.texts(".subject"), "acme/shop at commit "+strings.TrimSpace(git("rev-parse", "HEAD")), "the answers are canned")
	b.click(".items a", "app.py:7")
	contains(t, b.texts(".vote"), strings.Split(hostileAsShown, `\x1b`)[0], "</script><img src=x>")
	equal(t, "audit · a1 · custody 0", b.eval(`document.title + " " + document.images.length`))
}

func TestAToolsWholeResultIsShown(t *testing.T) {
	b := openTrials(t, trialtest.Verify(t, "../testdata/v1/audit-tools.custody"))
	b.click(".row button", "app.py:27")
	contains(t, b.texts(".opened .fold"), "Whole result of the tool")
}

func TestAKindWithNoViewOfItsOwn(t *testing.T) {
	b := openTrials(t, trialtest.Verify(t, "../testdata/v1/audit-surface.custody"))
	contains(t, b.texts(".headline"), "verdicts: ")
	b.click(".row button", "")
	contains(t, b.texts(".opened dt"), "framework")
	b.requireAccessible()
}
