package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// How a reportable finding stands to the baseline.
const (
	NewFinding      = "new"
	ExistingFinding = "existing"
)

// Baseline is what a plan copies of an earlier audit, so that verification follows no link.
type Baseline struct {
	From       ledger.Reference `json:"from"`
	Repository Repository       `json:"repository"`
	Config     Config           `json:"config"`
	Proposers  []Proposer       `json:"proposers"`
	Files      []Entry          `json:"files"`
	Findings   []PastFinding    `json:"findings"`
	// Moved gives the earlier path of each file that has another now.
	Moved map[string]string `json:"moved,omitzero"`
}

// PastFinding is a finding as the baseline had it.
type PastFinding struct {
	Fingerprint string `json:"fingerprint"`
	Rule        string `json:"rule"`
	Severity    string `json:"severity"`
	File        string `json:"file"`
	Line        int    `json:"line"`
	Status      Status `json:"status"`
	Reportable  bool   `json:"reportable"`
	// Now is the status that resolved it.
	Now Status `json:"now,omitzero"`
}

// Comparison is how an audit differs from its baseline.
type Comparison struct {
	ledger.Reference `json:",inline"`
	Commit           string `json:"commit,omitzero"`
	New              int    `json:"new"`
	Existing         int    `json:"existing"`
	// Resolved findings are still there and now dismissed. Of those NotReported nothing is
	// claimed: they may be fixed, edited, undecided or no longer scanned.
	Resolved     []PastFinding `json:"resolved"`
	NotReported  []PastFinding `json:"not_reported"`
	Warnings     []string      `json:"warnings"`
	Files        ChangedFiles  `json:"changed_files"`
	SARIFNewOnly bool          `json:"sarif_new_only"`
}

// ChangedFiles lists how two snapshots differ.
type ChangedFiles struct {
	Added    []string `json:"added"`
	Modified []string `json:"modified"`
	Deleted  []string `json:"deleted"`
}

func (a *audit) compareWithBaseline() error {
	if a.spec.Tracking.Baseline == "" {
		return nil
	}
	var baseline Baseline
	if err := a.world.Decode(a.spec.Tracking.Baseline, &baseline); err != nil {
		return err
	}
	warnings, err := settingWarnings(&baseline, &a.Result)
	if err != nil {
		return err
	}
	c := &Comparison{
		Reference: baseline.From, Commit: baseline.Repository.Commit, Warnings: warnings,
		Files: changedFiles(baseline.Files, a.snapshot.entries), SARIFNewOnly: a.spec.Tracking.SARIFNewOnly,
	}
	a.later = a.later || baseline.Moved != nil
	baseline.follow(a.Findings)
	c.match(baseline.Findings, a.Findings)
	a.Baseline = c
	metrics := a.world.Metrics()
	metrics["new"], metrics["existing"] = record.Int(c.New), record.Int(c.Existing)
	metrics["resolved"], metrics["not_reported"] = record.Int(len(c.Resolved)), record.Int(len(c.NotReported))
	return nil
}

// follow gives the past findings of a file that has moved the fingerprints of the same code in its new place.
func (b *Baseline) follow(findings []*Finding) {
	now := map[string]string{}
	for _, f := range findings {
		if earlier, moved := b.Moved[f.File]; moved {
			now[hashOf(f.Rule, earlier, f.identity)] = f.Fingerprint
		}
	}
	for i, past := range b.Findings {
		b.Findings[i].Fingerprint = cmp.Or(now[past.Fingerprint], past.Fingerprint)
	}
}

// match errs towards new: a fingerprint that occurs twice on either side pairs nothing.
func (c *Comparison) match(past []PastFinding, findings []*Finding) {
	before, now := map[string][]PastFinding{}, byFingerprint(findings)
	for _, p := range past {
		before[p.Fingerprint] = append(before[p.Fingerprint], p)
	}
	paired := func(fingerprint string) bool { return len(before[fingerprint]) == 1 && len(now[fingerprint]) == 1 }
	reported := map[string]bool{}
	for _, f := range findings {
		if !f.Reportable {
			continue
		}
		reported[f.Fingerprint] = true
		if paired(f.Fingerprint) && before[f.Fingerprint][0].Reportable {
			f.BaselineState = ExistingFinding
			c.Existing++
		} else {
			f.BaselineState = NewFinding
			c.New++
		}
	}
	for _, p := range past {
		switch {
		case !p.Reportable || reported[p.Fingerprint]:
		case paired(p.Fingerprint) && now[p.Fingerprint][0].Status.Dismisses():
			p.Now = now[p.Fingerprint][0].Status
			c.Resolved = append(c.Resolved, p)
		default:
			c.NotReported = append(c.NotReported, p)
		}
	}
}

func changedFiles(before []Entry, now map[string]Entry) (changed ChangedFiles) {
	added := maps.Clone(now)
	for _, old := range before {
		if entry, kept := now[old.Path]; !kept {
			changed.Deleted = append(changed.Deleted, old.Path)
		} else if entry.Digest != old.Digest || entry.Copy != old.Copy {
			changed.Modified = append(changed.Modified, old.Path)
		}
		delete(added, old.Path)
	}
	maps.DeleteFunc(added, func(_ string, entry Entry) bool { return entry.Version() == "" }) // an imported report
	changed.Added = slices.Sorted(maps.Keys(added))
	return changed
}

func settingWarnings(baseline *Baseline, result *Result) (warnings []string, err error) {
	before, err := flatSettings(baseline.Config, baseline.Proposers)
	if err != nil {
		return nil, err
	}
	now, err := flatSettings(result.Config, result.Coverage.Proposers)
	if err != nil {
		return nil, err
	}
	for _, name := range differing(before, now) {
		warnings = append(warnings, fmt.Sprintf("%s differs from the baseline's: it was %s, and is %s",
			name, clip(cmp.Or(before[name], "unset"), 300), clip(cmp.Or(now[name], "unset"), 300)))
	}
	return warnings, nil
}

// differing lists, in order, the keys under which two maps hold different values.
func differing[V comparable](before, after map[string]V) []string {
	either := maps.Clone(before)
	maps.Copy(either, after)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(either)), func(key string) bool { return before[key] == after[key] })
}

// flatSettings goes by result.json's names, so that no setting can be left out of the comparison.
func flatSettings(config Config, proposers []Proposer) (map[string]string, error) {
	data, err := ledger.Encode(config)
	if err != nil {
		return nil, err
	}
	var members map[string]jsontext.Value
	if err := json.Unmarshal(data, &members); err != nil {
		return nil, err
	}
	settings := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(members)) {
		settings["config."+name] = string(members[name])
	}
	for _, p := range proposers {
		settings["proposer "+p.Name] = p.Version
		if p.Config != "" {
			settings["proposer "+p.Name] += " with " + string(p.Config)
		}
	}
	return settings, nil
}

// New returns the reportable findings that the baseline lacks, the most severe first.
func (r *Result) New() []*Finding {
	return slices.DeleteFunc(bySeverity(r.Findings), func(f *Finding) bool { return f.BaselineState != NewFinding })
}

// Exported returns the findings of result.sarif.
func (r *Result) Exported() []*Finding {
	if r.Baseline != nil && r.Baseline.SARIFNewOnly {
		return r.New()
	}
	return r.Reportable()
}

func (m *markdown) comparison(result *Result) {
	c := result.Baseline
	if c == nil {
		return
	}
	m.printf("\n## Compared with baseline\n\nTrial %s, of %s: %d new, %d existing, %d resolved, %d not reported.\n",
		c.Trial, cmp.Or(c.Commit, "a folder on disk"), c.New, c.Existing, len(c.Resolved), len(c.NotReported))
	if len(c.NotReported) > 0 {
		m.printf("A finding that is not reported may be fixed, edited, undecided or no longer scanned.\n")
	}
	row := m.rows("\n| Change | Severity | Rule | Place |\n|---|---|---|---|\n")
	for _, f := range result.New() {
		row("| new | %s | %s | %s:%d |\n", f.Severity, f.Rule, f.File, f.Line)
	}
	for _, p := range c.Resolved {
		row("| resolved: %s | %s | %s | was %s:%d |\n", string(p.Now), p.Severity, p.Rule, p.File, p.Line)
	}
	for _, p := range c.NotReported {
		row("| not reported | %s | %s | was %s:%d |\n", p.Severity, p.Rule, p.File, p.Line)
	}
	m.files("Changed file", "How", slices.Concat(because("added", c.Files.Added), because("modified", c.Files.Modified), because("deleted", c.Files.Deleted)))
}
