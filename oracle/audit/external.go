package audit

import (
	"cmp"
	"fmt"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// Scanners is the part of the plan for other tools than custody's own.
type Scanners struct {
	Semgrep bool     `json:"semgrep,omitzero"`
	OSV     *OSVPlan `json:"osv,omitzero"`
	// Dependencies is a blob, which OSV and imported advisories are held against.
	Dependencies   ledger.Digest `json:"dependencies,omitzero"`
	TrustedIndexes []string      `json:"trusted_indexes,omitzero"`
	// Imports are blobs, each an Import.
	Imports []ledger.Digest `json:"imports,omitzero"`
	// Arguments holds each scanner's command line, by its name.
	Arguments map[string][]string `json:"arguments,omitzero"`
}

// Import is what the planner made of another tool's report.
type Import struct {
	// Name is the report's file name. Findings that have no place in the snapshot point at it.
	Name       string     `json:"name"`
	Submission Submission `json:"submission"`
	Advisories []Advisory `json:"advisories,omitzero"`
}

// Scan is the outcome and provenance of one scanner or imported report.
type Scan struct {
	Name string `json:"name"`
	// Outcome is Complete, Partial, or Failed when none of its results can be had.
	Outcome string `json:"outcome"`
	Results int    `json:"results"`

	Image     string `json:"image,omitzero"`
	Reference string `json:"reference,omitzero"`
	// Unit names the record of the run.
	Unit   string `json:"unit,omitzero"`
	Report string `json:"report,omitzero"`
	// Config is the digest of the rules or the database.
	Config ledger.Digest `json:"config,omitzero"`

	// Withheld lists the repository's files that could have told the scanner to look away.
	Withheld       []string `json:"withheld,omitzero"`
	Manifests      []string `json:"manifests,omitzero"`
	Unsupported    []string `json:"unsupported_manifests,omitzero"`
	Excluded       []string `json:"excluded_manifests,omitzero"`
	Unversioned    []string `json:"unversioned_requirements,omitzero"`
	TrustedIndexes []string `json:"trusted_indexes,omitzero"`
}

// scan adds the findings of external scanners and imported reports.
func (a *audit) scan() error {
	plan := a.spec.Scanners
	if plan == nil {
		return nil
	}
	a.later = a.later || plan.Arguments != nil
	var dependencies Dependencies
	if plan.Dependencies != "" {
		if err := a.world.Decode(plan.Dependencies, &dependencies); err != nil {
			return err
		}
	}
	imports := make([]Import, len(plan.Imports))
	for i, blob := range plan.Imports {
		if err := a.world.Decode(blob, &imports[i]); err != nil {
			return err
		}
		if _, listed := a.snapshot.entries[imports[i].Name]; !listed {
			a.snapshot.entries[imports[i].Name] = Entry{Path: imports[i].Name}
		}
	}
	for _, imported := range imports {
		err := a.underContract(Scan{Name: imported.Submission.Proposer.Name, Report: imported.Name}, func(*Scan) error {
			return a.admitAdvisories(imported.Submission, imported.Advisories, &dependencies)
		})
		if err != nil {
			return err
		}
	}
	if plan.Semgrep {
		if err := a.underContract(Scan{Name: Semgrep}, a.scanSemgrep); err != nil {
			return err
		}
	}
	if plan.OSV == nil {
		return nil
	}
	return a.underContract(Scan{Name: OSV}, func(scan *Scan) error { return a.scanOSV(scan, &dependencies) })
}

// underContract derives a scan's outcome from the problems that it raised, so that none can be called complete by oversight.
func (a *audit) underContract(scan Scan, do func(*Scan) error) error {
	findings, problems := len(a.Findings), len(a.Errors)
	if err := do(&scan); err != nil {
		return err
	}
	scan.Results = len(a.Findings) - findings
	if len(a.Errors) > problems {
		scan.Outcome = cmp.Or(scan.Outcome, Partial)
	}
	scan.Outcome = cmp.Or(scan.Outcome, Complete)
	for i := problems; i < len(a.Errors); i++ {
		if a.Errors[i].File == "" {
			a.Errors[i].Unit = cmp.Or(a.Errors[i].Unit, scan.Unit)
		}
	}
	a.Coverage.Scanners = append(a.Coverage.Scanners, scan)
	return nil
}

// fail says that a scan gave nothing that can be used.
func (a *audit) fail(scan *Scan, stage, message string) {
	scan.Outcome = Failed
	a.Errors = append(a.Errors, Problem{Source: scan.Name, Stage: stage, Message: message})
}

// observeAll runs work. A step with no record has a nil observation, and lost says why.
func (a *audit) observeAll(unit string, work *replay.Work) (seen []*record.Observation, lost string, err error) {
	outcome, err := a.world.Observe(unit, work, func(_ int, o *record.Observation) error {
		seen = append(seen, o)
		return nil
	})
	return seen, outcome.Problem(), err
}

// runScanner runs work as the scan's unit. It returns nil, and fails the scan, unless the last step exited by itself.
func (a *audit) runScanner(scan *Scan, work *replay.Work) ([]*record.Observation, error) {
	runtime := a.world.Plan().Runtimes[work.Runtime]
	scan.Unit, scan.Image, scan.Reference = scan.Name, runtime.Image, runtime.Reference
	if argv, planned := a.spec.Scanners.Arguments[scan.Name]; planned {
		work.Steps[len(work.Steps)-1].Argv = argv
	}
	seen, lost, err := a.observeAll(scan.Unit, work)
	if err != nil {
		return nil, err
	}
	if stage, message := breakage(seen[len(seen)-1], lost); stage != "" {
		a.fail(scan, stage, message)
		return nil, nil
	}
	if crowded(string(seen[len(seen)-1].Stdout)) {
		a.overflowed(scan)
		return nil, nil
	}
	return seen, nil
}

// unusable fails a scan whose tool exited with no report that can be trusted.
func (a *audit) unusable(scan *Scan, o *record.Observation, exitedWell bool) {
	if exitedWell {
		a.fail(scan, "invalid_report", "its output is not the report that was asked for"+lastWords(o))
	} else {
		a.fail(scan, "crashed", fmt.Sprintf("it exited with %d%s", *o.ExitCode, lastWords(o)))
	}
}

func (m *markdown) scanners(result *Result) {
	row := m.rows("\n## External scanners\n\n| Scanner | Outcome | Results | Image or report | Rules or database |\n|---|---|---:|---|---|\n")
	var unchecked []candidate.Skip
	for _, scan := range result.Coverage.Scanners {
		row("| %s | %s | %d | %s | %s |\n", scan.Name, scan.Outcome, scan.Results, cmp.Or(scan.Reference, scan.Image, scan.Report), string(scan.Config))
		unchecked = append(unchecked, because("its ecosystem was excluded by the operator", scan.Excluded)...)
		unchecked = append(unchecked, because("it names no lowest version", scan.Unversioned)...)
	}
	m.files("Not checked for advisories", "Why", unchecked)
}
