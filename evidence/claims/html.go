package claims

import (
	"bytes"
	_ "embed"
	html "html/template"
	"io"
	"strings"

	"github.com/custody/custody/evidence/internal/page"
	"github.com/custody/custody/evidence/report"
	"github.com/custody/custody/transports/userfile"
)

var (
	//go:embed ledger.html
	ledgerHTML string
	//go:embed ledger.css
	ledgerCSS string
)

var tones = map[string]string{Supported: "good", "complete": "good", Contradicted: "bad", "invalid": "bad", Circular: "odd"}

func toneOf(status string) string {
	if tone, known := tones[status]; known {
		return tone
	}
	return "warn"
}

// html holds the rows behind each number and none of their output, since a ledger is often published before its evidence.
func (l *Ledger) html() ([]byte, error) {
	var out bytes.Buffer
	page, err := l.Page(report.Options{RowsOnly: true})
	if err == nil {
		err = page.Write(&out)
	}
	return out.Bytes(), err
}

// Page is the ledger above the report of its evidence.
type Page struct {
	rows  *report.Page
	front *report.Front
}

// Write writes the page as one HTML file.
func (p *Page) Write(w io.Writer) error { return p.rows.Write(w, p.front) }

// Rows counts the verdicts that the page holds.
func (p *Page) Rows() int64 { return p.rows.Rows() }

// Page leads from each number to its query and its rows. It leaves out the rows of evidence that does not verify.
func (l *Ledger) Page(opts report.Options) (*Page, error) {
	var trials []report.Trial
	for _, e := range l.Evidence {
		if e.verified != nil {
			trials = append(trials, report.Trial{Name: e.Name, Verified: e.verified})
		}
	}
	opts.Apart = true
	rows, err := report.Build(trials, opts)
	if err != nil {
		return nil, err
	}
	t := newTracer(l, rows)
	layout, err := html.New("ledger").Funcs(html.FuncMap{
		"join": strings.Join, "pinning": (*Evidence).pinning, "otherNames": (*Evidence).otherNames, "tone": toneOf,
		"text":   func(text string) string { return userfile.Visible(text, "\n") },
		"spoken": t.claim, "metrics": t.metrics, "uses": t.uses, "rowsOf": t.valueHref, "table": t.table, "figure": t.figure, "exhibitRows": t.exhibitHref,
		"about": exhibitID,
	}).Parse(page.Asset(ledgerHTML))
	if err != nil {
		return nil, err
	}
	var body, footer strings.Builder
	if err := layout.Execute(&body, l); err != nil {
		return nil, err
	}
	err = layout.ExecuteTemplate(&footer, "footer", l)
	return &Page{rows, &report.Front{
		Eyebrow: "custody claim ledger", Title: l.Title, Body: html.HTML(body.String()), Footer: html.HTML(footer.String()),
		Style: ledgerCSS, Output: l.howToGetOutput(opts),
	}}, err
}

func (l *Ledger) howToGetOutput(opts report.Options) string {
	switch {
	case opts.RowsOnly:
		return "“custody report " + l.Source + " --out FILE.html” writes one that does."
	case l.file.paper != nil:
		return "“tar -xf " + l.Source + "” gives each trial as evidence/NAME.custody. Then " + report.GetOutput("TRIAL")
	}
	return report.GetOutput("TRIAL")
}
