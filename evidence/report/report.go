// Package report writes verified trials as one HTML file that needs nothing else.
//
// The answer to the trials' question is plain HTML, from evidence/compare. The rows are
// data, which the script shows a page at a time and only ever as text. The page's policy
// allows that script and its style sheet, by their digests, and no request of any kind.
package report

import (
	"fmt"
	"slices"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/oracle"
)

// maxRows keeps a page within what a browser's tab can hold.
const maxRows = 2_000_000

// Mark is near the start of every page, and tells one from a page of the user's.
const Mark = " · custody</title>"

// Trial is a verified trial, and the name that the page and its queries give it.
type Trial struct {
	Name string
	*evidence.Verified
}

// Options say what a page holds.
type Options struct {
	// Apart gives each trial its own answer, where otherwise those of one kind are compared.
	Apart bool
	// RowsOnly leaves out all raw output and source text.
	RowsOnly bool
	// AllowSecrets is as in evidence.ExportOptions.
	AllowSecrets []string
}

// Page is ready to be written. The same evidence always gives the same bytes.
type Page struct {
	opts Options
	// trials are so many that were given, and then the stages that made their inputs.
	trials     []Trial
	given      int
	groups     []*group
	sheets     []*sheet
	details    *details
	selections map[string][]Selection
}

// group is trials that have one answer, and whose rows stand side by side.
type group struct {
	trials []Trial
	// stage says that its one trial is here only since it made another's input.
	stage bool
	// samples is nil unless some run wrote an evaluation's log.
	runs, samples *sheet
	answer        *answer
}

// Build reads the trials' rows. It fails with an *evidence.SecretsError if the page would hold a secret.
func Build(trials []Trial, opts Options) (*Page, error) {
	p := &Page{opts: opts, trials: slices.Clone(trials), given: len(trials), details: newDetails(), selections: map[string][]Selection{}}
	for _, t := range trials {
		p.join(t)
	}
	for _, t := range trials {
		p.addStages(t)
	}
	if rows := p.Rows(); rows > maxRows {
		return nil, fmt.Errorf("there are %d rows, and a page holds at most %d; `custody show --format csv` prints them all", rows, maxRows)
	}
	for _, g := range p.groups {
		if err := p.fill(g); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// Rows counts the verdicts of the page's trials, and of their stages.
func (p *Page) Rows() (rows int64) {
	for _, t := range p.trials {
		rows += t.Summary.Verdicts.Count
	}
	return rows
}

func (p *Page) join(t Trial) {
	for _, g := range p.groups {
		if first := g.trials[0]; !p.opts.Apart && first.hasRuns() && t.hasRuns() && first.subject() == t.subject() {
			g.trials = append(g.trials, t)
			return
		}
	}
	p.groups = append(p.groups, &group{trials: []Trial{t}})
}

func (p *Page) addStages(t Trial) {
	for _, upstream := range t.Upstream() {
		if p.nameOf(upstream.Trial.Reference()) != "" {
			continue
		}
		stage := Trial{upstream.Trial.Header.Trial, upstream}
		for slices.ContainsFunc(p.trials, func(other Trial) bool { return other.Name == stage.Name }) {
			stage.Name = upstream.Plan.Recipe + "/" + stage.Name
		}
		p.trials = append(p.trials, stage)
		p.groups = append(p.groups, &group{trials: []Trial{stage}, stage: true})
	}
}

// subject is what a trial's rows are about. It decides the page's words.
type subject int

const (
	plainCases subject = iota
	// toolsOnFlaws and programsWithFlaws both run flawed and fixed variants. One asks what a tool reports, the other what they print.
	toolsOnFlaws
	programsWithFlaws
	auditFindings
)

func (t Trial) subject() subject {
	switch kind := oracle.KindOf(t.Plan); {
	case kind.Findings:
		return auditFindings
	case kind.GroupNoun != "weakness":
		return plainCases
	case slices.ContainsFunc(t.Plan.Judges, judgesReports):
		return toolsOnFlaws
	}
	return programsWithFlaws
}

func (t Trial) hasRuns() bool { return t.subject() != auditFindings && len(t.Summary.Contexts) > 0 }
