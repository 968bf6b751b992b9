package main

import (
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/custody/custody/evidence"
	"github.com/custody/custody/evidence/claims"
	"github.com/custody/custody/evidence/query"
	"github.com/custody/custody/ledger"
)

func takesTargets(cmd *cobra.Command, args []string) error { return takes(1, len(args))(cmd, args) }

// openEvidence finds targets, each of which may be NAME=TARGET, or a paper's bundle of several.
func (a *app) openEvidence(targets []string) ([]query.Evidence, error) {
	var trials []query.Evidence
	for _, target := range targets {
		if claims.IsPaper(target) {
			cited, err := claims.PaperEvidence(target)
			if err != nil {
				return nil, err
			}
			trials = append(trials, cited...)
			continue
		}
		var e query.Evidence
		name, rest, named := strings.Cut(target, "=")
		if _, err := os.Lstat(target); named && err != nil && ledger.CheckName("name", name) == nil {
			e.Name, target = name, rest
		}
		source, err := evidence.Open(target, a.ledgerDir)
		if err != nil {
			return nil, err
		}
		e.Source = source
		trials = append(trials, e)
	}
	return trials, nil
}

// verified opens and verifies the one trial that target names.
func (a *app) verified(target string) (*evidence.Verified, error) {
	if claims.IsPaper(target) {
		return nil, fmt.Errorf("%s is a paper's bundle, and this takes one trial; `tar xf %[1]s` gives each trial's own bundle, under evidence/", target)
	}
	source, err := evidence.Open(target, a.ledgerDir)
	if err != nil {
		return nil, err
	}
	return source.Verify()
}

// verifiedToRead is verified for a command that changes nothing in the trial, and so also takes a paper that cites just one.
func (a *app) verifiedToRead(target string) (*evidence.Verified, error) {
	if claims.IsPaper(target) {
		cited, err := claims.PaperEvidence(target)
		if err != nil {
			return nil, err
		}
		if len(cited) == 1 {
			return cited[0].Source.Verify()
		}
	}
	return a.verified(target)
}
