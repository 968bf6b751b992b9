package claims

import (
	"fmt"
	"slices"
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
	// Status is Supported if every claim, table and figure is and every value has its text, and otherwise Unsupported.
	Status string `json:"status"`
	// Claims are in the file's order; the rest is sorted.
	Claims     []*Claim    `json:"claims"`
	Advisories []Advisory  `json:"advisories"`
	Values     []Value     `json:"values"`
	Tables     []*Exhibit  `json:"tables"`
	Figures    []*Exhibit  `json:"figures"`
	Evidence   []*Evidence `json:"evidence"`

	// Stale says where a paper's bundle stores something else than what was worked out.
	Stale []string `json:"-"`

	file    *File
	numbers map[string]string
	// judgement is kept for a page, which leads from each number to what gave it.
	judgement *judgement
}

// Claim is one claim, with its numbers filled in.
type Claim struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	Text   string `json:"text"`
	Check  string `json:"check"`
	Limits string `json:"limits"`
	// Reasons say why the claim is not supported.
	Reasons  []string `json:"reasons"`
	Warnings []string `json:"warnings"`
	// Notes say what its numbers leave out, and follow it wherever it is shown.
	Notes []string `json:"notes"`
	// Typed lists what its text marks as no result.
	Typed     []string `json:"typed"`
	DependsOn []string `json:"depends_on"`
	// Evidence includes that of the claims it depends on, whose labels qualify it too.
	Evidence []*Citation `json:"evidence"`
}

// Value is a line of [values], worked out.
type Value struct {
	Name   string `json:"name"`
	Expr   string `json:"expr"`
	Origin `json:",embed"`
	Text   string `json:"text"`
	// Note says how many runs it comes from, unless from all.
	Note string `json:"note,omitzero"`
	// Constant marks a typed number, and Typed lists those that are marked as no result.
	Constant bool     `json:"constant,omitzero"`
	Typed    []string `json:"typed,omitzero"`
	// Evidence names all that it reads.
	Evidence []string `json:"evidence"`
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
	if len(l.Claims) == 0 {
		parts = nil
	}
	for _, group := range []struct {
		what string
		all  []*Exhibit
	}{{"tables", l.Tables}, {"figures", l.Figures}} {
		if len(group.all) > 0 {
			parts = append(parts, fmt.Sprintf("%d of %d %s supported", len(group.all)-countProblems(group.all), len(group.all), group.what))
		}
	}
	if broken := len(l.brokenValues()); broken > 0 || len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("%d of %d values worked out", len(l.Values)-broken, len(l.Values)))
	}
	return strings.Join(parts, ", ")
}

func countProblems(exhibits []*Exhibit) int {
	return len(slices.DeleteFunc(slices.Clone(exhibits), func(x *Exhibit) bool { return x.Problem == "" }))
}

// brokenValues are those that have no text.
func (l *Ledger) brokenValues() []Value {
	return slices.DeleteFunc(slices.Clone(l.Values), func(v Value) bool { return v.Problem == "" })
}

func (l *Ledger) status() string {
	failed := slices.ContainsFunc(l.Claims, func(c *Claim) bool { return c.Status != Supported })
	if failed || countProblems(l.Exhibits()) > 0 || len(l.brokenValues()) > 0 {
		return Unsupported
	}
	return Supported
}
