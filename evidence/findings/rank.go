// Package findings puts an audit's findings before people: in order, in a report, in SARIF and in a comment.
// It decides no status, so it may change without a new version of the audit.
package findings

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
)

// Tier says how much attention a finding needs. The first needs most.
type Tier int

// The tiers.
const (
	// Fault is a reportable finding that is a way in.
	Fault Tier = iota
	// Hardening is a reportable finding of a missing defence.
	Hardening
	// Undecided is a finding that nothing has confirmed or dismissed.
	Undecided
	// Fixture is any open finding in a test, its data or documentation.
	Fixture
	// Dismissed is a finding that is refuted, not applicable or accepted.
	Dismissed
)

var tiers = [...]struct{ title, one, many string }{
	Fault:     {"Faults", "fault", "faults"},
	Hardening: {"Hardening notes", "hardening note", "hardening notes"},
	Undecided: {"To review", "to review", "to review"},
	Fixture:   {"In tests, fixtures and documentation", "in tests, fixtures and documentation", "in tests, fixtures and documentation"},
	Dismissed: {"Dismissed", "dismissed", "dismissed"},
}

// String is the tier's heading.
func (t Tier) String() string { return tiers[t].title }

// TierOf returns a finding's tier.
func TierOf(f *audit.Finding) Tier {
	switch {
	case f.Status.Dismisses():
		return Dismissed
	case f.Fixture:
		return Fixture
	case !f.Reportable:
		return Undecided
	case f.Hardening:
		return Hardening
	}
	return Fault
}

// Group is the findings of one tier that share a cause. The first stands for them all.
type Group struct {
	Tier     Tier
	Findings []*audit.Finding
}

// Rank groups findings by cause, and orders the groups by tier, by severity, and then traces before other findings.
func Rank(findings []*audit.Finding) []Group {
	type key struct {
		tier  Tier
		cause string
	}
	var groups []Group
	positions := map[key]int{}
	for _, f := range slices.SortedStableFunc(slices.Values(findings), compare) {
		k := key{TierOf(f), cause(f)}
		i, seen := positions[k]
		if !seen {
			i, positions[k] = len(groups), len(groups)
			groups = append(groups, Group{Tier: k.tier})
		}
		groups[i].Findings = append(groups[i].Findings, f)
	}
	return groups
}

// Ranked returns the findings in the order of their groups.
func Ranked(findings []*audit.Finding) (ranked []*audit.Finding) {
	for _, group := range Rank(findings) {
		ranked = append(ranked, group.Findings...)
	}
	return ranked
}

var (
	severities = []string{"critical", "high", "medium", "low"}
	bases      = []candidate.Basis{candidate.Trace, candidate.Match, candidate.Suspicion, candidate.Trusted}
)

func compare(a, b *audit.Finding) int {
	return cmp.Or(
		cmp.Compare(TierOf(a), TierOf(b)),
		slices.Index(severities, a.Severity)-slices.Index(severities, b.Severity),
		slices.Index(bases, a.Basis)-slices.Index(bases, b.Basis),
	)
}

// cause is equal for findings that one change would mend.
func cause(f *audit.Finding) string {
	var sink string
	for _, evidence := range f.Evidence {
		if evidence.Kind == "trace" {
			sink = fmt.Sprintf("%s:%d", evidence.File, evidence.Line)
		}
	}
	switch {
	case f.Proposer == audit.OSV || f.Proposer == "cyclonedx": // one release of one package
		return fmt.Sprintf("%s:%d", f.File, f.Line)
	case f.Hardening:
		return f.Rule
	case f.Basis == candidate.Trace && sink != "": // the callers of a helper end where it does
		return f.Rule + " " + sink
	}
	return f.Rule + " " + f.File
}

// Standing is the word that leads a finding: what code established, unless a model or the operator has changed that.
func Standing(f *audit.Finding) string {
	switch {
	case f.Status.Dismisses(), f.Status == audit.FixedVerified:
		return string(f.Status)
	case !f.Reportable, f.Status == audit.NeedsReview && f.DecidedBy == audit.ByCode:
		return string(audit.NeedsReview)
	case f.Hardening:
		return "hardening"
	}
	return string(audit.Confirmed)
}

// Aside says what became of a model's answer that decided nothing. It is empty for any other finding.
func Aside(f *audit.Finding) string {
	switch {
	case f.DecidedBy == audit.ByCode:
		return ""
	case f.Status == audit.InvalidEvidence:
		return "the model's answer was rejected"
	case f.Status == audit.InvestigationFailed:
		return "the model gave no usable answer"
	case f.Status == audit.NeedsReview && f.DecidedBy == audit.ByReviewer:
		return "the two models disagree"
	case f.Status == audit.NeedsReview:
		return "the model decided nothing"
	}
	return ""
}

// Remark is what a line for the group says besides its first finding.
func (g Group) Remark() string {
	var parts []string
	if more := len(g.Findings) - 1; more > 0 {
		parts = append(parts, fmt.Sprintf("and %d more", more))
	}
	if aside := Aside(g.Findings[0]); aside != "" {
		parts = append(parts, aside)
	}
	return strings.Join(parts, "; ")
}

// Tally counts the findings of each tier, in one sentence.
func Tally(groups []Group) string {
	var counts [len(tiers)]int
	for _, group := range groups {
		counts[group.Tier] += len(group.Findings)
	}
	var parts []string
	for tier, count := range counts {
		switch {
		case count == 1:
			parts = append(parts, "1 "+tiers[tier].one)
		case count > 0 || Tier(tier) == Fault:
			parts = append(parts, fmt.Sprintf("%d %s", count, tiers[tier].many))
		}
	}
	return strings.Join(parts, "; ") + "."
}
