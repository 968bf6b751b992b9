package ledger

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/custody/custody/ledger/internal/layout"
)

const (
	// MaxUpstream bounds the inputs that a plan takes from other trials, so that trial.json stays small.
	MaxUpstream = 100
)

func (h *Header) checkUpstream() error {
	if h.Schema != layout.HeaderSchemaFor(len(h.Upstream)) || h.Upstream != nil && len(h.Upstream) == 0 {
		return fmt.Errorf("%s names upstream trials, and %s does not", layout.UpstreamHeaderSchema, layout.HeaderSchema)
	}
	for _, input := range slices.Sorted(maps.Keys(h.Upstream)) {
		ref := h.Upstream[input]
		if err := errors.Join(CheckName("trial ID", ref.Trial), layout.CheckDigest(ref.Plan), layout.CheckDigest(ref.Receipt)); err != nil {
			return fmt.Errorf("the upstream of input %.100q: %w", input, err)
		}
	}
	return nil
}

// UpstreamName is the path, in a bundle or a ledger, of the bundle of the trial with this receipt.
func UpstreamName(receipt Digest) string {
	return layout.UpstreamDir + "/" + receipt.Encoded() + layout.UpstreamSuffix
}

// UpstreamFiles lists the bundles of the upstream trials that travel in this one.
func (b *Bundle) UpstreamFiles() []Member { return b.Attachments(layout.UpstreamDir) }

// Upstream opens the bundle of the upstream trial with this receipt. It is nil if there is none.
func (b *Bundle) Upstream(receipt Digest) (nested *Bundle, err error) {
	name := UpstreamName(receipt)
	at, found := slices.BinarySearchFunc(b.index.Files, File{Path: name}, byPath)
	if !found {
		return nil, nil
	}
	if err := (Member{File: b.index.Files[at]}).from(b.fsys).CopyTo(io.Discard); err != nil {
		return nil, err
	}
	switch files := b.fsys.(type) {
	case *archive:
		nested, err = (&Collection{files}).Bundle(name)
	case regularFiles:
		nested, err = openArchive(filepath.Join(string(files), name), nil)
	}
	if err == nil && len(nested.UpstreamFiles()) > 0 {
		err = errors.New("it holds upstream trials itself, which belong beside it")
	}
	return nested, err
}
