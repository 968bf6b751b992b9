package ledger

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger/internal/layout"
)

// Member is one file of a bundle.
type Member struct {
	File
	Open func() (io.ReadCloser, error)
}

// DataMember is a member with the given content.
func DataMember(path string, data []byte) Member {
	return Member{File{path, Sum(data), int64(len(data))}, func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(data)), nil }}
}

// InputMember is an input's file. The plan's manifests give it its names.
func InputMember(d Digest, size int64, open func() (io.ReadCloser, error)) Member {
	name := "malformed digest"
	if layout.CheckDigest(d) == nil {
		name = d.Encoded()
	}
	return Member{File{layout.BundleInputs + "/" + name, d, size}, open}
}

// ImageMember is a file of the OCI layout of the image with a manifest digest.
func ImageMember(manifest Digest, file File, open func() (io.ReadCloser, error)) Member {
	file.Path = imageDir(manifest) + "/" + file.Path
	return Member{file, open}
}

func (m Member) from(fsys fs.FS) Member {
	name := m.Path
	m.Open = func() (io.ReadCloser, error) { return fsys.Open(name) }
	return m
}

// CopyTo writes the content, and fails unless it has the member's size and digest.
func (m Member) CopyTo(w io.Writer) error {
	content, err := m.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	digester := digest.SHA256.Digester()
	size, err := io.Copy(io.MultiWriter(w, digester.Hash()), io.LimitReader(content, m.Size))
	if err != nil {
		return fmt.Errorf("%s: %w", m.Path, err)
	}
	if extra, _ := content.Read(make([]byte, 1)); extra > 0 || size != m.Size || digester.Digest() != m.Digest {
		return changedMember(m.Path)
	}
	return nil
}

// Contents is what goes into a bundle.
type Contents struct {
	Trial *Trial
	// Journal may be nil.
	Journal    *Journal
	Signatures [][]byte
	// WithInputs says that Inputs, with the trial's blobs, holds every file of the plan's inputs.
	WithInputs     bool
	Inputs, Images []Member
	// Upstream holds an UpstreamMember for each trial that this one rests on, directly or not.
	Upstream []Member
}

// Members lists the bundle's files: the index, then the rest by path. The same
// contents give the same list, in whatever order they come.
func (c Contents) Members() ([]Member, error) {
	t := c.Trial
	if t.Receipt == nil {
		return nil, fmt.Errorf("trial %s is open; finish it with `custody run`, then export it", t.Header.Trial)
	}
	attachments, err := c.attachments()
	if err != nil {
		return nil, err
	}
	index := bundleIndex{Schema: bundleSchema, Receipt: t.ReceiptDigest, Inputs: c.WithInputs}
	for _, m := range attachments {
		index.Files = append(index.Files, m.File)
	}
	encoded, err := Encode(index)
	if err != nil {
		return nil, err
	}
	trial, err := t.members()
	if err != nil {
		return nil, err
	}
	members := sortedMembers(slices.Concat([]Member{DataMember(BundleIndex, encoded)}, attachments, c.Inputs, trial))
	if len(members) > maxBundleFiles {
		return nil, errTooManyMembers
	}
	for _, m := range members {
		if err := checkMemberName(m.Path); err != nil {
			return nil, err
		}
	}
	return members, nil
}

func (c Contents) attachments() ([]Member, error) {
	var members []Member
	for _, signature := range c.Signatures {
		members = append(members, DataMember(layout.SignaturesDir+"/"+layout.SignatureName(signature), signature))
	}
	if members = sortedMembers(members); len(members) > layout.MaxSignatures {
		return nil, layout.ErrTooManySignatures
	}
	if c.Journal != nil {
		if len(c.Journal.Whole) > maxBundleJournal {
			return nil, fmt.Errorf("the journal is over a bundle's limit of %d MiB; a copy of the trial's folder exports without one, and verify then says so", maxBundleJournal>>20)
		}
		members = append(members, DataMember(layout.BundleJournal, c.Journal.Whole))
	}
	return sortedMembers(slices.Concat(members, c.Images, c.Upstream)), nil
}

func sortedMembers(members []Member) []Member {
	slices.SortFunc(members, func(a, b Member) int { return byPath(a.File, b.File) })
	return slices.CompactFunc(members, func(a, b Member) bool { return a.File == b.File })
}

func (t *Trial) members() ([]Member, error) {
	receipt, err := readChecked(t.fsys, layout.ReceiptFile, t.ReceiptDigest, layout.MaxRecordBytes)
	if err != nil {
		return nil, err
	}
	members := []Member{DataMember(layout.ReceiptFile, receipt)}
	if t.complete {
		members = append(members, DataMember(layout.MarkerFile, layout.Marker(t.ReceiptDigest)))
	}
	for _, file := range t.Files() {
		members = append(members, Member{File: file}.from(t.fsys))
	}
	for i := range members {
		members[i].Path = bundleTrial + "/" + members[i].Path
	}
	return members, nil
}

// WriteBundle writes the members as a tar that holds no time, owner or mode of this machine.
func WriteBundle(w io.Writer, members []Member) error {
	archive := tar.NewWriter(w)
	for _, m := range members {
		err := archive.WriteHeader(&tar.Header{Name: m.Path, Size: m.Size, Mode: 0o644, ModTime: time.Unix(0, 0)})
		if err := errors.Join(err, m.CopyTo(archive)); err != nil {
			return err
		}
	}
	return archive.Close()
}
