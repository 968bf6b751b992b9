package scanners

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	judge "github.com/custody/custody/oracle/audit"
)

type sarifRun struct {
	Tool struct {
		Driver     sarifTool   `json:"driver"`
		Extensions []sarifTool `json:"extensions"`
	} `json:"tool"`
	Invocations []struct {
		Successful    *bool               `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications"`
		Configuration []sarifNotification `json:"toolConfigurationNotifications"`
	} `json:"invocations"`
	Bases     map[string]sarifArtifact `json:"originalUriBaseIds"`
	Artifacts []struct {
		Location sarifArtifact `json:"location"`
	} `json:"artifacts"`
	Results []sarifResult `json:"results"`
}

type sarifTool struct {
	Name            string      `json:"name"`
	Version         string      `json:"version"`
	SemanticVersion string      `json:"semanticVersion"`
	Rules           []sarifRule `json:"rules"`
}

type sarifRule struct {
	ID      string    `json:"id"`
	Short   sarifText `json:"shortDescription"`
	Default struct {
		Level string `json:"level"`
	} `json:"defaultConfiguration"`
	Properties    sarifProperties `json:"properties"`
	Relationships []struct {
		Target struct {
			ID        string    `json:"id"`
			Component sarifTool `json:"toolComponent"`
		} `json:"target"`
	} `json:"relationships"`
}

// sarifProperties are free in form, so each is kept as it came.
type sarifProperties struct {
	Tags  jsontext.Value `json:"tags"`
	CWE   jsontext.Value `json:"cwe"`
	Score jsontext.Value `json:"security-severity"`
}

type sarifText struct {
	Text string `json:"text"`
}

type sarifNotification struct {
	Level   string    `json:"level"`
	Message sarifText `json:"message"`
}

type sarifArtifact struct {
	URI   string `json:"uri"`
	Base  string `json:"uriBaseId"`
	Index *int   `json:"index"`
}

type sarifRegion struct {
	StartLine int       `json:"startLine"`
	EndLine   int       `json:"endLine"`
	Snippet   sarifText `json:"snippet"`
}

// sarifResult has no field for suppressions: they come from the repository, and count for nothing.
type sarifResult struct {
	RuleID    string `json:"ruleId"`
	RuleIndex *int   `json:"ruleIndex"`
	Rule      struct {
		ID string `json:"id"`
	} `json:"rule"`
	Kind          string          `json:"kind"`
	Level         string          `json:"level"`
	BaselineState string          `json:"baselineState"`
	Message       sarifText       `json:"message"`
	Properties    sarifProperties `json:"properties"`
	Locations     []struct {
		Physical struct {
			Artifact sarifArtifact `json:"artifactLocation"`
			Region   sarifRegion   `json:"region"`
			Context  sarifRegion   `json:"contextRegion"`
		} `json:"physicalLocation"`
	} `json:"locations"`
}

func parseSARIF(data []byte) (*Report, error) {
	var log struct {
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	if err := decode(data, &log); err != nil {
		return nil, err
	}
	if !strings.HasPrefix(log.Version, "2.1") {
		return nil, fmt.Errorf("it is SARIF %.20q; have the tool write version 2.1.0", log.Version)
	}
	report := &Report{Format: "sarif"}
	if len(log.Runs) == 0 {
		report.Failures = []string{"the log holds no run"}
	}
	var versions []string
	for _, run := range log.Runs {
		driver := run.Tool.Driver
		versions = append(versions, strings.TrimSpace(driver.Name+" "+cmp.Or(driver.SemanticVersion, driver.Version)))
		report.Failures = append(report.Failures, run.failures()...)
		report.Items = append(report.Items, run.items()...)
	}
	report.Version = strings.Join(slices.Compact(versions), ", ")
	return report, nil
}

func (r *sarifRun) failures() (failures []string) {
	name := cmp.Or(r.Tool.Driver.Name, "the tool")
	if r.Results == nil {
		failures = append(failures, name+" gave no list of results, which SARIF reserves for a run that failed")
	}
	for _, invocation := range r.Invocations {
		if invocation.Successful != nil && !*invocation.Successful {
			failures = append(failures, name+" says that its run failed")
		}
		for _, notification := range slices.Concat(invocation.Notifications, invocation.Configuration) {
			if notification.Level == "error" {
				failures = append(failures, name+": "+notification.Message.Text)
			}
		}
	}
	return failures
}

func (r *sarifRun) items() (items []Item) {
	rules := map[string]sarifRule{}
	for _, tool := range append(r.Tool.Extensions, r.Tool.Driver) {
		for _, rule := range tool.Rules {
			rules[rule.ID] = rule
		}
	}
	tool, _, _ := strings.Cut(strings.ToLower(strings.TrimSpace(r.Tool.Driver.Name)), " ")
	for _, result := range r.Results {
		if result.Kind == "pass" || result.Kind == "notApplicable" || result.BaselineState == "absent" {
			continue
		}
		id := cmp.Or(result.RuleID, result.Rule.ID, element(r.Tool.Driver.Rules, result.RuleIndex).ID, "unnamed")
		rule := rules[id]
		item := Item{
			Rule: cmp.Or(tool, "sarif") + ":" + id, Message: cmp.Or(result.Message.Text, rule.Short.Text, id),
			CWE:      cmp.Or(result.Properties.weakness(), rule.weakness()),
			Severity: cmp.Or(result.Properties.severity(), rule.Properties.severity(), judge.Severity(result.Level), judge.Severity(rule.Default.Level), "medium"),
		}
		if len(result.Locations) > 0 {
			place := result.Locations[0].Physical
			item.File, item.Line, item.EndLine, item.Snippet = r.file(place.Artifact), place.Region.StartLine, place.Region.EndLine, place.Region.Snippet.Text
			item.Context, item.ContextLine = place.Context.Snippet.Text, place.Context.StartLine
		}
		if tool == "gitleaks" { // its snippet is the secret itself
			item.Leak, item.Secret, item.Snippet, item.CWE, item.Severity = true, item.Snippet, "", hardcodedCredentials, "high"
		} else if judge.AboutSecret(item.CWE) {
			item.Leak, item.Snippet, item.Message = true, "", judge.SecretMessage
		}
		items = append(items, item)
	}
	return items
}

func (r *sarifRun) file(artifact sarifArtifact) string {
	if artifact.URI == "" {
		artifact = element(r.Artifacts, artifact.Index).Location
	}
	uri := artifact.URI
	// Bases may be defined by one another, even in a circle.
	for depth := 0; artifact.Base != "" && depth < 8; depth++ {
		if artifact = r.Bases[artifact.Base]; artifact.URI != "" && !strings.HasPrefix(uri, "file:") {
			uri = strings.TrimSuffix(artifact.URI, "/") + "/" + uri
		}
	}
	if decoded, err := url.PathUnescape(uri); err == nil {
		uri = decoded
	}
	return strings.ReplaceAll(strings.TrimPrefix(strings.TrimPrefix(uri, "file:"), "//"), `\`, "/")
}

func (r sarifRule) weakness() int {
	for _, related := range r.Relationships {
		if cwe := judge.FirstCWE(related.Target.Component.Name + "-" + strings.TrimPrefix(related.Target.ID, "CWE-")); cwe != 0 {
			return cwe
		}
	}
	return r.Properties.weakness()
}

func (p sarifProperties) weakness() int {
	return judge.FirstCWE(string(p.CWE) + " CWE-" + string(p.CWE) + string(p.Tags))
}

func (p sarifProperties) severity() string { return judge.Severity(strings.Trim(string(p.Score), `"`)) }

// element returns the zero value for an index that the list lacks.
func element[T any](list []T, index *int) (found T) {
	if index != nil && *index >= 0 && *index < len(list) {
		found = list[*index]
	}
	return found
}
