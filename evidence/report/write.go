package report

import (
	"embed"
	"html/template"
	"io"
	"io/fs"
	"slices"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/internal/page"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/userfile"
)

var (
	//go:embed report.html
	layoutHTML string
	//go:embed report.css
	styleCSS string
	//go:embed script/*.js
	modules embed.FS
)

// Front is what a page shows above the trials' own answers, such as a paper's claims.
type Front struct {
	Eyebrow, Title string
	// Body and Footer are trusted, and Style joins the page's style sheet.
	Body, Footer template.HTML
	Style        string
	// Output says how to get the raw output that the page lacks.
	Output string
}

// view is what the template reads.
type view struct {
	Front
	Policy string
	Sheet  template.CSS
	Script template.JS

	// Given are the trials that were asked for, and Trials those and their stages.
	Given, Trials []Trial
	Answers       []*answer
	LeftOut       string
	RowsOnly      bool
	// Index is the packed sheets.
	Index   template.HTML
	Details *details
}

// Write writes the page. Front is nil for a page of trials alone.
func (p *Page) Write(w io.Writer, front *Front) error {
	v, err := p.view(front)
	if err != nil {
		return err
	}
	layout, err := template.New("report").Funcs(template.FuncMap{
		"text": func(text string) string { return userfile.Visible(text, "") }, "words": words, "number": number, "tone": toneOf,
		"lines": func(text string) string { return userfile.Visible(text, "\n") },
		"gaps":  func(t Trial) []string { return evidence.Gaps(t.Result) }, "excluded": excludedBy, "origin": p.origin,
		"attempts": attempts, "countsTestCases": func(t Trial) bool { return t.Summary.Metrics["subjects"] != "" },
		"packed": func(base64 string) template.HTML { return template.HTML(base64) },
		"placed": func(a *answer, s *section, first bool) placed { return placed{a, s, first} },
	}).Parse(page.Asset(layoutHTML))
	if err != nil {
		return err
	}
	// The details get the room that the rest leaves.
	var rest byteCounter
	if err := layout.Execute(&rest, v); err != nil {
		return err
	}
	if err := p.details.fit(maxPageBytes - int(rest)); err != nil {
		return err
	}
	v.Details, v.LeftOut = p.details, p.details.leftOut()
	if v.LeftOut != "" && len(v.Answers) > 0 {
		first := *v.Answers[0]
		first.Caveats = append(slices.Clip(first.Caveats), caveat{"plain", link{"Some output is too long for this page.", "#left-out"}})
		v.Answers[0] = &first
	}
	return layout.Execute(w, v)
}

// placed is a section, and whether it is the first of its answer.
type placed struct {
	Answer *answer
	*section
	First bool
}

type byteCounter int

func (c *byteCounter) Write(data []byte) (int, error) {
	*c += byteCounter(len(data))
	return len(data), nil
}

func (p *Page) view(front *Front) (*view, error) {
	v := &view{Given: p.trials[:p.given], Trials: p.trials, RowsOnly: p.opts.RowsOnly, Details: new(details)}
	if front == nil {
		front = p.front()
	}
	v.Front = *front
	for _, g := range p.groups {
		if !g.stage {
			v.Answers = append(v.Answers, g.answer)
		}
	}
	index, _, err := p.details.pack(map[string]any{"sheets": p.sheets, "outcomes": outcomes, "selections": p.resolveSelections()})
	if err != nil {
		return nil, err
	}
	script, err := joinModules()
	style := page.Style(styleCSS + front.Style)
	v.Policy, v.Sheet, v.Script, v.Index = page.Policy(style, script), template.CSS(style), template.JS(script), template.HTML(index)
	return v, err
}

func (p *Page) front() *Front {
	var recipes []string
	seen := map[string]bool{}
	for _, t := range p.trials[:p.given] {
		if recipe := t.Trial.Header.Recipe; !seen[recipe] {
			seen[recipe], recipes = true, append(recipes, recipe)
		}
	}
	target := "TRIAL"
	if len(p.trials) == 1 {
		target = p.trials[0].Trial.Header.Trial
	}
	return &Front{Eyebrow: "custody report", Title: strings.Join(recipes, ", "), Output: GetOutput(target)}
}

// GetOutput says how to get all of a trial's output.
func GetOutput(target string) string {
	return "“custody replay " + target + " --out DIR” writes every file and long stream, and “custody show " + target + " --rows” prints the rest."
}

func attempts(t Trial) string {
	others, journaled := t.OtherTrials()
	if !journaled {
		return "unknown, since no journal came with the trial"
	}
	return number(len(others)) + " on the same inputs in the author's own journal, which is a lower bound"
}

// moduleSyntax is all of it that the script's modules use: imports on one line, and exported declarations.
var moduleSyntax = lazy.Regexp(`(?m)^(import .*;\n|export )`)

// joinModules makes one script of them, since a page that is one file cannot import. Each
// only declares, and no two declare one name, so their order does not matter.
func joinModules() (string, error) {
	names, err := fs.Glob(modules, "script/*.js")
	var script strings.Builder
	for _, name := range names {
		source, _ := modules.ReadFile(name) // Glob has just found it
		script.WriteString(moduleSyntax().ReplaceAllString(page.Asset(string(source)), ""))
	}
	return script.String() + "await main();\n", err
}
