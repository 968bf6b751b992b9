package findings

import (
	"bytes"
	_ "embed"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"
	"unicode"

	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
)

// mostLeading is how many causes the report's first table holds.
const mostLeading = 10

//go:embed report.tmpl
var reportText string

var reportTemplate = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("report").Funcs(template.FuncMap{
		"e":        func(value any) string { return audit.EscapeMarkdown(fmt.Sprint(value)) },
		"code":     codeBlock,
		"join":     strings.Join,
		"standing": Standing,
		"aside":    Aside,
		"ranked":   Ranked,
		"inc":      func(i int) int { return i + 1 },
	}).Parse(reportText))
})

// Files returns the files of a verified trial: those that its receipt seals and, for an audit that seals none, its report and SARIF.
func Files(trial *replay.Result) (map[string][]byte, error) {
	result, isAudit := trial.Value.(*audit.Result)
	if !isAudit || trial.Plan.Workflow == audit.Version {
		return trial.Outputs, nil
	}
	files := maps.Clone(trial.Outputs)
	var markdown []byte
	var reportErr, sarifErr error
	var writing sync.WaitGroup
	writing.Go(func() { markdown, reportErr = report(result) })
	files[audit.SARIFFile], sarifErr = SARIF(result, trial.Plan.Workflow)
	writing.Wait()
	files[audit.ReportFile] = markdown
	return files, errors.Join(reportErr, sarifErr)
}

type page struct {
	*audit.Result
	Tally   string
	Leading []Group
	// Sections holds the groups of each tier that has any.
	Sections [][]Group
}

func report(result *audit.Result) ([]byte, error) {
	groups := Rank(result.Findings)
	p := page{Result: result, Tally: Tally(groups)}
	for i, group := range groups {
		if group.Tier <= Hardening && i < mostLeading {
			p.Leading = append(p.Leading, group)
		}
		if i == 0 || groups[i-1].Tier != group.Tier {
			p.Sections = append(p.Sections, nil)
		}
		last := len(p.Sections) - 1
		p.Sections[last] = append(p.Sections[last], group)
	}
	var text bytes.Buffer
	err := reportTemplate().Execute(&text, p)
	return text.Bytes(), err
}

// Omissions lists each path that was not audited, and why.
func (p page) Omissions() (rows [][2]string) {
	c := p.Coverage
	for _, skip := range slices.Concat(c.Unreadable, c.Unanalysed, c.Skipped) {
		rows = append(rows, [2]string{skip.File, skip.Reason})
	}
	return slices.Concat(rows, because("excluded by the operator", c.Excluded),
		because("instructions for agents, quarantined", c.Quarantined), because("uncommitted change", c.Uncommitted))
}

// Unchecked lists what the scanners did not check for advisories, and why.
func (p page) Unchecked() (rows [][2]string) {
	for _, scan := range p.Coverage.Scanners {
		rows = slices.Concat(rows, because("its ecosystem was excluded by the operator", scan.Excluded), because("it names no lowest version", scan.Unversioned))
	}
	return rows
}

// Changed lists the files that differ from the baseline's, and how.
func (p page) Changed() [][2]string {
	files := p.Baseline.Files
	return slices.Concat(because("added", files.Added), because("modified", files.Modified), because("deleted", files.Deleted))
}

func because(reason string, paths []string) (rows [][2]string) {
	for _, path := range paths {
		rows = append(rows, [2]string{path, reason})
	}
	return rows
}

// codeBlock fences text so that nothing in it can close the block, steer a terminal or reorder a line.
func codeBlock(text string) string {
	text = strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && !unicode.IsGraphic(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	fence := "```"
	for strings.Contains(text, fence) {
		fence += fence
	}
	return fence + "\n" + text + "\n" + fence
}
