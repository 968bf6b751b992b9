package juliet

import (
	"cmp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/custody/custody/oracle/check"
	"github.com/custody/custody/oracle/record"
)

// reports gives the kinds of all that the tool reported. It is not readable if its SARIF is absent, damaged or of a failed analysis.
func (d *Detector) reports(o *record.Observation) (kinds []string, readable bool) {
	switch {
	case d.Report != "":
		return d.sarifKinds(o)
	case d.pattern == nil:
		return sanitizerKinds(string(o.Stderr)), true
	}
	for _, stream := range []record.Bytes{o.Stderr, o.Stdout} {
		for _, match := range d.pattern.FindAllStringSubmatch(string(stream), -1) {
			kinds = append(kinds, d.kindOf(match))
		}
	}
	return kinds, true
}

// kindOf joins the groups that KindGroup names, or else takes the first.
func (d *Detector) kindOf(match []string) string {
	if d.KindGroup == "" {
		return KindName(append(match, "")[1])
	}
	var words []string
	for i, name := range d.pattern.SubexpNames() {
		if name == d.KindGroup && match[i] != "" {
			words = append(words, match[i])
		}
	}
	return KindName(strings.Join(words, " "))
}

// Files are those that a step must collect for the detection to read.
func (d Detection) Files() []string {
	if d.Report == "" || d.Report == record.Stdout || d.Report == record.Stderr {
		return nil
	}
	return []string{d.Report}
}

// sarifLog is as much of SARIF 2.1.0 as decides a verdict.
type sarifLog struct {
	Runs []struct {
		Tool struct {
			Driver struct {
				Rules []sarifRule `json:"rules"`
			} `json:"driver"`
		} `json:"tool"`
		Invocations []struct {
			Successful *bool `json:"executionSuccessful"`
		} `json:"invocations"`
		Results []struct {
			Kind      string    `json:"kind"`
			RuleID    string    `json:"ruleId"`
			RuleIndex *int      `json:"ruleIndex"`
			Rule      sarifRule `json:"rule"`
		} `json:"results"`
	} `json:"runs"`
}

type sarifRule struct {
	ID string `json:"id"`
}

func (d *Detector) sarifKinds(o *record.Observation) (kinds []string, readable bool) {
	var sources []string
	for _, file := range o.Files {
		sources = append(sources, "file:"+file.Path)
	}
	if d.Files() == nil {
		sources = []string{d.Report}
	}
	readable = len(sources) > 0
	for _, source := range sources {
		var log sarifLog
		text, err := o.Head(source, o.Size(source))
		if err != nil || json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &log) != nil {
			readable = false
			continue
		}
		found, finished := log.kinds()
		kinds, readable = append(kinds, found...), readable && finished
	}
	return kinds, readable
}

func (log *sarifLog) kinds() (kinds []string, finished bool) {
	finished = len(log.Runs) > 0
	for _, run := range log.Runs {
		// SARIF has an empty list for "nothing found", and none for "did not look".
		finished = finished && run.Results != nil
		for _, invocation := range run.Invocations {
			finished = finished && (invocation.Successful == nil || *invocation.Successful)
		}
		for _, result := range run.Results {
			rule, rules := cmp.Or(result.RuleID, result.Rule.ID), run.Tool.Driver.Rules
			if at := result.RuleIndex; rule == "" && at != nil && *at >= 0 && *at < len(rules) {
				rule = rules[*at].ID
			}
			if !slices.Contains([]string{"pass", "informational", "notApplicable"}, result.Kind) {
				kinds = append(kinds, KindName(rule))
			}
		}
	}
	return kinds, finished
}

// aim counts a run's reports by whether their kind stands for the subject's weakness.
type aim struct{ on, off int }

// judge is Judge with the aim of the reports. An exit that counts has no kind, and is on target.
func (d *Detector) judge(o *record.Observation, group string) (v check.Verdict, reports aim) {
	v, kinds := d.verdict(o)
	for _, kind := range kinds {
		if len(d.Kinds) == 0 || slices.Contains(d.Kinds[kind], group) {
			reports.on++
		} else {
			reports.off++
		}
	}
	if len(kinds) == 0 && failedByItself(v) {
		reports.on++
	}
	return v, reports
}

func failedByItself(v check.Verdict) bool { return v.Status != check.Passed && !v.Broken }
