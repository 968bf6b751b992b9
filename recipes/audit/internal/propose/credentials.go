package propose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python"
	"github.com/custody/custody/transports/secrets"
)

// This file joins what masking found by a name with what the analyser found by a use.

// secretLine is a line of a file that holds a secret.
type secretLine struct {
	file string
	line int
}

// takeCredentials moves the analyser's credentials from its proposal to the files' secrets, and masks those that masking had passed over.
func (t *Tree) takeCredentials(proposal *candidate.Proposal) {
	t.used = map[secretLine]string{}
	found := map[string][]candidate.Step{}
	for _, c := range proposal.Candidates {
		if c.Rule != python.CredentialRule {
			continue
		}
		if (c.Basis == candidate.Suspicion || strings.HasSuffix(c.Steps[0].Note, "token is compared with")) && t.mayBeAName(c.Steps[0]) {
			continue
		}
		if len(c.Steps) == 1 && t.secretAt(c.Steps[0]).Shape() == secrets.Acronym { // it says how the account logs in, as LDAP does
			continue
		}
		t.used[secretLine{c.File, c.Line}] = c.Steps[0].Note
		found[c.File] = append(found[c.File], c.Steps...)
	}
	proposal.Candidates = slices.DeleteFunc(proposal.Candidates, func(c candidate.Candidate) bool { return c.Rule == python.CredentialRule })
	changed := map[secretLine]string{}
	for i, entry := range t.Manifest.Files {
		if file := t.byPath[entry.Path]; file.conceal(found[entry.Path], changed) {
			t.Manifest.Files[i].Digest, t.Manifest.Files[i].Copy = "", digest.FromString(file.Text)
		}
	}
	for _, c := range proposal.Candidates {
		requote(c.Steps, changed)
	}
	for _, route := range proposal.Routes {
		requote(route.Guards, changed)
	}
}

// secretAt returns the string that a step quotes, whether it was masked or not.
func (t *Tree) secretAt(step candidate.Step) secrets.Secret {
	secret := secrets.Used(unquoted(step.Quote), step.Line)
	for _, masked := range t.byPath[step.File].secrets {
		if masked.Line == step.Line && strings.Contains(step.Quote, masked.Marker) {
			secret = masked
		}
	}
	return secret
}

// mayBeAName reports whether a string that has only a telling name is as likely the name of a field or a service.
func (t *Tree) mayBeAName(step candidate.Step) bool {
	secret := t.secretAt(step)
	return secret.Shape() == secrets.Words || secret.Shape() == secrets.OneWord && strings.Contains(step.Note, "token")
}

// unquoted returns the text of a Python string as it is written, without its prefix and its quotes.
func unquoted(literal string) string {
	if start := strings.IndexAny(literal, `"'`); start >= 0 {
		return strings.Trim(literal[start:], literal[start:start+1])
	}
	return literal
}

// conceal masks the strings that the steps quote, notes each line that it changes, and reports whether there was one.
func (f *File) conceal(steps []candidate.Step, changed map[secretLine]string) bool {
	if len(steps) == 0 {
		return false
	}
	lines, known := strings.Split(f.Text, "\n"), len(f.secrets)
	for _, step := range steps {
		value, line := unquoted(step.Quote), &lines[step.Line-1]
		// Of "password": "password", the second is the value.
		at := strings.LastIndex(*line, step.Quote)
		if value == "" || secrets.IsMasked(value) || at < 0 {
			continue
		}
		secret := secrets.Used(value, step.Line)
		at += strings.LastIndex(step.Quote, value)
		*line = (*line)[:at] + secret.Marker + (*line)[at+len(value):]
		f.secrets, changed[secretLine{f.Path, step.Line}] = append(f.secrets, secret), *line
	}
	f.Text = strings.Join(lines, "\n")
	return len(f.secrets) > known
}

// requote makes the steps on lines that were masked quote them as they now are.
func requote(steps []candidate.Step, changed map[secretLine]string) {
	for i, step := range steps {
		if line, masked := changed[secretLine{step.File, step.Line}]; masked && !strings.Contains(line, step.Quote) {
			steps[i].Quote = fmt.Sprintf("%.200s", strings.TrimSpace(line))
		}
	}
}

// Secrets reports what masking found. Only Python files are copied: a file of
// credentials may hold more of them than the rules know.
func (t *Tree) Secrets() judge.Submission {
	submission := judge.Submission{Proposer: judge.Proposer{Name: "secrets", Version: secrets.Version, Files: len(t.Files)}}
	for _, file := range t.Files {
		slices.SortStableFunc(file.secrets, func(a, b secrets.Secret) int { return a.Line - b.Line })
		confirmed := map[string]int{}
		for _, secret := range file.secrets {
			c := t.describeSecret(file.Path, secret)
			if first, repeated := confirmed[secret.Marker]; repeated && !secret.Certain {
				submission.Leads[first].Candidate.Message += fmt.Sprintf(" It is at line %d too.", secret.Line)
				continue
			} else if c.Basis == candidate.Match {
				confirmed[secret.Marker] = len(submission.Leads)
			}
			submission.Leads = append(submission.Leads, judge.Lead{Candidate: c, Subject: secret.Marker})
		}
		if len(file.secrets) > 0 && file.IsPython() {
			submission.Sources = append(submission.Sources, file.Source)
		}
	}
	return submission
}

func (t *Tree) describeSecret(file string, secret secrets.Secret) candidate.Candidate {
	const hardcodedCredentials = 798
	c := candidate.Candidate{
		Rule: python.CredentialRule, CWE: hardcodedCredentials, File: file, Line: secret.Line, EndLine: secret.Line,
		Severity: "high", Basis: candidate.Match, Message: fmt.Sprintf("A secret is written into the file: %s, masked as %s.", secret.Kind, secret.Marker),
	}
	use, fixture := t.used[secretLine{file, secret.Line}], isFixture(file)
	switch {
	case secret.Certain && !secret.Invented() && !isBundled(file) && (!fixture || !secret.SelfMade() && !isSavedPage(file)):
	case use != "" && !fixture && (secret.Shape() != secrets.Digest || !strings.Contains(use, "password")):
		c.Message += " It " + use + "."
	case (secrets.IsFileOfSecrets(file) || strings.Contains(path.Base(file), "compose")) && !fixture && secret.Shape() != secrets.Words:
		c.Message += " The file exists to hand it to a program."
	default:
		c.Severity, c.Basis = "medium", candidate.Suspicion
	}
	c.Message += " Read it from the environment or a secret store, and replace it."
	return c
}
