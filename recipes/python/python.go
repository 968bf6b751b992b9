// Package python is the audit's built-in analyser of Python source. It is a
// proposer: it reads only the bytes that it is given, runs none of them, and
// decides nothing that the judge does not check.
package python

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/custody/custody/oracle/audit/candidate"
	"github.com/custody/custody/recipes/python/internal/pages"
	"github.com/custody/custody/recipes/python/internal/program"
	"github.com/custody/custody/recipes/python/internal/routes"
	"github.com/custody/custody/recipes/python/internal/rules"
	"github.com/custody/custody/recipes/python/internal/settings"
	"github.com/custody/custody/recipes/python/internal/syntax"
	"github.com/custody/custody/recipes/python/internal/taint"
)

// File is a file of the snapshot, or a rule file.
type File = rules.File

// Options are the operator's choices.
type Options struct {
	// TrustEnvironment says that no attacker sets environment variables.
	TrustEnvironment bool
	// Rules are TOML files that extend the built-in rules.
	Rules []File
	// Jobs bounds the files parsed at once; below 1 it is the number of CPUs. It never changes the result.
	Jobs int
}

// revision counts the changes to the analysis that can change a result. Those to the rules count themselves.
const revision = 14

// Version changes whenever the built-in rules or the analysis do.
func Version() string {
	hash := sha256.New()
	for _, file := range rules.Builtin() {
		hash.Write(file.Data)
	}
	return fmt.Sprintf("python/%d+%x", revision, hash.Sum(nil)[:6])
}

// IsTemplate reports whether Analyze takes a file for an HTML template. It takes all others for Python.
func IsTemplate(path string) bool { return pages.IsTemplate(path) }

// CredentialRule is the rule of a credential in the code. Each of its candidate's steps quotes the text of one, as it is written.
// A suspicion of it has a telling name, and no use that shows it to be one.
const CredentialRule = settings.CredentialRule

// IsTest reports whether a path is that of a test, or lies among tests.
func IsTest(path string) bool { return program.IsTest(path) }

// DeclaredEncoding returns the name in the coding line of a file that starts with these bytes, or "". Analyze takes UTF-8.
func DeclaredEncoding(start []byte) string { return syntax.DeclaredEncoding(start) }

// Analyze proposes faults and lists routes. The result is sorted and free of duplicates, and depends
// on neither the order of the files nor Jobs. A file that cannot be analysed in full is named in it.
func Analyze(ctx context.Context, files []File, opts Options) (*candidate.Proposal, error) {
	if err := syntax.Available(); err != nil {
		return nil, err
	}
	set, err := rules.Load(opts.Rules)
	if err != nil {
		return nil, err
	}
	files = slices.SortedStableFunc(slices.Values(files), func(a, b File) int { return cmp.Compare(a.Path, b.Path) })
	var code []File
	var templates pages.Index
	for _, file := range files {
		if IsTemplate(file.Path) {
			templates.Add(file.Path, file.Data)
		} else {
			code = append(code, file)
		}
	}
	modules, unparsed, err := parse(ctx, code, opts.Jobs)
	if err != nil {
		return nil, err
	}
	p := program.New(modules)
	// What reads only the text runs beside the analysis, which has one goroutine.
	survey := inBackground(func() *routes.Survey { return routes.NewSurvey(p, set) })
	analysis, err := taint.New(ctx, p, &templates, set, opts.TrustEnvironment)
	if err != nil {
		return nil, err
	}
	surface := (<-survey).Find(analysis)
	unsafeSettings := inBackground(func() []candidate.Candidate { return settings.Check(p, set) })
	found, unfinished, err := analysis.Run(ctx, surface.Handlers)
	if err != nil {
		return nil, err
	}
	return &candidate.Proposal{
		Candidates: gathered(set, sortedSet(slices.Concat(found, surface.Findings, <-unsafeSettings), compareCandidates)),
		Routes:     sortedSet(surface.Routes, compareRoutes),
		Skipped:    sortedSet(slices.Concat(unparsed, unfinished), func(a, b candidate.Skip) int { return cmp.Compare(a.File, b.File) }),
	}, nil
}

func inBackground[T any](compute func() T) <-chan T {
	result := make(chan T, 1)
	go func() { result <- compute() }()
	return result
}

func parse(ctx context.Context, files []File, jobs int) ([]*program.Module, []candidate.Skip, error) {
	modules, reasons := make([]*program.Module, len(files)), make([]string, len(files))
	if jobs < 1 {
		jobs = runtime.GOMAXPROCS(0)
	}
	var group errgroup.Group
	for worker := range min(jobs, len(files)) {
		group.Go(func() error {
			for i := worker; i < len(files) && ctx.Err() == nil; i += jobs {
				modules[i], reasons[i] = parseFile(files[i])
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, nil, err
	}
	var skipped []candidate.Skip
	for i, reason := range reasons {
		if reason != "" {
			skipped = append(skipped, candidate.Skip{File: files[i].Path, Reason: reason})
		}
	}
	return slices.DeleteFunc(modules, func(m *program.Module) bool { return m == nil }), skipped, nil
}

// parseFile returns what could be read of a file, and why that is not all of it.
func parseFile(file File) (*program.Module, string) {
	parsed, err := syntax.Parse(file.Data)
	if err != nil {
		return nil, "not analysed: " + err.Error()
	}
	m := program.NewModule(file.Path, parsed)
	if parsed.ErrorLine > 0 {
		return m, fmt.Sprintf("analysed in part: syntax error at line %d", parsed.ErrorLine)
	}
	return m, ""
}

// sortedSet keeps the first of the items that compare equal. It never returns nil.
func sortedSet[T any](items []T, compare func(a, b T) int) []T {
	slices.SortStableFunc(items, compare)
	return append([]T{}, slices.CompactFunc(items, func(a, b T) bool { return compare(a, b) == 0 })...)
}

func compareCandidates(a, b candidate.Candidate) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Rule, b.Rule))
}

func compareRoutes(a, b candidate.Route) int {
	return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line), cmp.Compare(a.Path, b.Path),
		cmp.Compare(strings.Join(a.Methods, " "), strings.Join(b.Methods, " ")), cmp.Compare(a.Handler, b.Handler))
}
