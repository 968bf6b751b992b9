package audit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/capture"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/recipes/audit/internal/scanners"
)

// osvImage is OSV-Scanner 2.7.0.
const osvImage = "ghcr.io/google/osv-scanner@sha256:4f3b7e2c64b9d38a5febc5a7e4a3dfef1d1362f726dea7a2ef4762b46469fcd0"

var osvArguments = []string{
	judge.OSVProgram, "scan", "source", "--offline", "--no-resolve", "--format", "json", "--all-packages", "--all-vulns",
	"--config", "/inputs/" + judge.OSVPackages + "/" + judge.OSVConfig, "--lockfile", "/inputs/" + judge.OSVPackages + "/" + judge.OSVList,
}

func (p *planner) trustIndexes() error {
	for _, typed := range p.Tools.TrustedIndexes {
		index, ok := scanners.Index(typed)
		if !ok {
			return fmt.Errorf("--osv-trusted-index: %q is not an http or https URL", typed)
		}
		p.spec.Scanners.TrustedIndexes = slices.Compact(slices.Sorted(slices.Values(append(p.spec.Scanners.TrustedIndexes, index))))
	}
	return nil
}

// prepareOSV stages the database. Without one the audit goes on, and is partial.
func (p *planner) prepareOSV() error {
	if !p.Tools.runsOSV() {
		return nil
	}
	plan := &judge.OSVPlan{}
	p.spec.Scanners.OSV, p.spec.Scanners.Arguments[judge.OSV] = plan, osvArguments
	if p.Tools.OSVDatabase == "" {
		plan.NoDatabase = "there is no database, and OSV is never asked online; name OSV's all.zip for PyPI with --osv-db"
		return nil
	}
	database, err := scanners.ReadDatabase(p.Tools.OSVDatabase)
	if err != nil {
		plan.NoDatabase = fmt.Sprintf("the database cannot be used (%v); --osv-db takes OSV's all.zip for PyPI, or a folder of advisories", err)
		return nil
	}
	plan.ControlPackage, plan.ControlVersion = database.Package, database.Version
	if err := p.addScannerRuntime(judge.OSV, p.Tools.OSVImage, osvImage, judge.OSVProgram); err != nil {
		return err
	}
	_, err = p.draft.AddInput(judge.OSVDatabase, []capture.InputFile{
		capture.DataFile("osv-scalibr/PyPI/all.zip", database.Zip),
		{Path: "osv-scanner", Link: "osv-scalibr"}, // where versions before 2.5 look
	}, record.Input{})
	return err
}

// planDependencies reads the manifests, for OSV and for imported advisories.
func (p *planner) planDependencies() (err error) {
	if !p.Tools.runsOSV() && !slices.ContainsFunc(p.imports, func(r importedReport) bool { return len(r.Advisories) > 0 }) {
		return nil
	}
	var names []string
	for _, entry := range p.tree.Manifest.Files {
		names = append(names, entry.Path)
	}
	for _, skip := range p.tree.Manifest.Omitted.Skipped {
		names = append(names, skip.File)
	}
	dependencies := scanners.ReadManifests(slices.Compact(slices.Sorted(slices.Values(names))), p.maskedTexts(), p.Tools.ExcludedEcosystems)
	p.addComponents(&dependencies)
	if p.spec.Scanners.Dependencies, err = addEncoded(p.draft, dependencies); err != nil {
		return err
	}
	plan := p.spec.Scanners.OSV
	if plan == nil || plan.NoDatabase != "" {
		return nil
	}
	_, err = p.draft.AddInput(judge.OSVPackages, []capture.InputFile{
		capture.DataFile(judge.OSVList, releaseList(plan, dependencies.Requirements)), capture.DataFile(judge.OSVConfig, nil),
	}, record.Input{})
	return err
}

// releaseList writes the releases to look up, as a lock file. OSV-Scanner is not given the
// manifests themselves: it passes over requirements that it finds hard to read, and says nothing.
func releaseList(plan *judge.OSVPlan, requirements []judge.Requirement) []byte {
	const entry = "[[package]]\nname = %q\nversion = %q\n"
	entries := []string{fmt.Sprintf(entry, plan.ControlPackage, plan.ControlVersion)}
	for _, r := range requirements {
		if r.Checkable() {
			entries = append(entries, fmt.Sprintf(entry, r.Package, r.Version))
		}
	}
	return []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(entries))), "\n"))
}
