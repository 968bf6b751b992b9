package audit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/recipes/audit/internal/judge"
	"github.com/custody/custody/recipes/audit/internal/secrets"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/transports/userfile"
)

var sha256Pattern = regexp.MustCompile(`^[0-9a-f]{64}$`)

// acceptedFile is the operator's list of accepted risks.
type acceptedFile struct {
	Accept []acceptedEntry `toml:"accept"`
}

type acceptedEntry struct {
	Repository  string `toml:"repository,omitempty"`
	File        string `toml:"file"`
	Line        int    `toml:"line,omitempty"`
	Fingerprint string `toml:"fingerprint"`
	SHA256      string `toml:"sha256"`
	Reason      string `toml:"reason"`
	// Expires is a date, with or without quotes.
	Expires any `toml:"expires"`
}

func (p *planner) copyExceptions(ctx context.Context, history snapshot.History) error {
	file, err := readOperatorFile(p.Accepted)
	if err != nil {
		return fmt.Errorf("--accepted: %w", err)
	}
	if controlled, err := history.Controls(ctx, p.Accepted); err != nil {
		return err
	} else if controlled {
		return fmt.Errorf("--accepted: %s lies in the audited repository, where a change could excuse itself; keep it elsewhere", p.Accepted)
	}
	asOf := cmp.Or(p.AsOf, today())
	if err := checkDay(asOf); err != nil {
		return fmt.Errorf("--as-of: %w", err)
	}
	exceptions, err := parseExceptions(file, p.RepoID)
	if len(exceptions) > 0 {
		p.spec.Tracking.Exceptions, p.spec.Tracking.AsOf = exceptions, asOf
	}
	return err
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

func checkDay(day string) error {
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return fmt.Errorf("%.40q is not a day; write it as YYYY-MM-DD", day)
	}
	return nil
}

// parseExceptions checks every entry, and returns those that name no repository or this one.
func parseExceptions(file userfile.TOML, repoID string) (exceptions []judge.Exception, err error) {
	var parsed acceptedFile
	if err := file.Decode(&parsed); err != nil {
		return nil, err
	}
	for i, entry := range parsed.Accept {
		fault := func(key, message string) error {
			return file.Errorf(fmt.Sprintf("accept.%d.%s", i, key), "%s %s", key, message)
		}
		sum, expires := strings.TrimPrefix(strings.ToLower(entry.SHA256), "sha256:"), fmt.Sprint(entry.Expires)
		switch {
		case entry.File == "":
			return nil, fault("file", "is missing")
		case !sha256Pattern.MatchString(entry.Fingerprint):
			return nil, fault("fingerprint", "must be the 64 digits that result.json gives; `custody audit accept` writes an entry for you")
		case !sha256Pattern.MatchString(sum):
			return nil, fault("sha256", "must be the 64 digits of the file's digest; `custody audit accept` writes an entry for you")
		case strings.TrimSpace(entry.Reason) == "":
			return nil, fault("reason", "is missing; say why the risk is accepted")
		case checkDay(expires) != nil:
			return nil, fault("expires", "must be the last day on which the risk is accepted, as YYYY-MM-DD")
		case entry.Repository == "" || entry.Repository == repoID:
			exceptions = append(exceptions, judge.Exception{
				Fingerprint: entry.Fingerprint, File: entry.File, Line: entry.Line, FileDigest: ledger.Digest("sha256:" + sum),
				Reason: secrets.Mask(strings.TrimSpace(entry.Reason)), Expires: expires,
			})
		}
	}
	return exceptions, nil
}

// Acceptance is the operator's decision to live with a finding for a time.
type Acceptance struct {
	// Finding is a finding's ID, its fingerprint, or FILE:LINE.
	Finding string
	Reason  string
	// Expires is the last day on which it holds, as YYYY-MM-DD.
	Expires string
}

// Accept adds an exception for a finding of a verified audit to the end of the named file, and returns the entry's text.
func Accept(trial *capture.Result, acceptance Acceptance, name string) (string, error) {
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
	if _, err := parseExceptions(file, ""); err != nil {
		return "", err
	}
	return string(added), userfile.Write(name, file.Text)
}

func (a Acceptance) entry(trial *capture.Result) (entry acceptedEntry, err error) {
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
	named := slices.DeleteFunc(result.Findings, func(f *judge.Finding) bool {
		return f.Status == judge.Refuted || f.Status == judge.NotApplicable ||
			!slices.Contains([]string{f.ID, f.Fingerprint, fmt.Sprintf("%s:%d", f.File, f.Line)}, a.Finding)
	})
	if len(named) != 1 {
		return entry, fmt.Errorf("%q names %d open findings of trial %s; give the ID of one, from its report.md", a.Finding, len(named), trial.Trial.Header.Trial)
	}
	manifest, err := manifestOf(trial)
	if err != nil {
		return entry, err
	}
	f := named[0]
	entry = acceptedEntry{Repository: result.Repository.ID, File: f.File, Line: f.Line, Fingerprint: f.Fingerprint, Reason: a.Reason, Expires: expires}
	for _, file := range manifest.Files {
		if file.Path == f.File {
			entry.SHA256 = strings.TrimPrefix(string(file.Version()), "sha256:")
		}
	}
	return entry, nil
}
