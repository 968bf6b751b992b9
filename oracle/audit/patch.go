package audit

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/record"
	"github.com/custody/custody/oracle/replay"
)

// The names that the planner and the judge share.
const (
	// PatchRuntime is where a patch's tests run.
	PatchRuntime = "tests"
	// Unpatched and TestPackages are inputs of every patch. The second is optional.
	Unpatched    = "unpatched"
	TestPackages = "test-packages"
)

// The outcomes of a patch.
const (
	verified = "verified"
	rejected = "rejected"
	// inconclusive: the tests could not be run, which makes the audit partial.
	inconclusive = "inconclusive"
)

// Patches is the part of the plan for verifying fixes.
type Patches struct {
	// Command runs the tests that follow it, and writes a JUnit report to ReportMark.
	Command []string `json:"command"`
	// Protect holds more patterns of files and folders that count as tests.
	Protect []string `json:"protect"`
	Patches []Patch  `json:"patches"`
}

// Patch is a claim that a change fixes a finding.
type Patch struct {
	Name string `json:"name"`
	// Finding is an ID. Without one, File, CWE and perhaps Line name the finding.
	Finding string `json:"finding,omitzero"`
	File    string `json:"file,omitzero"`
	Line    int    `json:"line,omitzero"`
	CWE     int    `json:"cwe,omitzero"`

	SecurityTests   []string `json:"security_tests"`
	RegressionTests []string `json:"regression_tests"`
	// Input is the patched tree. There is none if the patch does not apply, and Fault says why.
	Input string `json:"input,omitzero"`
	Fault string `json:"fault,omitzero"`
}

// PatchResult is the verdict on a patch.
type PatchResult struct {
	Name    string `json:"name"`
	Outcome string `json:"outcome"`
	// Condition is the first that does not hold.
	Condition string   `json:"condition,omitzero"`
	Reason    string   `json:"reason"`
	Findings  []string `json:"findings"`
	Changed   []string `json:"changed"`
	// Unit names the record of the tests, if they were run.
	Unit string `json:"unit,omitzero"`
}

func (r PatchResult) ends(outcome, condition, reason string) PatchResult {
	r.Outcome, r.Condition, r.Reason = outcome, condition, toolText(reason)
	return r
}

// verifyPatches makes a finding fixed_verified when a patch for it meets every condition.
func (a *audit) verifyPatches() error {
	if a.spec.Patches == nil {
		return nil
	}
	return replay.Map(a.world, a.spec.Patches.Patches, a.verifyPatch, func(patch Patch, result PatchResult) error {
		a.Patches = append(a.Patches, result)
		switch result.Outcome {
		case inconclusive:
			a.Errors = append(a.Errors, Problem{Source: "patch", Stage: result.Condition, Unit: result.Unit, Message: patch.Name + ": " + result.Reason})
		case verified:
			for _, f := range a.findingsOf(patch) {
				f.decide(FixedVerified, ByCode, "the patch "+patch.Name+" fixes it: "+result.Reason)
			}
		}
		return nil
	})
}

func (a *audit) findingsOf(patch Patch) (findings []*Finding) {
	for _, f := range a.Findings {
		if f.ID == patch.Finding || patch.Finding == "" && f.File == patch.File && f.CWE == patch.CWE && (patch.Line == 0 || f.Line == patch.Line) {
			findings = append(findings, f)
		}
	}
	return findings
}

func (a *audit) verifyPatch(patch Patch) (result PatchResult, err error) {
	result.Name = patch.Name
	findings := a.findingsOf(patch)
	for _, f := range findings {
		result.Findings = append(result.Findings, f.ID)
	}
	switch {
	case len(findings) == 0:
		return result.ends(rejected, "finding", "the audit has no such finding"), nil
	case findings[0].Line != findings[len(findings)-1].Line:
		return result.ends(rejected, "finding", "findings on several lines fit; give the line, or the finding's ID"), nil
	case patch.Input == "":
		return result.ends(rejected, "applies", patch.Fault), nil
	}
	if result.Changed, err = a.changedFiles(patch.Input); err != nil {
		return result, err
	}
	if len(result.Changed) == 0 {
		return result.ends(rejected, "applies", "it changes nothing"), nil
	}
	protected := slices.Concat(a.spec.Patches.Protect, patch.SecurityTests, patch.RegressionTests)
	if i := slices.IndexFunc(result.Changed, func(file string) bool { return isTest(file, protected) }); i >= 0 {
		return result.ends(rejected, "tests_untouched", "it changes "+result.Changed[i]+", which is part of the tests or their settings"), nil
	}
	return a.testPatch(patch, result)
}

// changedFiles compares the very trees on which the tests run, so no reading of the diff is trusted.
func (a *audit) changedFiles(patched string) ([]string, error) {
	before, errBefore := a.inputFiles(Unpatched)
	after, errAfter := a.inputFiles(patched)
	return differing(before, after), cmp.Or(errBefore, errAfter)
}

// testPart matches the name of a file or folder that holds tests, configures their runner, or would be loaded in its place.
var testPart = regexp.MustCompile(`^(tests?|testing|test_.*\.py|.*_tests?\.py|(tests?|conftest|sitecustomize|usercustomize)\.py|(_?pytest|pluggy|unittest)(\.py)?|` +
	`\.?pytest\.(ini|toml)|tox\.ini|setup\.cfg|pyproject\.toml|.*\.(pth|dist-info|egg-info))$`)

// isTest reports whether a file, or a folder above it, belongs to the tests. A pattern may end in a test's name, after "::".
func isTest(file string, patterns []string) bool {
	for ; file != "." && file != "/"; file = path.Dir(file) {
		named := slices.ContainsFunc(patterns, func(pattern string) bool {
			pattern, _, _ = strings.Cut(pattern, "::")
			matches, _ := path.Match(path.Clean(pattern), file)
			return matches || path.Clean(pattern) == file
		})
		if named || testPart.MatchString(path.Base(file)) {
			return true
		}
	}
	return false
}

// String describes the verdict in one line.
func (r PatchResult) String() string {
	return oneLine(fmt.Sprintf("patch %s is %s: %s", r.Name, r.Outcome, r.Reason))
}

func (m *markdown) patches(result *Result) {
	row := m.rows("\n## Patches\n\nThe audited code is unpatched.\n\n| Patch | Outcome | Why | Findings | Changes |\n|---|---|---|---|---|\n")
	for _, patch := range result.Patches {
		row("| %s | %s | %s | %s | %s |\n", patch.Name, patch.Outcome, patch.Reason, strings.Join(patch.Findings, ", "), strings.Join(patch.Changed, ", "))
	}
}

// inputFiles maps the paths of one of the plan's inputs to their entries.
func (a *audit) inputFiles(name string) (map[string]record.Entry, error) {
	var manifest record.Manifest
	err := a.world.Decode(a.world.Plan().Inputs[name].Manifest, &manifest)
	files := make(map[string]record.Entry, len(manifest))
	for _, entry := range manifest {
		files[string(entry.Path)] = entry
	}
	return files, err
}
