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

// inputFile finds a regular file among the pinned inputs.
func (p *drafter) inputFile(name string) (input string, entry record.Entry, err error) {
	input, rest := splitInput(name)
	manifest, known := p.manifests[input]
	if !known {
		return "", entry, fmt.Errorf("%q must be a file of an input, like /inputs/NAME/FILE: %w", name, p.noSuchInput(input))
	}
	entry, _ = capture.FindEntry(manifest, rest)
	if entry.Digest == "" {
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
	const maxExpectedBytes = 15 << 20 // it is held in the plan, and in memory
	if entry.Size > maxExpectedBytes {
		return nil, fmt.Errorf("%s has %d bytes, and an expected text may have 15 MiB; expect a file's sha256 instead", name, entry.Size)
	}
	if limit := p.recipe.Limits.Output.Bytes; limit > 0 && entry.Size > limit {
		return nil, fmt.Errorf("%s has %d bytes, and limits.output allows a case only %d", name, entry.Size, limit)
	}
	data, err := os.ReadFile(filepath.Join(capture.Staged(p.Draft.Plan.Inputs[input], p.Cache), filepath.FromSlash(string(entry.Path))))
	if err == nil && ledger.Sum(data) != entry.Digest {
		err = fmt.Errorf("the cache's copy of %s changed while the plan was being made", name)
	}
	return new(record.Bytes(data)), err
}
