package claims

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/query"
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
	// Superseded counts the attempts that a later one replaced, here and in upstream trials.
	Superseded int `json:"superseded"`
	// Unreadable counts, by ROLE.METRIC, the values that a run printed and that are no number.
	Unreadable record.Metrics `json:"unreadable"`
	// Uncompared says what a reproduction of it does not compare.
	Uncompared []string `json:"uncompared"`
	// OtherTrials counts the journal's other trials on the same inputs or of the same
	// recipe name, or is nil with no journal. It is the author's own lower bound.
	OtherTrials *int `json:"other_trials_at_least"`

	// byNameOnly counts those of the other trials that had other inputs.
	byNameOnly int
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

// trials is a file's evidence, verified, with the rows that its queries read.
type trials struct {
	db *query.DB
	// unopened holds why a path is no trial at all.
	unopened map[string]error
}

func (f *File) verifyAll() *trials {
	if f.trials != nil {
		return f.trials
	}
	f.trials = &trials{unopened: map[string]error{}}
	var all []query.Evidence
	for _, name := range slices.Sorted(maps.Keys(f.doc.Evidence)) {
		path := f.doc.Evidence[name].Path
		source, err := f.open(path)
		if err != nil {
			// It takes part as an empty trial, which fails every query that might have read it.
			f.trials.unopened[name], source = err, evidence.FromFS(path, embed.FS{})
		}
		all = append(all, query.Evidence{Name: name, Source: source})
	}
	f.trials.db = query.Load(all, f.queries...)
	return f.trials
}

// open takes the path as absolute, so that it is never read as a trial's ID, and
// asks no ledger but the trial's own for signatures.
func (f *File) open(path string) (*evidence.Source, error) {
	if f.paper != nil {
		return evidence.FromCollection(f.paper.Collection, path), nil
	}
	path = f.absolute(path)
	if _, err := os.Stat(path); err != nil {
		return nil, err
	}
	return evidence.Open(path, filepath.Dir(path))
}

func (f *File) absolute(path string) string {
	path = f.toml.Beside(filepath.FromSlash(path))
	if absolute, err := filepath.Abs(path); err == nil {
		return absolute
	}
	return path
}

func (f *File) examine(name string, line evidenceLine, signer *sign.Policy) *Evidence {
	e := &Evidence{Citation: Citation{Name: name, Path: line.Path, Status: statusInvalid}}
	v, err := f.verifyAll().db.Verified(name)
	unopened := f.trials.unopened[name]
	if unopened != nil {
		err = unopened
	}
	if err == nil && signer != nil {
		err = v.RequireSigner(signer)
	}
	switch {
	case errors.Is(unopened, fs.ErrNotExist):
		e.Status, e.Problem = "missing", line.Path+" does not exist; paths are relative to the claims file"
	case err != nil: // the ledger must read the same from any folder
		e.Problem = strings.ReplaceAll(err.Error(), f.absolute(line.Path), line.Path)
	case line.Receipt != "" && ledger.Digest(line.Receipt) != v.Trial.ReceiptDigest:
		e.Problem = fmt.Sprintf("%s does not have the pinned receipt %s; if it was captured again on purpose, --pin renews the pin", line.Path, line.Receipt)
	default:
		e.Pinned = line.Receipt != ""
		e.describe(v)
	}
	return e
}

const statusInvalid = "invalid"

// Invalid reports whether the evidence is there and does not verify, or is not what the file pins.
func (c *Citation) Invalid() bool { return c.Status == statusInvalid }

func (e *Evidence) describe(v *evidence.Verified) {
	header := v.Trial.Header
	e.verified, e.Status, e.Trial, e.Recipe = v, v.Trial.Status(), header.Trial, header.Recipe
	e.Plan, e.Receipt = header.Plan, v.Trial.ReceiptDigest
	e.Labels, e.Excluded, e.Interventions, e.Metrics = v.Labels(), v.Excluded(), v.Summary.Interventions, v.Summary.Metrics
	if others, known := v.OtherTrials(); known {
		e.Others, e.OtherTrials = others, new(len(others))
	}
	for _, other := range e.Others {
		if !other.SameInputs {
			e.byNameOnly++
		}
	}
	e.countLeftOut()
	for _, level := range v.Levels() {
		if level.Name == "lineage" && level.State == "partial" {
			e.Problem = "its lineage is partial: " + level.Detail
		}
	}
	if gaps := evidence.Gaps(v.Result); len(gaps) > 0 {
		e.Problem = fmt.Sprintf("the trial is %s (%.300s)", e.Status, gaps[0])
	}
}

// Exclusions says in words what the plan left out.
func (c *Citation) Exclusions() string { return cmp.Or(inWords(c.Excluded, "%s %s"), "none") }

// Attempts says in words how many other trials used the same inputs.
func (c *Citation) Attempts() string {
	if c.OtherTrials == nil {
		return "unknown, since no journal came with the trial"
	}
	text := fmt.Sprintf("%d in the author's own journal, which is a lower bound", *c.OtherTrials)
	if c.byNameOnly > 0 {
		text += fmt.Sprintf("; that includes %d of the same recipe name whose inputs differ", c.byNameOnly)
	}
	return text
}

// otherNames lists the first few of the other trials.
func (e *Evidence) otherNames() string {
	names := make([]string, len(e.Others))
	for i, other := range e.Others {
		names[i] = other.Trial + " (" + other.Status
		if !other.SamePlan {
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
