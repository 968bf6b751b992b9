package audit

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// The names that the planner and the judge share.
const (
	// Semgrep names the scanner, its program, its runtime and its unit.
	Semgrep = "semgrep"
	// SemgrepRules and SemgrepTree are its inputs.
	SemgrepRules = "semgrep-rules"
	SemgrepTree  = "semgrep-tree"

	// CiteEffect copies the files that a scanner's results name. Its request is a *CiteRequest.
	CiteEffect = "audit-cite/v1"
)

// SteersSemgrep reports whether Semgrep could take a file of the repository as its settings.
func SteersSemgrep(file string) bool {
	return slices.Contains([]string{".semgrepignore", ".gitignore", ".semgrep.yml", ".semgrep.yaml", ".semgrepconfig.yml"}, path.Base(file)) ||
		strings.Contains("/"+file, "/.semgrep/")
}

// SemgrepReport is the part of Semgrep's JSON that the audit reads.
type SemgrepReport struct {
	Version string `json:"version"`
	Results []struct {
		CheckID string          `json:"check_id"`
		Path    string          `json:"path"`
		Start   semgrepPosition `json:"start"`
		End     semgrepPosition `json:"end"`
		Extra   struct {
			Message  string `json:"message"`
			Severity string `json:"severity"`
			Metadata struct {
				// CWE is a text or a list of them, as the rule's author liked.
				CWE jsontext.Value `json:"cwe,omitzero"`
			} `json:"metadata"`
		} `json:"extra"`
	} `json:"results"`
	Errors []struct {
		// Type is a text, or a list that starts with one.
		Type    jsontext.Value `json:"type,omitzero"`
		RuleID  string         `json:"rule_id,omitzero"`
		Path    string         `json:"path,omitzero"`
		Message string         `json:"message,omitzero"`
	} `json:"errors"`
	Paths struct {
		Scanned []string `json:"scanned"`
	} `json:"paths"`
}

type semgrepPosition struct {
	Line   int `json:"line"`
	Column int `json:"col"`
}

// ParseSemgrep returns nil for anything but a whole report.
func ParseSemgrep(output string) *SemgrepReport {
	report := new(SemgrepReport)
	if json.Unmarshal([]byte(output), report, jsontext.AllowInvalidUTF8(true)) != nil || report.Results == nil || report.Errors == nil {
		return nil
	}
	return report
}

// semgrepWork switches off every way in which a file can ask not to be scanned, its size included.
func semgrepWork() *replay.Work {
	return &replay.Work{Runtime: Semgrep, Inputs: []string{SemgrepRules, SemgrepTree}, Steps: []record.Step{{
		Kind: record.KindCase, Name: "scan", Dir: "/inputs/" + SemgrepTree,
		Argv: []string{
			Semgrep, "scan", "--json", "--quiet", "--metrics=off", "--disable-version-check", "--jobs=2", "--no-rewrite-rule-ids",
			"--disable-nosem", "--no-git-ignore", "--x-ignore-semgrepignore-files", "--max-target-bytes=0",
			"--config", "/inputs/" + SemgrepRules, ".",
		},
		Env: map[string]string{"PYTHONUTF8": "1"},
	}}}
}

func (a *audit) scanSemgrep(scan *Scan) error {
	scan.Config = a.world.Plan().Inputs[SemgrepRules].Manifest
	for _, file := range slices.Sorted(maps.Keys(a.snapshot.entries)) {
		if SteersSemgrep(file) {
			scan.Withheld = append(scan.Withheld, file)
		}
	}
	seen, err := a.runScanner(scan, semgrepWork())
	if seen == nil {
		return err
	}
	report := ParseSemgrep(string(seen[0].Stdout))
	if report == nil || !seen[0].Succeeded() && len(report.Errors) == 0 {
		a.unusable(scan, seen[0], seen[0].Succeeded())
		return nil
	}
	if len(report.Results)+len(report.Errors) > maxReportResults {
		a.overflowed(scan)
		return nil
	}
	submission := report.submission()
	submission.Proposer.Config = scan.Config
	if len(report.Paths.Scanned) == 0 {
		a.fail(scan, "nothing_scanned", "it scanned no file; give it valid rules for the repository's languages")
	}
	if err := a.findUnscanned(report.Paths.Scanned); err != nil {
		return err
	}
	lost, err := a.cite(Semgrep, SemgrepTree, &submission)
	if err != nil {
		return err
	}
	if lost != "" {
		a.fail(scan, "not_observed", "the files that its results name were not copied: "+lost)
		submission.Leads = nil
	}
	return a.admit(submission)
}

// findUnscanned keeps a file from hiding by a NUL byte or by its size. The analyser does that for Python.
func (a *audit) findUnscanned(scanned []string) error {
	kinds := map[string]bool{}
	for _, file := range scanned {
		kinds[path.Ext(file)] = path.Ext(file) != "" && !IsPython(file)
	}
	shown, err := a.inputFiles(SemgrepTree)
	for _, file := range slices.Sorted(maps.Keys(a.snapshot.entries)) {
		if _, held := shown[file]; !held && kinds[path.Ext(file)] && a.snapshot.entries[file].Digest != "" && !SteersSemgrep(file) {
			a.Errors = append(a.Errors, Problem{Source: Semgrep, Stage: "unscanned_file", File: file, Message: "it is not text, or is too large"})
		}
	}
	return err
}

func (r *SemgrepReport) submission() Submission {
	submission := Submission{Proposer: Proposer{Name: Semgrep, Version: toolText(r.Version), Files: len(r.Paths.Scanned)}}
	for _, result := range r.Results {
		end := result.End.Line
		if result.End.Column == 1 && end > result.Start.Line {
			end-- // the match ends with a line's end
		}
		lead := Lead{Candidate: candidate.Candidate{
			Rule: Semgrep + ":" + toolText(result.CheckID), CWE: FirstCWE(string(result.Extra.Metadata.CWE)),
			Severity: cmp.Or(Severity(result.Extra.Severity), "low"), Message: toolText(strings.TrimSpace(result.Extra.Message)),
			File: strings.TrimPrefix(result.Path, "./"), Line: result.Start.Line, EndLine: end, Basis: candidate.Match,
		}}
		if AboutSecret(lead.Candidate.CWE) {
			lead.Subject, lead.Candidate.Message = "secret", SecretMessage
		}
		submission.Leads = append(submission.Leads, lead)
	}
	for _, fault := range r.Errors {
		_, kind, _ := strings.Cut(string(fault.Type), `"`)
		kind, _, _ = strings.Cut(kind, `"`)
		message := cmp.Or(kind, "an error")
		if fault.RuleID != "" {
			message += " in rule " + fault.RuleID
		}
		message += ": " + cmp.Or(fault.Message, "`semgrep scan --config RULES` gives the details")
		submission.Problems = append(submission.Problems, Problem{Source: Semgrep, Stage: "scanner_error", File: toolText(fault.Path), Message: toolText(message)})
	}
	return submission
}

// CiteRequest asks for what the judge needs in order to check some places, and to show them to a model.
type CiteRequest struct {
	Tree   record.Input `json:"tree"`
	Config Config       `json:"config"`
	Places []Excerpt    `json:"places"`
}

// Citation is the record for one place. A file is among the Sources of only the first that needs it.
type Citation struct {
	Context        []Excerpt `json:"context,omitzero"`
	RelatedOmitted int       `json:"related_omitted,omitzero"`
	Sources        []Source  `json:"sources,omitzero"`
}

// cite gives a submission its copies and context. They come from the snapshot, never from the scanner.
func (a *audit) cite(scanner, tree string, submission *Submission) (lost string, err error) {
	request := &CiteRequest{Tree: a.world.Plan().Inputs[tree], Config: a.Config}
	var leads []*Lead
	for i, lead := range submission.Leads {
		if c := lead.Candidate; lead.Subject == "" {
			leads, request.Places = append(leads, &submission.Leads[i]), append(request.Places, Excerpt{c.File, c.Line, c.EndLine})
		}
	}
	if len(leads) == 0 {
		return "", nil
	}
	next := 0
	outcome, err := a.world.Do(replay.Effect{Unit: scanner + "/sources", Kind: CiteEffect, Request: request}, func(line []byte) error {
		if err := checkRecord(line, MaxCitationBytes); err != nil {
			return err
		}
		var citation Citation
		if err := json.Unmarshal(line, &citation, json.RejectUnknownMembers(true)); err != nil {
			return err
		}
		if next == len(leads) {
			return errors.New("is a citation that no result asked for")
		}
		leads[next].Context, leads[next].RelatedOmitted = citation.Context, citation.RelatedOmitted
		submission.Sources = append(submission.Sources, citation.Sources...)
		next++
		return nil
	})
	if err == nil && outcome.Problem() == "" && next < len(leads) {
		err = fmt.Errorf("unit %s/sources holds %d citations for %d results", scanner, next, len(leads))
	}
	return outcome.Problem(), err
}
