package ledger

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/custody/custody/ledger/internal/layout"
)

// BundleIndex is the file by which an unpacked bundle is known.
const BundleIndex = layout.BundleIndex

// The limits on reading a bundle, beside those on a trial.
const (
	maxBundleIndex   = 4 << 20
	maxMemberHeader  = 8 << 10
	maxBundlePadding = 1 << 20
)

func checkMemberName(name string) error {
	if name == PaperIndex {
		return errors.New("it is a paper's bundle, which `verify`, `claims` and `query` take; `tar xf` gives the bundles of its trials, under evidence/")
	}
	return layout.CheckMemberName(name)
}

// Bundle is a sealed trial with what travels beside it.
type Bundle struct {
	Trial *Trial
	// Journal is that of the trial's ledger at the time of export, or nil.
	Journal *Journal
	// Signatures are as found; nothing about them has been checked.
	Signatures [][]byte

	fsys  fs.FS
	index layout.Index[File]
}

// IsBundle reports whether name is a file, or a folder into which a bundle was unpacked.
func IsBundle(name string) bool {
	for _, candidate := range []string{name, filepath.Join(name, BundleIndex)} {
		if info, err := os.Stat(candidate); err == nil && info.Mode().IsRegular() {
			return true
		}
	}
	return false
}

// OpenBundle checks the integrity of the trial, the journal and the signatures in
// a bundle, which it reads in place. Inputs and images are checked as they are read.
func OpenBundle(name string) (*Bundle, error) {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return readBundle(regularFiles(name))
	}
	return openArchive(name, nil)
}

func openArchive(name string, part *member) (*Bundle, error) {
	archive, err := indexArchive(name, part, checkMemberName)
	if err != nil {
		return nil, err
	}
	b, err := readBundle(archive)
	if err != nil {
		return nil, err
	}
	return b, b.checkListed(archive)
}

// regularFiles is an unpacked bundle. A stranger's folder may hold links, and pipes that never answer.
type regularFiles string

func (r regularFiles) Open(name string) (fs.File, error) {
	for step := name; step != "."; step = path.Dir(step) {
		info, err := fs.Lstat(os.DirFS(string(r)), step)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() && !info.IsDir() {
			return nil, fmt.Errorf("%s is not a regular file; verification follows no links", step)
		}
	}
	return os.DirFS(string(r)).Open(name)
}

func readBundle(fsys fs.FS) (*Bundle, error) {
	b := &Bundle{fsys: fsys}
	if err := b.readIndex(); err != nil {
		return nil, err
	}
	inner, err := fs.Sub(fsys, layout.BundleTrial)
	if err == nil {
		b.Trial, err = Open(inner)
	}
	if err != nil {
		return nil, err
	}
	if b.Trial.Receipt == nil || b.Trial.ReceiptDigest != b.index.Receipt {
		return nil, fmt.Errorf("%s is missing, or is not the one that %s names", layout.ReceiptFile, BundleIndex)
	}
	for _, file := range b.index.Files {
		if err := b.readAttachment(file); err != nil {
			return nil, err
		}
	}
	return b, nil
}

func (b *Bundle) readIndex() error {
	data, err := readLimited(b.fsys, BundleIndex, maxBundleIndex)
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("it has no %s, so it is not from `custody export`", BundleIndex)
	} else if err != nil {
		return err
	}
	if err := DecodeDocument(data, layout.BundleSchema, &b.index); err != nil {
		return fmt.Errorf("%s: %w%s", BundleIndex, err, lineEndHint(data))
	}
	for i, file := range b.index.Files {
		dir, name := path.Split(file.Path)
		switch {
		case !layout.MatchesAny(layout.AttachmentFiles, file.Path) || layout.CheckDigest(file.Digest) != nil || i > 0 && b.index.Files[i-1].Path >= file.Path:
			return fmt.Errorf("%s lists %.200q, which is malformed, repeated or out of order", BundleIndex, file.Path)
		case (dir == layout.SignaturesDir+"/" || strings.HasSuffix(dir, "/sha256/")) && !strings.HasPrefix(name, file.Digest.Encoded()):
			return fmt.Errorf("%s lists %s under another digest than its name", BundleIndex, file.Path)
		}
		if info, err := fs.Stat(b.fsys, file.Path); err != nil || info.Size() != file.Size {
			return fmt.Errorf("%s is missing or was changed: %s lists it with %d bytes", file.Path, BundleIndex, file.Size)
		}
	}
	return nil
}

func (b *Bundle) readAttachment(file File) error {
	limit := int64(layout.MaxSignatureBytes)
	switch {
	case file.Path == layout.BundleJournal:
		limit = layout.MaxBundleJournal
	case path.Dir(file.Path) != layout.SignaturesDir:
		return nil
	case len(b.Signatures) == layout.MaxSignatures:
		return layout.ErrTooManySignatures
	}
	data, err := readLimited(b.fsys, file.Path, limit)
	switch {
	case err != nil:
		return err
	case Sum(data) != file.Digest:
		return changedMember(file.Path)
	case file.Path != layout.BundleJournal:
		b.Signatures = append(b.Signatures, data)
		return nil
	}
	if b.Journal, err = parseJournal(data); err == nil && !b.Journal.Tells(b.Trial) {
		err = fmt.Errorf("the journal does not record trial %s with this plan and receipt", b.Trial.Header.Trial)
	}
	return err
}

func changedMember(name string) error {
	return fmt.Errorf("%s was changed: it does not have the digest that the bundle lists", name)
}

// Tells reports whether the journal knows of the trial as it stands. A crash may have kept the closing line out.
func (j *Journal) Tells(t *Trial) bool {
	last := j.Last(t.Header.Trial)
	return last != nil && last.Plan == t.Header.Plan && (last.Event != EventClosed || last.Receipt == t.ReceiptDigest)
}

func (b *Bundle) checkListed(a *archive) error {
	for _, m := range a.members {
		_, listed := slices.BinarySearchFunc(b.index.Files, File{Path: m.name}, byPath)
		if !listed && m.name != BundleIndex && !strings.HasPrefix(m.name, layout.BundleTrial+"/") && (!b.index.Inputs || path.Dir(m.name) != layout.BundleInputs) {
			return fmt.Errorf("%s was added: %s does not list it", m.name, BundleIndex)
		}
	}
	return nil
}

// Unpacked reports whether the bundle is a folder.
func (b *Bundle) Unpacked() bool {
	_, folder := b.fsys.(regularFiles)
	return folder
}

// HasInputs reports whether the bundle was exported with the plan's inputs.
func (b *Bundle) HasInputs() bool { return b.index.Inputs }

// Input is the member that should hold an input's file.
func (b *Bundle) Input(d Digest, size int64) Member {
	return InputMember(d, size, nil).from(b.fsys)
}

// CountInputs returns how many files the bundle holds as inputs.
func (b *Bundle) CountInputs() int {
	entries, _ := fs.ReadDir(b.fsys, layout.BundleInputs) // the folder is absent while it is empty
	return len(slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return layout.LeftByDesktop(entry.Name()) }))
}

// ImageFiles lists the files of all the images in the bundle.
func (b *Bundle) ImageFiles() []Member { return b.Attachments(layout.BundleImages) }

// Attachments lists the files beneath a folder beside the trial.
func (b *Bundle) Attachments(folder string) []Member {
	var members []Member
	for _, file := range b.index.Files {
		if strings.HasPrefix(file.Path, folder+"/") {
			members = append(members, Member{File: file}.from(b.fsys))
		}
	}
	return members
}

// Image returns the OCI layout of the image with this manifest digest, or nil if the bundle lacks it.
func (b *Bundle) Image(manifest Digest) fs.FS {
	if layout.CheckDigest(manifest) != nil {
		return nil
	}
	dir := layout.ImageDir(manifest)
	if !slices.ContainsFunc(b.index.Files, func(file File) bool { return strings.HasPrefix(file.Path, dir+"/") }) {
		return nil
	}
	layout, _ := fs.Sub(b.fsys, dir) // fails only for an invalid path
	return layout
}
