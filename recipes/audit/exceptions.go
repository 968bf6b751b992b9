package audit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/recipes/audit/internal/snapshot"
	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/secrets"
	"github.com/custody/custody/transports/userfile"
)

var sha256Pattern = lazy.Regexp(`^[0-9a-f]{64}$`)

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

func (p *planner) copyExceptions(history snapshot.History) error {
	file, err := readOperatorFile(p.Accepted)
	if err != nil {
		return fmt.Errorf("--accepted: %w", err)
	}
	if controlled, err := history.Controls(p.ctx, p.Accepted); err != nil {
		return err
	} else if controlled {
		return fmt.Errorf("--accepted: %s lies in the audited repository, where a change could excuse itself; keep it elsewhere", p.Accepted)
	}
	asOf := p.AsOf
	if asOf == "" {
		asOf = cmp.Or(p.dayOfOpenTrial(), today())
	}
	if err := checkDay(asOf); err != nil {
		return fmt.Errorf("--as-of: %w", err)
	}
	exceptions, others, err := parseExceptions(file, p.RepoID)
	if others > 0 && p.RepoID == "" {
		warn(p.run, "%s: the entries that name a repository (%d) hold only with its --repo-id, which this audit lacks", p.Accepted, others)
	}
	if len(exceptions) > 0 {
		p.spec.Tracking.Exceptions, p.spec.Tracking.AsOf = exceptions, asOf
	}
	return err
}

// dayOfOpenTrial lets an audit that stopped before midnight resume after it. A finished
// trial gives no day, or repeating its command would keep an expired exception alive.
func (p *planner) dayOfOpenTrial() string {
	dir, err := p.run.Ledger.Find(p.run.Trial)
	if err != nil || dir == "" {
		return ""
	}
	trial, err := capture.History{Workflow: judge.Run}.Verify(dir)
	if err != nil || trial.Trial.Receipt != nil {
		return ""
	}
	if result, err := ResultOf(trial); err == nil && result.Accepted != nil {
		return result.Accepted.AsOf
	}
	return ""
}

func today() string { return time.Now().UTC().Format(time.DateOnly) }

func checkDay(day string) error {
	if _, err := time.Parse(time.DateOnly, day); err != nil {
		return fmt.Errorf("%.40q is not a day; write it as YYYY-MM-DD", day)
	}
	return nil
}

// parseExceptions checks every entry, and returns those that name no repository or this one. It counts the others.
func parseExceptions(file userfile.TOML, repoID string) (exceptions []judge.Exception, others int, err error) {
	var parsed acceptedFile
	if err := file.Decode(&parsed); err != nil {
		return nil, 0, err
	}
	for i, entry := range parsed.Accept {
		fault := func(key, message string) error {
			return file.Errorf(fmt.Sprintf("accept.%d.%s", i, key), "%s %s", key, message)
		}
		sum, expires := strings.TrimPrefix(strings.ToLower(entry.SHA256), "sha256:"), fmt.Sprint(entry.Expires)
		switch {
		case entry.File == "":
			return nil, 0, fault("file", "is missing")
		case !sha256Pattern().MatchString(entry.Fingerprint):
			return nil, 0, fault("fingerprint", "must be the 64 digits that result.json gives; `custody audit accept` writes an entry for you")
		case !sha256Pattern().MatchString(sum):
			return nil, 0, fault("sha256", "must be the 64 digits of the file's digest; `custody audit accept` writes an entry for you")
		case strings.TrimSpace(entry.Reason) == "":
			return nil, 0, fault("reason", "is missing; say why the risk is accepted")
		case checkDay(expires) != nil:
			return nil, 0, fault("expires", "must be the last day on which the risk is accepted, as YYYY-MM-DD")
		case entry.Repository == "" || entry.Repository == repoID:
			exceptions = append(exceptions, judge.Exception{
				Fingerprint: entry.Fingerprint, File: entry.File, Line: entry.Line, FileDigest: ledger.Digest("sha256:" + sum),
				Reason: secrets.Mask(strings.TrimSpace(entry.Reason)), Expires: expires,
			})
		default:
			others++
		}
	}
	// The first that holds decides, and that should be a renewal rather than what it renews.
	slices.SortStableFunc(exceptions, func(a, b judge.Exception) int { return cmp.Compare(b.Expires, a.Expires) })
	return exceptions, others, nil
}
