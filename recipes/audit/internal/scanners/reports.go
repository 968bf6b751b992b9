// Package scanners reads what other tools write: their reports (Gitleaks JSON,
// CycloneDX JSON, SARIF), manifests of dependencies, and OSV's advisories. It is a
// proposer: it reports what they say, and the judge decides what that proves.
package scanners

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"

	judge "github.com/custody/custody/oracle/audit"
)

const hardcodedCredentials = 798

// Report is what one file says. It is unmasked and has not been held
// against the snapshot, so none of it may be stored as it is.
type Report struct {
	// Format is "gitleaks", "cyclonedx" or "sarif".
	Format  string
	Version string
	Items   []Item
	// Failures are the tool's own admissions that it did not finish.
	Failures []string

	Components []Component
	// Unversioned holds the packages whose version the SBOM does not give.
	Unversioned []Component
	Advisories  []judge.Advisory
	// Inventory is set for an SBOM that says nothing about vulnerabilities.
	Inventory bool
}

// Item is one result at a place.
type Item struct {
	// Rule starts with the tool's name.
	Rule, Message, Severity string
	CWE                     int
	// File has slashes, and may be absolute.
	File          string
	Line, EndLine int
	// Snippet is the code that the tool saw there, if it says.
	Snippet string
	// Context is the code around it, from ContextLine on.
	Context     string
	ContextLine int
	// Leak is set for a secret, whose value is in Secret unless the tool redacted it.
	Leak   bool
	Secret string
}

// Component is a package in an SBOM. Outside PyPI its name starts with its ecosystem.
type Component struct {
	Name, Version string
	PyPI          bool
	// Qualifiers is the query of its package URL, outside PyPI.
	Qualifiers string
}

// ParseReport tells the format from the content.
func ParseReport(data []byte) (*Report, error) {
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		return parseGitleaks(data)
	}
	var head struct {
		BOMFormat string     `json:"bomFormat"`
		Runs      []struct{} `json:"runs"`
	}
	switch err := decode(data, &head); {
	case err != nil:
		return nil, err
	case head.BOMFormat == "CycloneDX":
		return parseCycloneDX(data)
	case head.Runs != nil:
		return parseSARIF(data)
	}
	return nil, errors.New("it is not Gitleaks JSON, CycloneDX JSON or SARIF; have the tool write one of those")
}

// decode never quotes the text in an error, since it may be a secret.
func decode(data []byte, into any) error {
	err := json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.SemanticError](err); ok {
		return fmt.Errorf("the value at %q is not what the format has there", wrong.JSONPointer)
	} else if err != nil {
		return errors.New("it is not one whole JSON document; the tool may have been cut off, or have written another format")
	}
	return nil
}

func parseGitleaks(data []byte) (*Report, error) {
	var leaks []struct {
		RuleID, Description, File, Secret string
		StartLine                         int
	}
	if err := decode(data, &leaks); err != nil {
		return nil, err
	}
	report := &Report{Format: "gitleaks"}
	for i, leak := range leaks {
		if leak.RuleID == "" {
			return nil, fmt.Errorf("it is a list, but not Gitleaks JSON: entry %d has no RuleID", i+1)
		}
		report.Items = append(report.Items, Item{
			Rule: "gitleaks:" + leak.RuleID, Message: cmp.Or(leak.Description, leak.RuleID), Severity: "high", CWE: hardcodedCredentials,
			File: strings.ReplaceAll(leak.File, `\`, "/"), Line: leak.StartLine, Leak: true, Secret: leak.Secret,
		})
	}
	return report, nil
}
