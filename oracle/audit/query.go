package audit

import (
	"fmt"
	"slices"
)

// Count returns the number of findings with a status.
func (r *Result) Count(status Status) (count int) {
	for _, finding := range r.Findings {
		if finding.Status == status {
			count++
		}
	}
	return count
}

// Reportable returns the findings that belong in the SARIF and count in gates.
func (r *Result) Reportable() []*Finding {
	return slices.DeleteFunc(slices.Clone(r.Findings), func(f *Finding) bool { return !f.Reportable })
}

// Open returns the findings that were not dismissed, the most severe first.
func (r *Result) Open() []*Finding {
	return slices.DeleteFunc(bySeverity(r.Findings), func(f *Finding) bool { return f.Status.Dismisses() })
}

// Warnings says how a complete audit may still not be the one that was meant.
func (r *Result) Warnings() (warnings []string) {
	if changed := r.Coverage.Uncommitted; len(changed) > 0 {
		warnings = append(warnings, fmt.Sprintf("uncommitted changes were not audited (%d, the first in %s); commit them, or pass --working-tree", len(changed), changed[0]))
	}
	if slices.ContainsFunc(r.Coverage.Proposers, func(p Proposer) bool { return p.Name == Analyser && p.Files == 0 }) {
		warnings = append(warnings, "the snapshot holds no Python file")
	}
	return append(warnings, r.trackingWarnings()...)
}
