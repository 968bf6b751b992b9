// Package python is the audit's built-in analyser of Python source. It is a
// proposer: it reads only the bytes that it is given, runs none of them, and
// decides nothing that the judge does not check.
package python

import (
	"context"
	"fmt"

	"github.com/custody/custody/recipes/audit/internal/candidate"
	"github.com/custody/custody/recipes/audit/internal/python/syntax"
)

// File is a file of the snapshot, or a rule file.
type File struct {
	Path string
	Data []byte
}

// Options are the operator's choices.
type Options struct {
	// TrustEnvironment says that no attacker sets environment variables.
	TrustEnvironment bool
	// Rules are TOML files that extend the built-in rules.
	Rules []File
	// Jobs bounds the files parsed at once; below 1 it is the number of CPUs. It never changes the result.
	Jobs int
}

// Version changes whenever the built-in rules or the analysis do.
func Version() string { return "python/0" }

// Analyze reports the files that do not parse.
func Analyze(ctx context.Context, files []File, _ Options) (*candidate.Proposal, error) {
	if err := syntax.Available(); err != nil {
		return nil, err
	}
	proposal := &candidate.Proposal{}
	for _, file := range files {
		parsed, err := syntax.Parse(file.Data)
		if err == nil && parsed.ErrorLine > 0 {
			err = fmt.Errorf("syntax error at line %d", parsed.ErrorLine)
		}
		if err != nil {
			proposal.Skipped = append(proposal.Skipped, candidate.Skip{File: file.Path, Reason: err.Error()})
		}
	}
	return proposal, ctx.Err()
}
