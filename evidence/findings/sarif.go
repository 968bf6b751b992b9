package findings

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
)

// GitHub's limits on an upload.
const (
	maxResults = 25_000
	maxSteps   = 1000
)

type object = map[string]any

var (
	levels = map[string]string{"critical": "error", "high": "error", "medium": "warning", "low": "note"}
	scores = map[string]string{"critical": "9.5", "high": "8.0", "medium": "5.5", "low": "2.0"}
	states = map[string]string{audit.NewFinding: "new", audit.ExistingFinding: "unchanged"}
)

// SARIF returns an audit's reportable findings, in their rank, as a SARIF 2.1.0 log.
func SARIF(result *audit.Result, version string) ([]byte, error) {
	notifications := []object{}
	for _, problem := range result.Errors {
		notifications = append(notifications, object{"level": "error", "message": message(problem.String())})
	}
	exported := Ranked(result.Exported())
	if len(exported) > maxResults {
		notifications = append(notifications, object{"level": "warning", "message": message(fmt.Sprintf(
			"Only the first %d of %d findings are here. All are in result.json.", maxResults, len(exported)))})
		exported = exported[:maxResults]
	}
	log := sarifLog{prefix: result.Repository.Prefix, hashes: lineHashes(result.Findings)}
	results, rules := []object{}, map[string]object{}
	for _, f := range exported {
		results = append(results, log.result(f))
		if rules[f.Rule] == nil {
			rules[f.Rule] = describeRule(f)
		}
	}
	described := []object{}
	for _, id := range slices.Sorted(maps.Keys(rules)) {
		described = append(described, rules[id])
	}
	data, err := json.Marshal(object{
		"$schema": "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json",
		"version": "2.1.0",
		"runs": []object{{
			// GitHub closes the alerts that an upload of the same category lacks. The category ends at the last slash.
			"automationDetails": object{"id": strings.TrimSuffix("custody/"+cmp.Or(log.prefix, result.Repository.ID), "/") + "/"},
			"tool":              object{"driver": object{"name": "custody", "version": version, "rules": described}},
			"invocations":       []object{{"executionSuccessful": result.Status == audit.Complete, "toolExecutionNotifications": notifications}},
			"results":           results,
		}},
	}, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(data, '\n'), err
}

type sarifLog struct {
	// prefix leads from the top of the checkout, where code hosts count paths from.
	prefix string
	hashes map[*audit.Finding]string
}

// lineHashes gives each finding the only identity that GitHub reads: its fingerprint, and which of that fingerprint's findings it is.
func lineHashes(findings []*audit.Finding) map[*audit.Finding]string {
	hashes, seen := map[*audit.Finding]string{}, map[string]int{}
	for _, f := range findings {
		seen[f.Fingerprint]++
		hashes[f] = fmt.Sprintf("%.16s:%d", f.Fingerprint, seen[f.Fingerprint])
	}
	return hashes
}

func describeRule(f *audit.Finding) object {
	title, tags := f.Rule, []string{"security"}
	if f.CWE > 0 {
		title += fmt.Sprintf(" (CWE-%d)", f.CWE)
		tags = append(tags, fmt.Sprintf("external/cwe/cwe-%03d", f.CWE))
	}
	if f.Hardening {
		tags = append(tags, "hardening")
	}
	return object{
		"id":               f.Rule,
		"shortDescription": message(title),
		"fullDescription":  message(title),
		"help":             message("The audit's report.md gives the evidence for each finding of " + title + "."),
		"properties":       object{"tags": tags, "security-severity": scores[f.Severity]},
	}
}

func (l sarifLog) result(f *audit.Finding) object {
	level, verdict := levels[f.Severity], Standing(f)+": "+cmp.Or(Aside(f), f.Reason)
	if TierOf(f) != Fault {
		level = "note"
	}
	result := object{
		"ruleId":              f.Rule,
		"level":               level,
		"message":             message(fmt.Sprintf("%s (%s)", cmp.Or(f.Message, f.Rule), verdict)),
		"locations":           []object{l.location(f.File, f.Line, f.EndLine)},
		"partialFingerprints": object{"custody/v1": f.Fingerprint, "primaryLocationLineHash": l.hashes[f]},
		"properties":          object{"id": f.ID, "status": f.Status, "decided_by": f.DecidedBy, "cwe": f.CWE, "hardening": f.Hardening, "fixture": f.Fixture},
	}
	if f.BaselineState != "" {
		result["baselineState"] = states[f.BaselineState]
	}
	var places, flow []object
	for _, step := range f.Evidence {
		if step.Kind == "trace" && len(places) < maxSteps {
			place := l.location(step.File, step.Line, step.EndLine)
			place["message"] = message(cmp.Or(step.Note, step.Quote))
			places, flow = append(places, place), append(flow, object{"location": place})
		}
	}
	switch {
	case places == nil:
	case f.Basis == candidate.Match: // its steps are other places to look at, and nothing flows between them
		for i, place := range places {
			place["id"] = i + 1
		}
		result["relatedLocations"] = places
	default:
		result["codeFlows"] = []object{{"threadFlows": []object{{"locations": flow}}}}
	}
	return result
}

func (l sarifLog) location(file string, line, endLine int) object {
	uri := strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(path.Join(l.prefix, file)))
	return object{"physicalLocation": object{
		"artifactLocation": object{"uri": uri},
		"region":           object{"startLine": line, "endLine": endLine},
	}}
}

// message keeps text to one line, and from becoming one of SARIF's embedded links.
func message(text string) object {
	text = strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
	return object{"text": strings.ReplaceAll(fmt.Sprintf("%.1000s", text), "](", "] (")}
}
