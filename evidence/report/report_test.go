package report

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/audit"
	"github.com/custody/custody/transports/userfile"
)

// hostileAsShown is how the page spells trialtest.Hostile.
var hostileAsShown = strings.NewReplacer("\x1b", `\x1b`, "\a", `\x07`, "\u202e", `\u202e`).Replace(trialtest.Hostile)

func quoted(t *testing.T, text string) []byte {
	data, err := json.Marshal(text)
	trialtest.Check(t, err)
	return data
}

func pair(t *testing.T) *evidence.Verified {
	return trialtest.Run(t, t.TempDir(), "t1", fmt.Sprintf(`
[[role]]
name = "suspect"
run = ["sed", "s/old/new/; s/bytes/\\xff/"]
[[role]]
name = "reference"
run = ["cat"]
[[case]]
name = "case-10"
[[case]]
name = "case-2"
stdin = "an old line\n"
expect = { stdout = "an old line\n" }
[[case]]
name = "hostile"
stdin = %s
`, quoted(t, trialtest.Hostile+" bytes")))
}

func openTrial(t *testing.T, v *evidence.Verified) *tab {
	t.Helper()
	return open(t, func(w io.Writer) error { return Write(w, v) })
}

func TestInChromium(t *testing.T) {
	b := openTrial(t, pair(t))
	equal(t, "3|1|2", b.texts(".tile b"))
	contains(t, b.texts("header .label"), "constructed")

	// The first row is the one that failed, opened.
	b.awaitDetails()
	equal(t, "Expected stdout|Observed stdout|stdout of reference", b.texts(".opened h3"))
	equal(t, "old|new", b.texts(".opened mark"))

	b.click("th.name button")
	equal(t, "case-2|case-2|case-10|case-10|hostile|hostile", b.texts(".row .name"))
	b.click(`.tile[data-value="both_pass"]`)
	b.click(`[data-value="reference"]`)
	equal(t, "case-10|hostile", b.texts(".row .name"))
	equal(t, "reference", b.eval(`document.querySelector("select").value`))
	b.click("#clear")

	// By keyboard alone.
	b.press(kb.ArrowDown + "/host" + kb.ArrowDown + kb.ArrowDown + kb.ArrowUp + kb.Enter)
	b.awaitDetails()
	equal(t, "1 to 2 of 2 that match, among 6", b.texts("#count"))
	asBytes := strings.Replace(hostileAsShown, `\u202e`, `\xe2\x80\xae`, 1) // a stream that is not UTF-8
	equal(t, asBytes+` \xff|`+hostileAsShown+" bytes", b.texts(".opened pre"))
	equal(t, "#row-5", b.eval("location.hash"))
	equal(t, "test · t1 · custody 0", b.eval(`document.title + " " + document.images.length`))
	b.press(kb.Escape)
	equal(t, "", b.texts(".opened"))

	background := `getComputedStyle(document.body).backgroundColor`
	b.click("#theme")
	light := b.eval(background)
	b.click("#theme")
	equal(t, "rgb(246, 246, 243) rgb(17, 20, 23)", light+" "+b.eval(background))

	b.do(chromedp.Reload())
	b.awaitDetails()
	contains(t, b.texts(".opened pre"), "owned")
	b.requirePhoneWidth()
	b.requirePolicy()
}

func (b *tab) requirePhoneWidth() {
	b.do(chromedp.EmulateViewport(360, 740))
	equal(b.t, "true", b.eval("innerWidth === 360 && document.documentElement.scrollWidth <= 360"))
}

// requirePolicy shows that even code in the page could reach nothing, here the test's own listener.
func (b *tab) requirePolicy() {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	equal(b.t, "", b.takeFaults())
	equal(b.t, "refused", b.eval(`fetch("`+server.URL+`", {mode: "no-cors"}).then(() => "reached", () => "refused")`))
	equal(b.t, "TypeError", b.eval(`(async () => { document.body.innerHTML = "<b>"; })().catch((e) => e.name)`))
	equal(b.t, int64(0), requests.Load())
	contains(b.t, b.takeFaults(), "Content Security Policy")
}

func TestAuditInChromium(t *testing.T) {
	dir := t.TempDir()
	source := "import os\nfrom flask import Flask, request\napp = Flask(__name__)\n@app.get('/')\ndef index():\n" +
		"    name = request.args['name']  # </script><img src=x>\n    os.system('ls ' + name)\n"
	answers := fmt.Sprintf(`[{"match": "", "reply": {"reasoning": %s, "is_refuted": false, "guard_quotes": [],
		"vulnerable_quotes": [{"file": "app.py", "quote": "os.system('ls ' + name)"}]}}]`, quoted(t, trialtest.Hostile))
	var calls audit.Calls
	calls.Models.Answers, calls.Models.Cache = filepath.Join(t.TempDir(), "answers.json"), t.TempDir()
	trialtest.Check(t, os.WriteFile(filepath.Join(dir, "app.py"), []byte(source), 0o644))
	trialtest.Check(t, os.WriteFile(calls.Models.Answers, []byte(answers), 0o644))
	result, err := audit.Run(t.Context(), dir, audit.Options{}, calls, capture.Options{Ledger: ledger.At(t.TempDir()), Trial: "a1"})
	trialtest.Check(t, err)
	if result.Trial.Status() != ledger.StatusComplete && os.Getenv("CI") == "" {
		t.Skip("the Python analyser needs cgo")
	}

	b := openTrial(t, trialtest.Verify(t, result.Dir))
	b.awaitDetails()
	equal(t, "app.py:7", b.texts(".row .name"))
	equal(t, "Code|Trace|Checked quotes|Votes|Transcript", b.texts(".opened h3:not(.call h3)"))
	equal(t, "name = request.args['name']  # </script><img src=x>|os.system('ls ' + name)", b.texts(".code [data-tone]"))
	equal(t, "confirmed|confirmed|confirmed", b.texts(".vote .badge"))
	contains(t, b.texts(".vote"), strings.Split(hostileAsShown, `\x1b`)[0])
	contains(t, b.texts(".call pre"), "</script><img src=x>")
	equal(t, "audit · a1 · custody 0", b.eval(`document.title + " " + document.images.length`))
	b.requirePhoneWidth()
}

func TestAToolsWholeResultInChromium(t *testing.T) {
	b := openTrial(t, trialtest.Verify(t, "../testdata/v1/audit-tools.custody"))
	b.eval(`[...document.querySelectorAll(".row .name")].find((name) => name.textContent === "app.py:27").click()`)
	b.await(`[...document.querySelectorAll(".opened .call")].length`)
	contains(t, b.texts(".opened .call"), "Whole result of the tool")
}

// manyRows is made up, since recording as many would take minutes.
func manyRows(count int) func(func(*evidence.Row) error) error {
	return func(visit func(*evidence.Row) error) (err error) {
		for i := 0; i < count && err == nil; i++ {
			row := &evidence.Row{Role: "r", Case: fmt.Sprint("case-", i), Status: check.Passed, Stdout: new(fmt.Sprint("output-", i)), Started: new("now"), ElapsedNS: new(int64(i))}
			if i == count-2 {
				row.Status, row.Stdout = check.TestError, new(strings.Repeat("é", maxTextBytes))
			}
			err = visit(row)
		}
		return err
	}
}

func TestManyRowsInChromium(t *testing.T) {
	v := pair(t)
	b := open(t, func(w io.Writer) error { return write(w, v, manyRows(100_000)) })
	b.awaitDetails()
	equal(t, "1 to 50 of 100,000", b.texts("#count"))
	equal(t, strings.Repeat("é", maxTextBytes/2)+" … cut here; custody show --rows prints all, about 131,072 bytes", b.texts(".opened pre"))
	// What keeps the page quick is that it draws one page of rows.
	equal(t, "true", b.eval(`document.querySelectorAll("*").length < 3000`))
	b.press("/" + kb.ArrowDown + kb.ArrowRight)
	equal(t, "51 to 100 of 100,000", b.texts("#count"))
	b.click("th.elapsed button")
	b.click("th.elapsed button")
	equal(t, "case-99999", b.texts(".row:first-child .name"))
	b.press("/output-76543" + kb.ArrowDown + kb.Enter)
	b.awaitDetails()
	equal(t, "output-76543", b.texts(".opened pre"))
}

func TestTheSummaryKeepsTextAsText(t *testing.T) {
	v := pair(t)
	v.Summary.Labels = []string{trialtest.Hostile}
	v.Summary.Interventions = []record.Intervention{{Name: "n", Detail: trialtest.Hostile}}
	v.Summary.Metrics[trialtest.Hostile] = "1"
	report := func() string {
		var out bytes.Buffer
		trialtest.Check(t, write(&out, v, func(visit func(*evidence.Row) error) error {
			text := trialtest.Hostile
			return visit(&evidence.Row{Role: text, Case: text, Status: text, Group: text, Stdout: &text, Expected: text})
		}))
		return out.String()
	}
	html := report()
	equal(t, html, report())
	equal(t, 4, strings.Count(html, "<script"))
	equal(t, 0, strings.Count(html, "<img")+strings.Count(html, "<!--"))
	contains(t, html, "&lt;img src=x")
	contains(t, html, userfile.Visible("\x1b[2J\a\u202e", ""))
}

func BenchmarkWrite(b *testing.B) {
	v := trialtest.Run(b, b.TempDir(), "t", "[[role]]\nname = 'r'\nrun = ['true']\n[[case]]\nname = 'c'\n")
	for b.Loop() {
		trialtest.Check(b, write(io.Discard, v, manyRows(100_000)))
	}
}
