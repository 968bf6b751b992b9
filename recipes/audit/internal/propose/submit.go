package propose

import (
	"context"
	"maps"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	judge "github.com/custody/custody/oracle/audit"
	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python"
	"github.com/custody/custody/transports/secrets"
)

// Submit packs a proposer's candidates for the judge: it masks their messages,
// chooses what a model is shown of each, and adds a copy of every file that
// they cite or show. Whether the citations hold is for the judge to say.
func (t *Tree) Submit(proposer judge.Proposer, proposal *candidate.Proposal, config judge.Config) judge.Submission {
	submission := judge.Submission{Proposer: proposer, Routes: proposal.Routes, Skipped: proposal.Skipped}
	needed := map[string]bool{}
	for _, c := range proposal.Candidates {
		c.Message = secrets.Mask(strings.ToValidUTF8(c.Message, "\uFFFD"))
		c.EndLine = max(c.EndLine, c.Line)
		lead := judge.Lead{Candidate: c}
		if config.Model != nil && c.Basis != candidate.Trusted {
			lead.Context, lead.RelatedOmitted = t.context(c, config)
		}
		needed[c.File] = true
		for _, step := range c.Steps {
			needed[step.File] = true
		}
		for _, excerpt := range lead.Context {
			needed[excerpt.File] = true
		}
		submission.Leads = append(submission.Leads, lead)
	}
	submission.Sources = t.Copies(slices.Sorted(maps.Keys(needed)))
	return submission
}

// Copies returns the audited text of those of the named files that have one.
func (t *Tree) Copies(names []string) (copies []judge.Source) {
	for _, name := range names {
		if file := t.byPath[name]; file != nil {
			copies = append(copies, file.Source)
		}
	}
	return copies
}

// Python runs the built-in analyser. It masks the credentials that this finds, so nothing of the tree may be stored before it.
func (t *Tree) Python(ctx context.Context, options python.Options, config judge.Config) (judge.Submission, error) {
	var files []python.File
	var names []string
	for _, file := range t.Files {
		if file.IsPython() {
			files, names = append(files, python.File{Path: file.Path, Data: []byte(file.Text)}), append(names, file.Path)
		} else if python.IsTemplate(file.Path) {
			files = append(files, python.File{Path: file.Path, Data: []byte(file.Text)})
		}
	}
	defer collectSooner(files)()
	proposal, err := python.Analyze(ctx, files, options)
	if err != nil {
		return judge.Submission{}, err
	}
	t.takeCredentials(proposal)
	proposal.Skipped = append(proposal.Skipped, t.unreadable...)
	proposer := judge.Proposer{Name: judge.Analyser, Version: python.Version(), Config: rulesDigest(options.Rules), Files: len(names) + len(t.unreadable)}
	submission := t.Submit(proposer, proposal, config)
	if config.ToolSteps > 0 {
		for _, cited := range submission.Sources {
			names = append(names, cited.Path)
		}
		slices.Sort(names)
		submission.Sources = t.Copies(slices.Compact(names)) // a search depends on every file
	}
	return submission, nil
}

// collectSooner keeps the garbage of a large analysis to a quarter of what is live, and returns what undoes that.
// By default it would be as much again. A small analysis is quicker for collecting seldom.
func collectSooner(files []python.File) (restore func()) {
	const large = 6 << 20
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	percent, size := 200, 0
	for _, file := range files {
		if size += len(file.Data); size > large {
			percent = 25
		}
	}
	debug.SetGCPercent(percent)
	return func() {
		if size > large {
			runtime.GC() // or the analysis would still count as live, and the heap could grow to twice that
		}
		debug.SetGCPercent(100)
	}
}

func rulesDigest(rules []python.File) digest.Digest {
	if len(rules) == 0 {
		return ""
	}
	var digests strings.Builder
	for _, file := range rules {
		digests.WriteString(digest.FromBytes(file.Data).String())
	}
	return digest.FromString(digests.String())
}
