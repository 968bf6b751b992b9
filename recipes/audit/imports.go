package audit

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"deps.dev/util/pypi"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/audit/internal/propose"
	"github.com/custody/custody/recipes/audit/internal/scanners"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/transports/secrets"
	"github.com/custody/custody/transports/userfile"
)

// importedReport is unmasked, and is never stored.
type importedReport struct {
	*scanners.Report
	name string
}

func (p *planner) readImports() error {
	for _, name := range p.Tools.Imports {
		data, err := userfile.Read(name, maxToolFile)
		if err != nil {
			return fmt.Errorf("--import: %w", err)
		}
		report, err := scanners.ParseReport(data)
		if err != nil {
			return fmt.Errorf("--import %s: %w", name, err)
		}
		for _, item := range report.Items {
			p.reported = append(p.reported, secrets.Reported(item.Secret)...)
		}
		p.imports = append(p.imports, importedReport{report, filepath.Base(name)})
	}
	return nil
}

// addComponents adds the packages that only an SBOM names, and spells each advisory's release as the manifests do.
func (p *planner) addComponents(d *judge.Dependencies) {
	key := func(name, version string) string { return name + " " + pypi.CanonVersion(version) }
	spelled := map[string]string{}
	for _, r := range d.Requirements {
		spelled[key(r.Package, r.Version)] = r.Version
	}
	for _, report := range p.imports {
		for _, c := range report.Components {
			if _, known := spelled[key(c.Name, c.Version)]; !known {
				spelled[key(c.Name, c.Version)] = c.Version
				d.Requirements = append(d.Requirements, judge.Requirement{
					File: report.name, Line: 1, Package: c.Name, Version: c.Version,
					Origin: "an SBOM and no manifest", Foreign: !c.PyPI || !scanners.IsRelease(c.Name, c.Version),
				})
			}
		}
		for i, advisory := range report.Advisories {
			report.Advisories[i].Version = spelled[key(advisory.Package, advisory.Version)]
		}
	}
}

func (p *planner) submitImports() error {
	if len(p.imports) == 0 {
		return nil
	}
	placer := newPlacer(p)
	for _, report := range p.imports {
		imported := placer.place(report)
		if report.Inventory && !p.Tools.runsOSV() {
			imported.Submission.Problems = append(imported.Submission.Problems, judge.Problem{Source: report.Format, Stage: "nothing_scanned",
				Message: report.name + " lists components and no vulnerabilities; pass --osv-db to have them checked"})
		}
		blob, err := addEncoded(p.draft, imported)
		if err != nil {
			return fmt.Errorf("--import %s: %w", report.name, err)
		}
		p.spec.Scanners.Imports = append(p.spec.Scanners.Imports, blob)
	}
	return nil
}

// placer finds another tool's results in the snapshot.
type placer struct {
	*planner
	files map[string]snapshot.File
	// ignored holds the files and folders that the audit leaves out on purpose.
	ignored map[string]bool
	texts   map[string]string
	// lines and unmasked hold the files that results have named so far.
	lines, unmasked map[string][]string
}

func newPlacer(p *planner) *placer {
	placer := &placer{
		planner: p, files: map[string]snapshot.File{}, ignored: map[string]bool{}, texts: p.maskedTexts(),
		lines: map[string][]string{}, unmasked: map[string][]string{},
	}
	for _, file := range p.snapshot.Files {
		placer.files[file.Path] = file
	}
	for _, name := range slices.Concat(p.snapshot.Excluded, p.snapshot.Quarantined) {
		placer.ignored[name] = true
	}
	return placer
}

func (p *placer) mask(text string) string { return p.tree.Masker.Mask(text, secrets.Find(text)) }

func (p *placer) place(report importedReport) judge.Import {
	var proposal candidate.Proposal
	var leaks []judge.Lead
	files := map[string]bool{}
	for _, item := range report.Items {
		file, ignored := p.resolve(item.File)
		if ignored {
			continue
		}
		files[file] = true
		c := candidate.Candidate{
			Rule: p.mask(item.Rule), CWE: item.CWE, Severity: item.Severity, Message: p.mask(item.Message),
			File: secrets.MaskTokens(file), Line: max(1, item.Line), EndLine: max(1, item.Line, item.EndLine), Basis: candidate.Suspicion,
		}
		if item.Leak {
			leaks = append(leaks, p.leak(c, item, file, report.name))
			continue
		}
		if p.stands(item, c) {
			c.Basis = candidate.Match
		}
		proposal.Candidates = append(proposal.Candidates, c)
	}
	imported := judge.Import{Name: report.name}
	imported.Submission = p.tree.Submit(judge.Proposer{Name: report.Format, Version: p.mask(report.Version), Files: len(files)}, &proposal, p.spec.Config)
	imported.Submission.Leads = append(imported.Submission.Leads, leaks...)
	for _, failure := range report.Failures {
		imported.Submission.Problems = append(imported.Submission.Problems,
			judge.Problem{Source: report.Format, Stage: "scanner_error", Message: fmt.Sprintf("%s: %.500s", report.name, p.mask(failure))})
	}
	for _, advisory := range report.Advisories {
		advisory.Summary = p.mask(advisory.Summary)
		imported.Advisories = append(imported.Advisories, advisory)
	}
	return imported
}

// resolve turns a tool's path into the snapshot's. An absolute one, which may be
// from another machine, names the file with the longest path that it ends in.
func (p *placer) resolve(given string) (file string, ignored bool) {
	given = path.Clean(given)
	tries := []string{given, strings.TrimPrefix(given, path.Clean(p.snapshot.Prefix)+"/"), strings.TrimPrefix(given, path.Clean(filepath.ToSlash(p.dir))+"/")}
	if path.IsAbs(given) || strings.Contains(given, ":/") {
		for rest, more := given, true; more; _, rest, more = strings.Cut(rest, "/") {
			tries = append(tries, rest)
		}
	}
	for _, name := range tries {
		if _, held := p.files[name]; held {
			return name, false
		}
		for ; name != path.Dir(name); name = path.Dir(name) {
			ignored = ignored || p.ignored[name]
		}
		if ignored {
			break
		}
	}
	return given, ignored
}

// stands reports whether a tool's result is one in this snapshot: its lines exist, and what it quotes, if anything, is there.
func (p *placer) stands(item scanners.Item, c candidate.Candidate) bool {
	if p.lines[c.File] == nil {
		p.lines[c.File] = strings.Split(p.texts[c.File], "\n")
	}
	lines := p.lines[c.File]
	holds := func(quote string, from, to int) bool {
		quote = strings.TrimSpace(strings.ReplaceAll(p.mask(quote), "\r\n", "\n"))
		return 1 <= from && from <= len(lines) && strings.Contains(strings.Join(lines[from-1:min(to, len(lines))], "\n"), quote)
	}
	if item.Line < 1 || c.EndLine > len(lines) {
		return false
	}
	// For a call that spans lines, Bandit quotes another line than it names, and gives the context rightly.
	return holds(item.Snippet, c.Line, c.EndLine) ||
		strings.TrimSpace(item.Context) != "" && holds(item.Context, item.ContextLine, item.ContextLine+strings.Count(item.Context, "\n"))
}

// leak is a match only where the reported value is in the file today. One from a file
// that is gone, as in a scan of history, is still a leak, and points at the report.
func (p *placer) leak(c candidate.Candidate, item scanners.Item, file, report string) judge.Lead {
	if _, held := p.files[file]; held && p.unmasked[file] == nil {
		text, _ := propose.Text(p.files[file])
		p.unmasked[file] = strings.Split(text, "\n")
	}
	lines := p.unmasked[file]
	line, marker := 0, ""
	if reported := secrets.Reported(item.Secret); len(reported) > 0 {
		line, marker = reported[0].LineIn(lines, item.Line), reported[0].Marker
	}
	subject := cmp.Or(marker, "redacted")
	switch {
	case line > 0:
		c.Line, c.Basis = line, candidate.Match
	case marker != "" || c.Line > len(lines):
		c.Message += fmt.Sprintf(" (It was at %s:%d, and is not there in this snapshot.)", c.File, c.Line)
		c.File, c.Line, subject = report, 1, c.File+" "+subject
	}
	c.EndLine = c.Line
	return judge.Lead{Candidate: c, Subject: subject}
}
