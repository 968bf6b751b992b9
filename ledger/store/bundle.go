package store

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// DataMember is a member with the given content.
func DataMember(path string, data []byte) ledger.Member {
	return ledger.Member{
		File: ledger.File{Path: path, Digest: ledger.Sum(data), Size: int64(len(data))},
		Open: func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil },
	}
}

// ImageMember is a file of the OCI layout of the image with a manifest digest.
func ImageMember(manifest ledger.Digest, file ledger.File, open func() (io.ReadCloser, error)) ledger.Member {
	file.Path = layout.ImageDir(manifest) + "/" + file.Path
	return ledger.Member{File: file, Open: open}
}

// Contents is what goes into a bundle.
type Contents struct {
	Trial *ledger.Trial
	// Journal may be nil.
	Journal    *ledger.Journal
	Signatures [][]byte
	// WithInputs says that Inputs, with the trial's blobs, holds every file of the plan's inputs.
	WithInputs     bool
	Inputs, Images []ledger.Member
	// Upstream holds an UpstreamMember for each trial that this one rests on, directly or not.
	Upstream []ledger.Member
}

// Members lists the bundle's files: the index, then the rest by path. The same
// contents give the same list, in whatever order they come.
func (c Contents) Members() ([]ledger.Member, error) {
	t := c.Trial
	if t.Receipt == nil {
		return nil, fmt.Errorf("trial %s is open; finish it with `custody run`, then export it", t.Header.Trial)
	}
	attachments, err := c.attachments()
	if err != nil {
		return nil, err
	}
	index := layout.Index[ledger.File]{Schema: layout.BundleSchema, Receipt: t.ReceiptDigest, Inputs: c.WithInputs}
	for _, m := range attachments {
		index.Files = append(index.Files, m.File)
	}
	encoded, err := ledger.Encode(index)
	if err != nil {
		return nil, err
	}
	trial, err := trialMembers(t)
	if err != nil {
		return nil, err
	}
	members := sortedMembers(slices.Concat([]ledger.Member{DataMember(layout.BundleIndex, encoded)}, attachments, c.Inputs, trial))
	if len(members) > layout.MaxBundleFiles {
		return nil, layout.ErrTooManyMembers
	}
	for _, m := range members {
		if err := layout.CheckMemberName(m.Path); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (c Contents) attachments() ([]ledger.Member, error) {
	var members []ledger.Member
	for _, signature := range c.Signatures {
		members = append(members, DataMember(layout.SignaturesDir+"/"+signatureName(signature), signature))
	}
	members = sortedMembers(members)
	if len(members) > layout.MaxSignatures {
		return nil, layout.ErrTooManySignatures
	}
	if c.Journal != nil {
		if len(c.Journal.Whole) > layout.MaxBundleJournal {
			return nil, fmt.Errorf("the journal is over a bundle's limit of %d MiB; a copy of the trial's folder exports without one, and verify then says so", layout.MaxBundleJournal>>20)
		}
		members = append(members, DataMember(layout.BundleJournal, c.Journal.Whole))
	}
	return sortedMembers(slices.Concat(members, c.Images, c.Upstream)), nil
}

func sortedMembers(members []ledger.Member) []ledger.Member {
	slices.SortFunc(members, func(a, b ledger.Member) int { return strings.Compare(a.Path, b.Path) })
	return slices.CompactFunc(members, func(a, b ledger.Member) bool { return a.File == b.File })
}

func trialMembers(t *ledger.Trial) ([]ledger.Member, error) {
	receipt, err := fs.Stat(t.FS(), layout.ReceiptFile)
	if err != nil {
		return nil, err
	}
	var members []ledger.Member
	for _, file := range append(t.Files(), ledger.File{Path: layout.ReceiptFile, Digest: t.ReceiptDigest, Size: receipt.Size()}) {
		members = append(members, ledger.Member{File: file, Open: func() (io.ReadCloser, error) { return t.FS().Open(file.Path) }})
	}
	if t.Status() == ledger.StatusComplete {
		members = append(members, DataMember(layout.MarkerFile, layout.Marker(t.ReceiptDigest)))
	}
	for i := range members {
		members[i].Path = layout.BundleTrial + "/" + members[i].Path
	}
	return members, nil
}

// WriteBundle writes the members as a tar that holds no time, owner or mode of this machine.
func WriteBundle(w io.Writer, members []ledger.Member) error {
	archive := tar.NewWriter(w)
	for _, m := range members {
		err := archive.WriteHeader(&tar.Header{Name: m.Path, Size: m.Size, Mode: 0o644, ModTime: time.Unix(0, 0)})
		if err := errors.Join(err, m.CopyTo(archive)); err != nil {
			return err
		}
	}
	return archive.Close()
}

// UpstreamMember is the bundle of an upstream trial, as a file of another. It reads the members once to learn its digest.
func UpstreamMember(receipt ledger.Digest, members []ledger.Member) (ledger.Member, error) {
	nested := ledger.Member{File: ledger.File{Path: ledger.UpstreamName(receipt)}, Open: func() (io.ReadCloser, error) { return ReadBundle(members), nil }}
	content, digester := ReadBundle(members), digest.SHA256.Digester()
	defer content.Close()
	size, err := io.Copy(digester.Hash(), content)
	nested.Digest, nested.Size = digester.Digest(), size
	return nested, err
}

// ReadBundle streams what WriteBundle writes.
func ReadBundle(members []ledger.Member) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(WriteBundle(writer, members)) }()
	return reader
}
