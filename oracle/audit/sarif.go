package audit

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
)

// GitHub's limits on an upload.
const (
	maxSARIFResults = 25_000
	maxSARIFSteps   = 1000
)

type object = map[string]any

// firstSARIF returns the SARIF 2.1.0 log that the first version seals.
func firstSARIF(result *Result, findings []*Finding) ([]byte, error) {
	notifications := []object{}
	for _, problem := range result.Errors {
		notifications = append(notifications, object{"level": "error", "message": sarifText(problem.String())})
	}
	findings = bySeverity(findings)
	if len(findings) > maxSARIFResults {
		notifications = append(notifications, object{"level": "warning", "message": sarifText(fmt.Sprintf(
			"Only the %d most severe of %d findings are here. All are in result.json.", maxSARIFResults, len(findings)))})
		findings = findings[:maxSARIFResults]
	}
	gravest := map[string]*Finding{}
	results := []object{}
	for _, f := range findings {
		gravest[f.Rule] = cmp.Or(gravest[f.Rule], f)
		results = append(results, sarifResult(result.Repository.Prefix, f))
	}
	rules := []object{}
	for _, rule := range slices.Sorted(maps.Keys(gravest)) {
		rules = append(rules, sarifRule(gravest[rule]))
	}
	return indented(object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			"tool":        object{"driver": object{"name": "custody", "version": Version, "rules": rules}},
			"invocations": []object{{"executionSuccessful": result.Status == Complete, "toolExecutionNotifications": notifications}},
			"results":     results,
		}},
	})
}

func bySeverity(findings []*Finding) []*Finding {
	return slices.SortedStableFunc(slices.Values(findings), func(x, y *Finding) int {
		return slices.Index(severities, x.Severity) - slices.Index(severities, y.Severity)
	})
}

func sarifRule(f *Finding) object {
	title, tags := f.Rule, []string{"security"}
	if f.CWE > 0 {
		title += fmt.Sprintf(" (CWE-%d)", f.CWE)
		tags = append(tags, fmt.Sprintf("external/cwe/cwe-%03d", f.CWE))
	}
	score := map[string]string{"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}[f.Severity]
	return object{
		"id":               f.Rule,
		"shortDescription": sarifText(title),
		"fullDescription":  sarifText(title),
		"help":             sarifText("The audit's report.md gives the evidence for each finding of " + title + "."),
		"properties":       object{"tags": tags, "security-severity": score},
	}
}

func sarifResult(prefix string, f *Finding) object {
	result := object{
		"ruleId":              f.Rule,
		"level":               map[string]string{"critical": "error", "high": "error", "medium": "warning", "low": "note"}[f.Severity],
		"message":             sarifText(fmt.Sprintf("%s (%s: %s)", cmp.Or(f.Message, f.Rule), f.Status, f.Reason)),
		"locations":           []object{sarifLocation(prefix, f.File, f.Line, f.EndLine)},
		"partialFingerprints": object{"custody/v1": f.Fingerprint},
		"properties":          object{"id": f.ID, "status": f.Status, "decided_by": f.DecidedBy, "cwe": f.CWE},
	}
	if f.BaselineState != "" {
		result["baselineState"] = map[string]string{NewFinding: "new", ExistingFinding: "unchanged"}[f.BaselineState]
	}
	var flow []object
	for _, step := range f.Evidence {
		if step.Kind == traceEvidence && len(flow) < maxSARIFSteps {
			location := sarifLocation(prefix, step.File, step.Line, step.EndLine)
			location["message"] = sarifText(cmp.Or(step.Note, step.Quote))
			flow = append(flow, object{"location": location})
		}
	}
	if flow != nil {
		result["codeFlows"] = []object{{"threadFlows": []object{{"locations": flow}}}}
	}
	return result
}

// sarifLocation counts the path from the top of the checkout, as code hosts do.
func sarifLocation(prefix, file string, line, endLine int) object {
	var uri strings.Builder
	for _, c := range []byte(path.Join(prefix, file)) {
		if c < 0x80 && wordByte(c) || strings.IndexByte("/.-~", c) >= 0 {
			uri.WriteByte(c)
		} else {
			fmt.Fprintf(&uri, "%%%02X", c)
		}
	}
	return object{"physicalLocation": object{
		"artifactLocation": object{"uri": uri.String()},
		"region":           object{"startLine": line, "endLine": endLine},
	}}
}

// sarifText keeps text from becoming one of SARIF's embedded links.
func sarifText(text string) object {
	return object{"text": strings.ReplaceAll(clip(oneLine(text), 1000), "](", "] (")}
}
