// Package report writes a verified trial as one HTML file that needs nothing else.
//
// The summary is plain HTML. The rows are data, which report.js shows a page at
// a time and only ever as text. The page's policy allows that script and its
// style sheet, by their digests, and no request of any kind.
package report

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/page"
	"github.com/custody/custody/oracle"
	"github.com/custody/custody/transports/userfile"
)

// maxRows keeps a report within what a browser's tab can hold.
const maxRows = 2_000_000

var (
	//go:embed report.html
	layoutHTML string
	//go:embed report.css
	styleCSS string
	//go:embed text.js
	textJS string
	//go:embed detail.js
	detailJS string
	//go:embed report.js
	tableJS string
)

// ShownBytes is how much of each stream and file a report holds.
const ShownBytes = maxTextBytes

// Mark is near the start of every report, and tells one from a page of the user's.
const Mark = " · custody</title>"

// Write writes the report. The same evidence always gives the same bytes.
func Write(w io.Writer, v *evidence.Verified) error {
	if count := v.Summary.Verdicts.Count; count > maxRows {
		return fmt.Errorf("the trial has %d rows, and a report holds at most %d; `custody show --format csv` prints them all", count, maxRows)
	}
	return write(w, v, v.Rows)
}

func write(w io.Writer, v *evidence.Verified, rows func(func(*evidence.Row) error) error) error {
	data, counts := newData(), newCounts()
	err := rows(func(row *evidence.Row) error {
		counts.add(row)
		return data.add(row)
	})
	if err == nil {
		err = data.flush()
	}
	if err != nil {
		return err
	}
	layout, err := template.New("report").Funcs(template.FuncMap{
		"text": func(text string) string { return userfile.Visible(text, "") }, "words": words, "number": number, "tone": toneOf,
	}).Parse(page.Asset(layoutHTML))
	if err != nil {
		return err
	}
	style, script := page.Style(styleCSS), page.Asset(textJS+detailJS+tableJS)
	others, journaled := v.OtherTrials()
	return layout.Execute(w, map[string]any{
		"Policy": page.Policy(style, script), "Style": template.CSS(style), "Script": template.JS(script),
		"Evidence": v, "Gaps": evidence.Gaps(v.Result), "Others": others, "Journaled": journaled,
		"Summary": counts.summary(oracle.KindOf(v.Plan), cmp.Or(v.Summary.Metrics["repetitions"], "1") != "1"), "Outcomes": outcomes, "Blocks": data.blocks,
	})
}
