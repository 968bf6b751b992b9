package audit

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/recipes/audit/internal/scanners"
	"github.com/custody/custody/transports/userfile"
)

// RunImpact finds which of the chosen deployments the named OSV advisories touch. It contacts nothing.
func RunImpact(ctx context.Context, advisories []string, deployments Deployments, run capture.Options) (*replay.Result, error) {
	chosen, err := deployments.read()
	if err != nil {
		return nil, err
	}
	var set scanners.Advisories
	for _, name := range advisories {
		text, err := userfile.Read(name, maxOperatorFile)
		if err != nil {
			return nil, err
		}
		if err := set.Add(text); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	inventory, err := takeInventory(&set, chosen)
	if err != nil {
		return nil, err
	}
	draft := capture.NewDraft("")
	defer draft.Close()
	blob, err := addEncoded(draft, inventory)
	if err != nil {
		return nil, err
	}
	return runCompanion(ctx, draft, "audit-impact", release.ImpactVersion, release.ImpactSpec{Inventory: blob}, run)
}

func takeInventory(set *scanners.Advisories, chosen []listed) (*release.Inventory, error) {
	inventory := &release.Inventory{Advisories: set.Listed}
	read := map[string]ledger.Digest{}
	for _, d := range chosen {
		if _, seen := read[d.SBOM]; !seen && d.SBOM != "" {
			sbom, err := readSBOM(set, d.file.Beside(d.SBOM))
			if err != nil {
				return nil, d.errorf("sbom", "%s: %w", d.SBOM, err)
			}
			read[d.SBOM], inventory.SBOMs = sbom.Digest, append(inventory.SBOMs, sbom)
		}
		inventory.Deployments = append(inventory.Deployments, release.Stocked{Deployment: d.planned(), SBOM: read[d.SBOM]})
	}
	return inventory, nil
}

func readSBOM(set *scanners.Advisories, name string) (release.SBOM, error) {
	text, err := userfile.Read(name, maxToolFile)
	if err != nil {
		return release.SBOM{}, err
	}
	report, err := scanners.ParseReport(text)
	if err != nil || report.Format != "cyclonedx" {
		return release.SBOM{}, errors.New("it is not one whole CycloneDX JSON document; write it with `syft IMAGE -o cyclonedx-json`")
	}
	packages := slices.Concat(report.Components, report.Unversioned)
	return release.SBOM{Digest: ledger.Sum(text), Packages: len(packages), Matches: set.Match(packages)}, nil
}
