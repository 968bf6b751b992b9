package ledger

import (
	"fmt"
	"io"
	"io/fs"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger/internal/layout"
)

// Member is one file of a bundle.
type Member struct {
	File
	Open func() (io.ReadCloser, error)
}

// InputMember is an input's file. The plan's manifests give it its names.
func InputMember(d Digest, size int64, open func() (io.ReadCloser, error)) Member {
	name := "malformed digest"
	if layout.CheckDigest(d) == nil {
		name = d.Encoded()
	}
	return Member{File{layout.BundleInputs + "/" + name, d, size}, open}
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
