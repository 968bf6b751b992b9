package scanners

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"

	"deps.dev/util/pypi"
	"github.com/go-json-experiment/json/jsontext"

	judge "github.com/custody/custody/oracle/audit"
)

type bomComponent struct {
	Ref        string         `json:"bom-ref"`
	Name       string         `json:"name"`
	Version    string         `json:"version"`
	PURL       string         `json:"purl"`
	Components []bomComponent `json:"components"`
}

// bomVulnerability has no field for the analysis: as with a suppression, the audit decides for itself.
type bomVulnerability struct {
	ID          string `json:"id"`
	Description string `json:"description"`
	CWEs        []int  `json:"cwes"`
	Ratings     []struct {
		Severity string         `json:"severity"`
		Score    jsontext.Value `json:"score"`
	} `json:"ratings"`
	Affects []struct {
		Ref string `json:"ref"`
	} `json:"affects"`
}

func parseCycloneDX(data []byte) (*Report, error) {
	var bom struct {
		Version         string             `json:"specVersion"`
		Components      []bomComponent     `json:"components"`
		Vulnerabilities []bomVulnerability `json:"vulnerabilities"`
	}
	if err := decode(data, &bom); err != nil {
		return nil, err
	}
	report := &Report{Format: "cyclonedx", Version: bom.Version, Inventory: bom.Vulnerabilities == nil}
	byRef := map[string]Component{}
	for queue := bom.Components; len(queue) > 0; queue = append(queue[1:], queue[0].Components...) {
		component := queue[0].component()
		byRef[cmp.Or(queue[0].Ref, queue[0].PURL)] = component
		if component.Version != "" { // without one it is a file, or the like
			report.Components = append(report.Components, component)
		} else if queue[0].PURL != "" {
			report.Unversioned = append(report.Unversioned, component)
		}
	}
	for _, vulnerability := range bom.Vulnerabilities {
		advisory := vulnerability.advisory()
		if len(vulnerability.Affects) == 0 {
			report.Failures = append(report.Failures, fmt.Sprintf("%s names no component that it affects", advisory.ID))
		}
		for _, affected := range vulnerability.Affects {
			component, listed := byRef[affected.Ref]
			if !listed {
				component = bomComponent{Name: affected.Ref, PURL: affected.Ref}.component()
			}
			advisory.Package, advisory.Version = component.Name, component.Version
			report.Advisories, report.Components = append(report.Advisories, advisory), append(report.Components, component)
		}
	}
	return report, nil
}

// component reads a package URL, pkg:TYPE/NAME@VERSION?QUALIFIERS, where there is one.
func (c bomComponent) component() Component {
	purl, qualifiers, _ := strings.Cut(c.PURL, "?")
	purl, isPackage := strings.CutPrefix(purl, "pkg:")
	if !isPackage {
		return Component{Name: "other/" + c.Name, Version: c.Version}
	}
	name, version := purl, c.Version
	if at := strings.LastIndexByte(purl, '@'); at > 0 && purl[at-1] != '/' {
		name = purl[:at]
		version, _ = url.PathUnescape(purl[at+1:]) // a version that is no text is no version
	}
	if name, isPython := strings.CutPrefix(name, "pypi/"); isPython {
		return Component{Name: pypi.CanonPackageName(name), Version: version, PyPI: true}
	}
	return Component{Name: name, Version: version, Qualifiers: qualifiers}
}

func (v bomVulnerability) advisory() judge.Advisory {
	advisory := judge.Advisory{ID: cmp.Or(v.ID, "unnamed"), Summary: v.Description, CWE: max(0, element(v.CWEs, new(0)))}
	for _, rating := range v.Ratings {
		advisory.Severity = cmp.Or(advisory.Severity, judge.Severity(rating.Severity), judge.Severity(string(rating.Score)))
	}
	return advisory
}
