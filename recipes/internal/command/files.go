package command

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/custody/custody/capture"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// splitInput parts "/inputs/data/a.txt", or just "data/a.txt", into the input's name and the rest.
func splitInput(name string) (input, rest string) {
	input, rest, _ = strings.Cut(strings.TrimPrefix(path.Clean(name), "/inputs/"), "/")
	return input, cmp.Or(rest, ".")
}

func (p *drafter) noSuchInput(name string) error {
	return fmt.Errorf("%q is not among the recipe's [inputs], which are %q", name, slices.Sorted(maps.Keys(p.manifests)))
}

func findEntry(manifest record.Manifest, name string) (record.Entry, bool) {
	i, found := slices.BinarySearchFunc(manifest, record.Bytes(name), func(e record.Entry, name record.Bytes) int { return cmp.Compare(e.Path, name) })
	if !found {
		return record.Entry{}, false
	}
	return manifest[i], true
}

// inputFile finds a regular file among the pinned inputs.
func (p *drafter) inputFile(name string) (input string, entry record.Entry, err error) {
	input, rest := splitInput(name)
	manifest, known := p.manifests[input]
	if !known {
		return "", entry, fmt.Errorf("%q must be a file of an input, like /inputs/NAME/FILE: %w", name, p.noSuchInput(input))
	}
	if entry, _ = findEntry(manifest, rest); entry.Digest == "" {
		return "", entry, fmt.Errorf("input %s has no regular file %q", input, rest)
	}
	return input, entry, nil
}

// readInput returns the pinned bytes of a file that holds an expected output.
func (p *drafter) readInput(name string) (*record.Bytes, error) {
	input, entry, err := p.inputFile(name)
	if err != nil {
		return nil, err
	}
	if limit := cmp.Or(p.recipe.Limits.Output.Bytes, capture.DefaultLimits().OutputBytes); entry.Size > limit {
		return nil, fmt.Errorf("%s has %d bytes, and limits.output allows a case only %d", name, entry.Size, limit)
	}
	data, err := os.ReadFile(filepath.Join(capture.Staged(p.Draft.Plan.Inputs[input], p.Cache), filepath.FromSlash(string(entry.Path))))
	if err == nil && ledger.Sum(data) != entry.Digest {
		err = fmt.Errorf("the cache's copy of %s changed while the plan was being made", name)
	}
	return new(record.Bytes(data)), err
}

// eachMatch visits the pinned files that a glob matches, with each one's path inside its input.
func (p *drafter) eachMatch(glob string, visit func(name string, variables []variable) error) error {
	input, pattern := splitInput(glob)
	manifest, known := p.manifests[input]
	if !known {
		return fmt.Errorf("a glob starts with an input, like /inputs/NAME/*.txt: %w", p.noSuchInput(input))
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%q is not a valid glob", glob)
	}
	for _, entry := range manifest {
		name := string(entry.Path)
		if entry.Digest == "" && entry.Link == "" || !doublestar.MatchUnvalidated(pattern, name) {
			continue
		}
		if !utf8.ValidString(name) {
			return fmt.Errorf("the file name %q is not UTF-8; rename it", name)
		}
		full := path.Join("/inputs", input, name)
		dir, file := path.Split(full)
		err := visit(name, []variable{
			{name: "path", text: full, optional: true},
			{name: "dir", text: path.Clean(dir), optional: true},
			{name: "file", text: file, optional: true},
			{name: "stem", text: strings.TrimSuffix(file, path.Ext(file)), optional: true},
		})
		if err != nil {
			return fmt.Errorf("%s: %w", full, err)
		}
	}
	return nil
}
