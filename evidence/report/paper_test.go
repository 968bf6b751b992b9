package report_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/evidence/internal/trialtest"
	"github.com/custody/custody/evidence/report"
)

const paperClaims = `schema = "custody/claims/v1"
title = "Doubling"
[evidence]
study = { path = %q }
[values]
mean = { sql = "select avg(score) from runs", where = "role = 'double'", format = "%%.1f" }
large = { sql = "select count(*) from runs where score >= 60" }
both = { expr = "large + study.test_error" }
[[claim]]
id = "A"
text = "Doubling gives {mean}. {large} scores are large, {study.role.triple.test_error} run failed, and together that is {both}."
check = "mean > 0.0"
limits = "Made up."
[table.sums]
sql = "select parity, role, sum(score) as total from runs group by 1, 2 order by 1, 2"
pivot = "role"
[figure.scores]
kind = "cactus"
sql = "select role as series, score as y from runs where passed"
`

// paper rests on a trial that multiplies a number from an earlier stage, 10, by 2 or 3 and by each case's own.
func paper(t *testing.T) *claims.Ledger {
	needChromium(t)
	dir := t.TempDir()
	first := trialtest.Run(t, dir, "first", `
role = [{ name = "make", run = ["sh", "-c", "echo 10 | tee base"] }]
case = [{ name = "ten", outputs = ["base"] }, { name = "unused" }]
[runtime]
`)
	second := trialtest.Run(t, dir, "second", fmt.Sprintf(`
inputs.base = { from = %q, select = "make/ten/base" }
role = [{ name = "double", run = ["sh", "-c", 'echo score $((2 * $0 * $(cat $CUSTODY_INPUTS/base)))'] },
  { name = "triple", run = ["sh", "-c", '[ $0 != 4 ] && echo score $((3 * $0 * $(cat $CUSTODY_INPUTS/base)))'] }]
case = [{ name = "n{n}", matrix.n = [1, 3], args = ["{n}"], tags.parity = "odd" }, { name = "n{n}", matrix.n = [2, 4], args = ["{n}"], tags.parity = "even" }]
metric = [{ name = "score", pattern = 'score (\d+)' }]
[runtime]
`, first.Source.Path))
	evaluate := func(path string) *claims.Ledger {
		file, err := claims.Load(path)
		trialtest.Check(t, err)
		judged, err := file.Evaluate(nil)
		trialtest.Check(t, err)
		return judged
	}
	source, bundle := filepath.Join(dir, "claims.toml"), filepath.Join(dir, "paper.custody")
	trialtest.Check(t, os.WriteFile(source, fmt.Appendf(nil, paperClaims, second.Source.Path), 0o644))
	_, err := evaluate(source).Export(bundle, evidence.ExportOptions{})
	trialtest.Check(t, err)
	return evaluate(bundle)
}

func TestAPaperLeadsFromEachNumberToItsRawOutput(t *testing.T) {
	judged := paper(t)
	page, err := judged.Page(report.Options{})
	trialtest.Check(t, err)
	b := open(t, page.Write)
	equal(t, "Doubling gives 50.0. 4 (from 7 of 8 runs) scores are large, 1 run failed, and together that is 5 (from 7 of 8 runs).", b.texts(".claim"))
	b.requireInView(find(".headline", "1 of 1 claims supported, 1 of 1 tables supported, 1 of 1 figures supported."))

	for _, c := range []struct{ number, about, count string }{
		{"50.0", "select avg(score) from runs", "4 cases, 4 runs."},
		{"4", "where score >= 60", "3 of 4 cases, 4 runs."},
		{"1", "role = 'triple' and status = 'test_error'", "1 of 4 cases, 1 run."},
		{"5", "large + study.test_error", "3 of 4 cases, 5 runs."},
	} {
		b.eval(`[...document.querySelectorAll(".claim a")].find((a) => a.textContent === %q).click()`, c.number)
		b.settle()
		b.requireInView(find("#behind code", c.about))
		equal(t, c.count, b.texts("#count"))
	}

	b.click(".cells a", "120")
	equal(t, "behind table-sums|parity: even|role: double", b.texts(".chip"))
	equal(t, "n4|n2", b.texts(".row .name"))

	b.do(chromedp.MouseClickXY(b.middle(find("#exhibit-scores .targets rect", "triple, 90"))))
	b.settle()
	equal(t, "n3", b.texts(".row .name"))
	equal(t, "score 60|score 90", b.texts(".opened pre"))
	b.requireAccessible()

	b.click(".stage a", "Input base: make/ten/base, made by stage test, trial first")
	equal(t, "ten", b.texts(".row .name"))
	equal(t, "10|10", b.texts(".opened pre"))
}

func TestTheLedgerHasRowsAndNoOutput(t *testing.T) {
	judged := paper(t)
	b := open(t, func(w io.Writer) error {
		html, err := judged.Render("html")
		trialtest.Check(t, err)
		_, err = w.Write(html)
		return err
	})
	b.click(".claim a", "50.0")
	b.requireInView(find("#count", "4 cases, 4 runs."))
	b.click(".row button", "n3")
	contains(t, b.texts(".opened .measures"), "score 60")
	equal(t, "", b.texts(".opened pre"))
	contains(t, b.texts("#left-out"), "holds no raw output", "custody report paper.custody")
	b.requireAccessible()
}
