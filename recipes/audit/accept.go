package audit

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/userfile"
)

// Acceptance is the operator's decision to live with a finding for a time.
type Acceptance struct {
	// Finding is a finding's ID, its fingerprint, or FILE:LINE.
	Finding string
	Reason  string
	// Expires is the last day on which it holds, as YYYY-MM-DD.
	Expires string
}

// Accept adds an exception for a finding of a verified audit to the end of the named file, and returns the entry's text.
func Accept(trial *replay.Result, acceptance Acceptance, name string) (string, error) {
	entry, err := acceptance.entry(trial)
	if err != nil {
		return "", err
	}
	added, err := toml.Marshal(acceptedFile{[]acceptedEntry{entry}})
	if err != nil {
		return "", err
	}
	file, err := readOperatorFile(name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	if kept := strings.TrimRight(string(file.Text), "\n"); kept != "" {
		file.Text = []byte(kept + "\n\n")
	}
	file.Text = append(file.Text, added...)
	if _, _, err := parseExceptions(file, ""); err != nil {
		return "", err
	}
	return string(added), userfile.Write(name, file.Text)
}

func (a Acceptance) entry(trial *replay.Result) (entry acceptedEntry, err error) {
	var expires toml.LocalDate
	switch {
	case strings.TrimSpace(a.Reason) == "":
		return entry, errors.New("--reason is missing; say why the risk is accepted")
	case expires.UnmarshalText([]byte(a.Expires)) != nil:
		return entry, errors.New("--expires must be the last day on which the risk is accepted, as YYYY-MM-DD")
	case expires.String() < today():
		return entry, fmt.Errorf("--expires %s has passed", expires)
	}
	result, err := ResultOf(trial)
	if err != nil {
		return entry, err
	}
	f, err := findOpen(result, a.Finding)
	if err != nil {
		return entry, fmt.Errorf("trial %s: %w", trial.Trial.Header.Trial, err)
	}
	manifest, err := manifestOf(trial)
	if err != nil {
		return entry, err
	}
	entry = acceptedEntry{Repository: result.Repository.ID, File: f.File, Line: f.Line, Fingerprint: f.Fingerprint, Reason: a.Reason, Expires: expires}
	for _, file := range manifest.Files {
		if file.Path == f.File {
			entry.SHA256 = strings.TrimPrefix(string(file.Version()), "sha256:")
		}
	}
	return entry, nil
}

// findOpen takes an accepted finding too, so that its exception can be renewed.
func findOpen(result *Result, name string) (*judge.Finding, error) {
	var named []*judge.Finding
	var choices []string
	for _, f := range result.Findings {
		if f.Status != judge.Refuted && f.Status != judge.NotApplicable &&
			slices.Contains([]string{f.ID, f.Fingerprint, fmt.Sprintf("%s:%d", f.File, f.Line)}, path.Clean(name)) {
			named, choices = append(named, f), append(choices, fmt.Sprintf("%s (%s at line %d)", f.ID, f.Rule, f.Line))
		}
	}
	switch len(named) {
	case 0:
		return nil, fmt.Errorf("%q names no open finding; give an ID or FILE:LINE as `custody show` prints them, with the path from the audited folder", name)
	case 1:
		return named[0], nil
	}
	return nil, fmt.Errorf("%q names %d open findings; give the ID of one: %.500s", name, len(named), strings.Join(choices, ", "))
}
