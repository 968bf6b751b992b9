package findings

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/release"
	"github.com/custody/custody/oracle/replay"
	"github.com/custody/custody/transports/github"
	"github.com/custody/custody/transports/secrets"
)

const (
	// commentRoom is kept free in a comment for the lines that follow the lists.
	commentRoom  = 4000
	mostListed   = 50
	mostProblems = 10
)

// Publishing says where an audit is published, and how much of it.
type Publishing struct {
	Target github.Target
	// NoSARIF is for repositories without code scanning.
	NoSARIF bool
	// Secrets are values to mask besides those that custody recognises, such as the caller's token.
	Secrets []string
}

// Prepare returns what is published of a verified audit. It contacts nothing.
// A partial audit gets its comment and no SARIF, which would close the alerts that it missed.
func (p Publishing) Prepare(trial *replay.Result) (*github.Publication, error) {
	result, isAudit := trial.Value.(*audit.Result)
	if !isAudit {
		return nil, fmt.Errorf("trial %s is no audit; its kind is %q", trial.Trial.Header.Trial, trial.Plan.Kind)
	}
	if err := p.Target.Check(); err != nil {
		return nil, err
	}
	publication := &github.Publication{Target: p.Target, Commit: result.Repository.Commit}
	if p.Target.Pull > 0 {
		publication.Comment = p.comment(trial, result)
	}
	if !p.NoSARIF && trial.Trial.Status() == ledger.StatusComplete {
		// An audit/v1 sealed a log of its own, which lacks what GitHub needs to tell folders and alerts apart.
		sarif, err := SARIF(result, trial.Plan.Workflow)
		if err != nil {
			return nil, err
		}
		publication.SARIF = []byte(secrets.MaskTokens(p.withoutSecrets(string(sarif))))
	}
	switch {
	case trial.Trial.Receipt == nil:
		return nil, fmt.Errorf("trial %s is still open; resume it first", trial.Trial.Header.Trial)
	case !release.CommitID.MatchString(publication.Commit):
		return nil, errors.New("the audit is of files on disk, and names no commit; audit a checkout without --working-tree")
	case publication.Comment == "" && publication.SARIF == nil:
		return nil, errors.New("a branch takes only the SARIF of a complete audit, so there is nothing to publish")
	case p.Target.Pull == 0 && result.Baseline != nil && result.Baseline.SARIFNewOnly:
		return nil, errors.New("this SARIF holds only new findings, and would close the branch's other alerts; audit without --sarif-new-only")
	}
	return publication, nil
}

func (p Publishing) withoutSecrets(text string) string {
	const shortest = 8 // anything shorter would be found in ordinary words
	for _, secret := range p.Secrets {
		if secret = strings.TrimSpace(secret); len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, "REDACTED")
		}
	}
	return text
}

// inert returns foreign text as a code span: the one place where GitHub makes
// no link, mention, issue reference, emoji or markup of it.
func (p Publishing) inert(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '`':
			return '\''
		case !unicode.IsGraphic(r):
			return ' '
		}
		return r
	}, secrets.Mask(p.withoutSecrets(text)))
	return fmt.Sprintf("` %.300s `", text)
}

// comment starts with a line that is the same for every audit of one folder, so that the next replaces it.
func (p Publishing) comment(trial *replay.Result, result *audit.Result) string {
	var page strings.Builder
	repository := result.Repository
	fmt.Fprintf(&page, "<!-- custody audit %.16s -->\n", ledger.Sum([]byte(repository.ID+"\n"+repository.Prefix)).Encoded())
	listed := slices.DeleteFunc(result.Open(), func(f *audit.Finding) bool { return !f.Reportable })
	undecided := len(result.Open()) - len(listed)
	if c := result.Baseline; c != nil {
		listed = result.New()
		fmt.Fprintf(&page, "### Security audit: %d new\n\nCompared with %s: %d existing, %d resolved, %d no longer reported.\n",
			c.New, p.inert(cmp.Or(c.Commit, c.Trial)), c.Existing, len(c.Resolved), len(c.NotReported))
	} else {
		fmt.Fprintf(&page, "### Security audit: %d to look at\n", len(listed))
	}
	if trial.Trial.Status() != ledger.StatusComplete {
		page.WriteString("\n**The audit is not complete, so findings may be missing.**\n")
		list(&page, result.Errors, mostProblems, func(problem audit.Problem) string { return p.inert(problem.String()) })
	}
	list(&page, Ranked(listed), mostListed, func(f *audit.Finding) string {
		place := strings.TrimPrefix(fmt.Sprintf("%s/%s:%d", repository.Prefix, f.File, f.Line), "/")
		return fmt.Sprintf("**%s** %s at %s, %s, finding %s\n  %s", f.Severity, p.inert(f.Rule), p.inert(place), Standing(f), p.inert(f.ID), p.inert(cmp.Or(f.Message, f.Reason)))
	})
	list(&page, result.Warnings(), mostProblems, func(warning string) string { return "Warning: " + p.inert(warning) })
	fmt.Fprintf(&page, "\nNot listed: %d refuted, %d accepted as a risk, %d undecided.\n", result.Count(audit.Refuted), result.Count(audit.AcceptedRisk), undecided)
	if model := result.Config.Model; model != nil {
		fmt.Fprintf(&page, "Model: %s. A refutation is its opinion.\n", p.inert(model.String()))
	}
	fmt.Fprintf(&page, "Commit %s, trial %s, receipt %s.\n", p.inert(repository.Commit), p.inert(trial.Trial.Header.Trial), p.inert(string(trial.Trial.ReceiptDigest)))
	return page.String()
}

// list writes whole items while they fit, and counts the rest.
func list[T any](page *strings.Builder, items []T, most int, describe func(T) string) {
	for i, item := range items {
		if i == 0 {
			page.WriteString("\n")
		}
		line := "- " + describe(item) + "\n"
		if i == most || page.Len()+len(line) > github.MaxCommentBytes-commentRoom {
			fmt.Fprintf(page, "- and %d more, which the audit's report lists\n", len(items)-i)
			return
		}
		page.WriteString(line)
	}
}
