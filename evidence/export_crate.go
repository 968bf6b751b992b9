package evidence

import (
	"archive/zip"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/custody/custody/evidence/internal/crate"
	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/store"
)

// Publication is what an RO-Crate says of a trial that the trial cannot know.
type Publication struct {
	// License is an SPDX identifier or a URL.
	License string
	Authors []string
}

// ExportCrate writes the files of a bundle with the metadata of a Process Run
// Crate: as a zip file if path ends in ".zip", and otherwise as a new folder.
// The folder verifies as a bundle does.
func (v *Verified) ExportCrate(path string, opts ExportOptions, about Publication) (*Exported, error) {
	members, exported, err := v.gather(filepath.Clean(path), opts)
	if err != nil {
		return nil, err
	}
	metadata, err := crate.Describe(v.Result, members, about.License, about.Authors)
	if err != nil {
		return nil, err
	}
	members = append([]ledger.Member{store.DataMember(crate.MetadataFile, metadata)}, members...)
	if about.License == "" {
		exported.Warnings = append(exported.Warnings, "the crate states no licence; give one with --license, such as CC-BY-4.0")
	}
	if hasExtension(path, ".zip") {
		return exported, exported.writeFile(func(w io.Writer) error { return writeZip(w, members) })
	}
	return exported, exported.writeFolder(members)
}

// crateTime is that of every file in a zipped crate.
var crateTime = time.Date(1980, time.January, 2, 0, 0, 0, 0, time.UTC)

// isCrate reports whether writeZip wrote the file, and nobody has added to it.
func isCrate(file *io.SectionReader) bool {
	archive, err := zip.NewReader(file, file.Size())
	if err != nil {
		return false
	}
	isIndex := func(f *zip.File) bool { return f.Name == ledger.BundleIndex }
	isAdded := func(f *zip.File) bool { return !f.Modified.Equal(crateTime) }
	return slices.ContainsFunc(archive.File, isIndex) && !slices.ContainsFunc(archive.File, isAdded)
}

// writeZip does not compress: packets are compressed already, and a compressor's output may change.
func writeZip(w io.Writer, members []ledger.Member) error {
	archive := zip.NewWriter(w)
	for _, member := range members {
		header := &zip.FileHeader{Name: member.Path, Modified: crateTime}
		header.SetMode(0o644)
		file, err := archive.CreateHeader(header)
		if err == nil {
			err = member.CopyTo(file)
		}
		if err != nil {
			return err
		}
	}
	return archive.Close()
}

func (e *Exported) writeFolder(members []ledger.Member) error {
	draft := filepath.Join(filepath.Dir(e.Path), ".custody-export-"+rand.Text()[:8])
	defer os.RemoveAll(draft)
	// A folder may be committed, and must then be checked out with the line ends that it had.
	for _, member := range append(members, store.DataMember(".gitattributes", []byte("* -text\n"))) {
		path := filepath.Join(draft, filepath.FromSlash(member.Path))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		file, err := os.Create(path)
		if err != nil {
			return err
		}
		if err := errors.Join(member.CopyTo(file), file.Close()); err != nil {
			return err
		}
		e.Bytes += member.Size
	}
	if info, err := os.Lstat(e.Path); err == nil && (!info.IsDir() || os.Remove(e.Path) != nil) {
		return fmt.Errorf("%s exists already; name a new or empty folder, or a file that ends in .zip", e.Path)
	}
	return os.Rename(draft, e.Path)
}
