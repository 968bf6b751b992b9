package claims

import (
	"fmt"
	"strings"
)

// The statuses of a claim.
const (
	Supported    = "supported"
	Contradicted = "contradicted" // its check is false
	Unsupported  = "unsupported"  // its evidence or a dependency fails it, or it has neither
	Circular     = "circular"     // it lies on a cycle of dependencies
)

// Ledger is a claims file's claims with what their evidence makes of them.
type Ledger struct {
	Schema string `json:"schema"`
	Title  string `json:"title"`
	// Source is the name of the claims file.
	Source string `json:"source"`
	// Status is Supported if every claim is, and otherwise Unsupported.
	Status string `json:"status"`
	// Claims are in the file's order; the rest is sorted.
	Claims     []*Claim    `json:"claims"`
	Advisories []Advisory  `json:"advisories"`
	Values     []Value     `json:"values"`
	Evidence   []*Evidence `json:"evidence"`

	path string // of the claims file
}

// Claim is one claim, with its numbers filled in.
type Claim struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Text   string `json:"text"`
	Check  string `json:"check"`
	Limits string `json:"limits"`
	// Reasons say why the claim is not supported.
	Reasons   []string `json:"reasons"`
	Warnings  []string `json:"warnings"`
	DependsOn []string `json:"depends_on"`
	// Evidence includes that of the claims it depends on, whose labels qualify it too.
	Evidence []*Citation `json:"evidence"`
}

// Value is a line of [values], worked out.
type Value struct {
	Name string `json:"name"`
	Expr string `json:"expr"`
	Text string `json:"text"`
	// Problem says why there is no text.
	Problem string `json:"problem,omitzero"`
}

// Tally says in words how many claims have each status.
func (l *Ledger) Tally() string {
	counts := map[string]int{}
	for _, c := range l.Claims {
		counts[c.Status]++
	}
	parts := []string{fmt.Sprintf("%d of %d claims supported", counts[Supported], len(l.Claims))}
	for _, status := range []string{Contradicted, Unsupported, Circular} {
		if counts[status] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[status], status))
		}
	}
	return strings.Join(parts, ", ")
}
