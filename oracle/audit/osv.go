package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// The names that the planner and the judge share.
const (
	// OSV names the scanner, its runtime and its unit.
	OSV        = "osv"
	OSVProgram = "osv-scanner"
	// OSVDatabase and OSVPackages are its inputs. The second holds OSVList and OSVConfig.
	OSVDatabase = "osv-database"
	OSVPackages = "osv-packages"
	OSVList     = "poetry.lock"
	OSVConfig   = "empty.toml"
)

// OSVPlan says how OSV-Scanner is run.
type OSVPlan struct {
	// NoDatabase says why it is not run at all.
	NoDatabase string `json:"no_database,omitzero"`
	// The control is a release that the database lists as affected. It is scanned with
	// the others, since OSV-Scanner can report nothing when it has found no database.
	ControlPackage string `json:"control_package,omitzero"`
	ControlVersion string `json:"control_version,omitzero"`
}

// Checkable reports whether OSV-Scanner can be asked about the requirement.
func (r Requirement) Checkable() bool { return r.Version != "" && !r.Foreign }

type osvReport struct {
	Results []struct {
		Packages []osvPackage `json:"packages"`
	} `json:"results"`
}

type osvPackage struct {
	Package struct {
		Name    string `json:"name"`
		Version string `json:"version"`
	} `json:"package"`
	Vulnerabilities []osvRecord `json:"vulnerabilities"`
	// A group holds the records that are aliases of one another.
	Groups []struct {
		IDs         []string `json:"ids"`
		MaxSeverity string   `json:"max_severity"`
	} `json:"groups"`
}

type osvRecord struct {
	ID       string `json:"id"`
	Summary  string `json:"summary"`
	Specific struct {
		CWEs     jsontext.Value `json:"cwe_ids"`
		Severity jsontext.Value `json:"severity"`
	} `json:"database_specific"`
}

// osvWork shows the scanner nothing of the repository: only a list of releases, and empty settings.
func osvWork() *replay.Work {
	const packages = "/inputs/" + OSVPackages + "/"
	env := map[string]string{
		"PATH":                                 "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin:/", // its makers' image has it at the root
		"OSV_SCANNER_LOCAL_DB_CACHE_DIRECTORY": "/inputs/" + OSVDatabase,
		"GOMAXPROCS":                           "2",
	}
	return &replay.Work{Runtime: OSV, Inputs: []string{OSVDatabase, OSVPackages}, Steps: []record.Step{
		{Kind: record.KindFact, Name: "version", Env: env, Argv: []string{OSVProgram, "--version"}},
		{Kind: record.KindCase, Name: "scan", Env: env, Argv: []string{
			OSVProgram, "scan", "source", "--offline", "--no-resolve", "--format", "json", "--all-packages", "--all-vulns",
			"--config", packages + OSVConfig, "--lockfile", packages + OSVList,
		}},
	}}
}

func (a *audit) scanOSV(scan *Scan, d *Dependencies) error {
	plan := a.spec.Scanners.OSV
	scan.Config, scan.TrustedIndexes = a.world.Plan().Inputs[OSVDatabase].Manifest, a.spec.Scanners.TrustedIndexes
	scan.Manifests, scan.Unsupported, scan.Excluded = d.Manifests, nilIfEmpty(d.Unsupported), nilIfEmpty(d.Excluded)
	for _, r := range d.Requirements {
		if r.Version == "" {
			scan.Unversioned = append(scan.Unversioned, fmt.Sprintf("%s:%d", r.File, r.Line))
		}
	}
	for _, skip := range d.Unread {
		stage := "unreadable_manifest"
		if slices.Contains(d.Unsupported, skip.File) {
			stage = "unsupported_manifest"
		}
		a.Errors = append(a.Errors, Problem{Source: OSV, Stage: stage, File: skip.File, Message: skip.Reason})
	}
	switch {
	case plan.NoDatabase != "":
		a.fail(scan, "no_database", plan.NoDatabase)
		return nil
	case !slices.ContainsFunc(d.Requirements, Requirement.Checkable):
		a.fail(scan, "nothing_scanned", "no requirements file, uv.lock or poetry.lock names a version of any package; commit one that does")
		return nil
	}
	seen, err := a.runScanner(scan, osvWork())
	if seen == nil {
		return err
	}
	var report osvReport
	exitedWell := *seen[1].ExitCode == 0 || *seen[1].ExitCode == 1 // 1 says that it found something
	if !exitedWell || json.Unmarshal([]byte(seen[1].Stdout), &report) != nil || report.Results == nil {
		a.unusable(scan, seen[1], exitedWell)
		return nil
	}
	if report.entries() > maxReportResults {
		a.overflowed(scan)
		return nil
	}
	advisories, problems := report.advisories(release{plan.ControlPackage, plan.ControlVersion}, d)
	version, _, _ := strings.Cut(strings.TrimPrefix(string(seen[0].Stdout), OSVProgram+" version: "), "\n")
	proposer := Proposer{Name: OSV, Version: toolText(version), Config: scan.Config, Files: len(d.Manifests)}
	return a.admitAdvisories(Submission{Proposer: proposer, Problems: problems}, advisories, d)
}

func (r *osvReport) entries() (n int) {
	for _, result := range r.Results {
		for _, p := range result.Packages {
			n += len(p.Vulnerabilities) + len(p.Groups)
		}
	}
	return n
}

// advisories reads the report, and holds it to what was asked: silence about a release is not a clean bill.
func (r *osvReport) advisories(control release, d *Dependencies) (advisories []Advisory, problems []Problem) {
	asked, answered, affected := map[release]bool{}, map[release]bool{}, map[release]bool{}
	for _, requirement := range d.Requirements {
		asked[release{requirement.Package, requirement.Version}] = true
	}
	for _, result := range r.Results {
		for _, p := range result.Packages {
			found, of := p.advisories(), release{p.Package.Name, p.Package.Version}
			answered[of], affected[of] = true, affected[of] || len(found) > 0
			if of != control || asked[of] {
				advisories = append(advisories, found...)
			}
		}
	}
	if !affected[control] {
		problems = append(problems, Problem{Source: OSV, Stage: "no_database", Message: toolText(fmt.Sprintf(
			"it found no advisory for %s %s, which the database lists as affected, so it did not read the database", control.name, control.version))})
	}
	for _, r := range d.Requirements {
		if r.Checkable() && !answered[release{r.Package, r.Version}] {
			problems = append(problems, Problem{Source: OSV, Stage: "unscanned_package", File: r.File, Message: fmt.Sprintf("the report leaves out %s %s", r.Package, r.Version)})
		}
	}
	return advisories, problems
}

// advisories gives one for each group of aliases, and one for each record that no group holds.
func (p *osvPackage) advisories() (advisories []Advisory) {
	records, grouped := map[string]osvRecord{}, map[string]bool{}
	for _, record := range p.Vulnerabilities {
		records[record.ID] = record
	}
	add := func(ids []string, score string) {
		advisory := Advisory{Package: p.Package.Name, Version: p.Package.Version, Severity: Severity(score)}
		for _, id := range slices.Sorted(slices.Values(ids)) {
			record := records[id]
			advisory.ID, advisory.Summary = cmp.Or(advisory.ID, id), cmp.Or(advisory.Summary, record.Summary)
			advisory.CWE = cmp.Or(advisory.CWE, FirstCWE(string(record.Specific.CWEs)))
			advisory.Severity = cmp.Or(advisory.Severity, Severity(strings.Trim(string(record.Specific.Severity), `"`)))
			grouped[id] = true
		}
		advisories = append(advisories, advisory)
	}
	for _, group := range p.Groups {
		add(group.IDs, group.MaxSeverity)
	}
	for _, record := range p.Vulnerabilities {
		if !grouped[record.ID] {
			add([]string{record.ID}, "")
		}
	}
	return advisories
}

func nilIfEmpty(list []string) []string { return append([]string(nil), list...) }
