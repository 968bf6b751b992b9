package claims

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/sign"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// Citation is what every claim says of a piece of its evidence.
type Citation struct {
	Name string `json:"name"`
	// Path is as the claims file gives it.
	Path string `json:"path"`
	// Status is a trial's status, "missing" or "invalid".
	Status  string        `json:"status"`
	Trial   string        `json:"trial,omitzero"`
	Recipe  string        `json:"recipe,omitzero"`
	Receipt ledger.Digest `json:"receipt,omitzero"`
	// Pinned says that the claims file names this receipt.
	Pinned   bool           `json:"pinned"`
	Labels   []string       `json:"labels"`
	Excluded record.Metrics `json:"excluded"`
	// OtherTrials counts the journal's other trials on the same inputs, or is nil
	// with no journal. It is the author's own lower bound.
	OtherTrials *int `json:"other_trials_at_least"`
}

// Evidence is a line of [evidence], verified.
type Evidence struct {
	Citation `json:",embed"`
	// Problem says why no claim may rest on it.
	Problem       string                `json:"problem,omitzero"`
	Plan          ledger.Digest         `json:"plan,omitzero"`
	Others        []evidence.Attempt    `json:"other_trials"`
	Interventions []record.Intervention `json:"interventions"`
	Metrics       record.Metrics        `json:"metrics"`

	verified *evidence.Verified
}

func (f *File) examine(name string, line evidenceLine, signer *sign.Policy) *Evidence {
	e := &Evidence{Citation: Citation{Name: name, Path: line.Path, Status: "invalid"}}
	path := f.toml.Beside(filepath.FromSlash(line.Path))
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		e.Status, e.Problem = "missing", line.Path+" does not exist; paths are relative to the claims file"
		return e
	}
	v, err := verify(path, signer)
	switch {
	case err != nil:
		e.Problem = err.Error()
		if absolute, err := filepath.Abs(path); err == nil { // the ledger must read the same from any folder
			e.Problem = strings.ReplaceAll(e.Problem, absolute, line.Path)
		}
	case line.Receipt != "" && ledger.Digest(line.Receipt) != v.Trial.ReceiptDigest:
		e.Problem = fmt.Sprintf("%s does not have the pinned receipt %s; if it was captured again on purpose, --pin renews the pin", line.Path, line.Receipt)
	default:
		e.Pinned = line.Receipt != ""
		e.describe(v)
	}
	return e
}

// verify takes the path as absolute, so that it is never read as a trial's ID, and
// asks no ledger but the trial's own for signatures.
func verify(path string, signer *sign.Policy) (*evidence.Verified, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	source, err := evidence.Open(path, filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	v, err := source.Verify()
	if err == nil && signer != nil {
		err = v.RequireSigner(signer)
	}
	return v, err
}

func (e *Evidence) describe(v *evidence.Verified) {
	header := v.Trial.Header
	e.verified, e.Status, e.Trial, e.Recipe = v, v.Trial.Status(), header.Trial, header.Recipe
	e.Plan, e.Receipt = header.Plan, v.Trial.ReceiptDigest
	e.Labels, e.Excluded, e.Interventions, e.Metrics = v.Labels(), v.Excluded(), v.Summary.Interventions, v.Summary.Metrics
	if others, known := v.OtherTrials(); known {
		e.Others, e.OtherTrials = others, new(len(others))
	}
	if gaps := evidence.Gaps(v.Result); len(gaps) > 0 {
		e.Problem = fmt.Sprintf("the trial is %s (%.300s)", e.Status, gaps[0])
	}
}

// Exclusions says in words what the plan left out.
func (c *Citation) Exclusions() string {
	var parts []string
	for _, reason := range slices.Sorted(maps.Keys(c.Excluded)) {
		parts = append(parts, fmt.Sprintf("%s %s", c.Excluded[reason], reason))
	}
	if len(parts) == 0 {
		return "none"
	}
	return strings.Join(parts, ", ")
}

// Attempts says in words how many other trials used the same inputs.
func (c *Citation) Attempts() string {
	if c.OtherTrials == nil {
		return "unknown, since no journal came with the trial"
	}
	return fmt.Sprintf("%d in the author's own journal, which is a lower bound", *c.OtherTrials)
}

// otherNames lists the first few of the other trials.
func (e *Evidence) otherNames() string {
	names := make([]string, len(e.Others))
	for i, other := range e.Others {
		if names[i] = other.Trial + " (" + other.Status; !other.SamePlan {
			names[i] += ", another plan"
		}
		names[i] += ")"
	}
	return abridge(names, ", ")
}

// LabelList is the labels in words.
func (c *Citation) LabelList() string { return cmp.Or(strings.Join(c.Labels, ", "), "none") }

// pinning says in words whether the claims file names the receipt.
func (c *Citation) pinning() string {
	if c.Pinned {
		return "pinned in the claims file"
	}
	return "not pinned in the claims file"
}
