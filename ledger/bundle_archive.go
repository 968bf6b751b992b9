package ledger

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/custody/custody/ledger/internal/layout"
)

const tarBlock = 512

var errCutShort = errors.New("it is cut short; copy or download it again")

// archive is a bundle's tar, indexed once and read in place. Like os.DirFS it
// keeps nothing open, and readers check digests, so the file may even be replaced.
type archive struct {
	path    string
	members []member // by name
}

type member struct {
	name         string
	offset, size int64
}

// indexArchive reads the tar that is the whole file, or else that part of it.
func indexArchive(name string, part *member, checkName func(string) error) (*archive, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if part == nil {
		part = &member{size: info.Size()}
	}
	members, err := readMembers(io.NewSectionReader(file, part.offset, part.size), checkName)
	for i := range members {
		members[i].offset += part.offset
	}
	return &archive{name, members}, err
}

func readMembers(file *io.SectionReader, checkName func(string) error) ([]member, error) {
	if err := checkMagic(file); err != nil {
		return nil, err
	}
	var members []member
	var end int64
	reader := tar.NewReader(file)
	for count := 0; ; count++ {
		header, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF):
			return members, errors.Join(checkEnd(file, end), sortMembers(members))
		case errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errCutShort
		case err != nil:
			return nil, fmt.Errorf("it is damaged after byte %d: %w", end, err)
		case count == layout.MaxBundleFiles:
			return nil, layout.ErrTooManyMembers
		}
		offset, _ := file.Seek(0, io.SeekCurrent) // cannot fail
		// Headers of unbounded length would let a small index cost a long read.
		if offset-end > maxMemberHeader {
			return nil, fmt.Errorf("the header of %.200q is too long", header.Name)
		}
		name, err := memberName(header, checkName)
		if err != nil {
			return nil, err
		}
		if end = offset; header.Typeflag == tar.TypeDir {
			continue
		}
		if header.Size > file.Size()-offset {
			return nil, errCutShort
		}
		if end += header.Size; name != "" {
			members = append(members, member{name, offset, header.Size})
		}
	}
}

// checkMagic names the usual mix-ups, since a bundle is never compressed.
func checkMagic(file *io.SectionReader) error {
	head := make([]byte, tarBlock)
	n, _ := file.ReadAt(head, 0) // a file that cannot be read fails below
	switch {
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return errors.New("it is a zip file; unzip it and give the folder")
	case bytes.HasPrefix(head, []byte("version https://git-lfs")):
		return errors.New("it is a Git LFS pointer; run `git lfs pull`")
	case bytes.HasPrefix(head, []byte(BundleIndex)) && n < tarBlock:
		return errCutShort
	case !bytes.HasPrefix(head[257:], []byte("ustar")):
		return errors.New("it is not a bundle, which is an uncompressed tar file from `custody export`")
	}
	return nil
}

// memberName returns "" for the folders and desktop files that packing by hand adds.
func memberName(header *tar.Header, checkName func(string) error) (string, error) {
	name := strings.TrimPrefix(header.Name, "./")
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return "", fmt.Errorf("%.200q is a sparse file, which a bundle never holds", name)
		}
	}
	switch folder := header.Typeflag == tar.TypeDir; {
	case folder && name == "":
		return "", nil
	case !fs.ValidPath(strings.TrimSuffix(name, "/")) || strings.Contains(name, `\`):
		return "", fmt.Errorf("the name %.200q could lead out of the bundle", name)
	case header.Typeflag == tar.TypeSymlink || header.Typeflag == tar.TypeLink:
		return "", fmt.Errorf("%.200q is a link, which a bundle never holds", name)
	case !folder && header.Typeflag != tar.TypeReg:
		return "", fmt.Errorf("%.200q is not a regular file", name)
	case folder || layout.LeftByDesktop(path.Base(name)):
		return "", nil
	}
	return strings.Clone(name), checkName(name)
}

// checkEnd requires tar's end marker after the last member, and nothing but padding after that.
func checkEnd(file *io.SectionReader, end int64) error {
	end += -end & (tarBlock - 1)
	if file.Size()-end < 2*tarBlock {
		return errCutShort
	}
	rest, err := io.ReadAll(io.NewSectionReader(file, end, maxBundlePadding+1))
	if len(rest) > maxBundlePadding || len(bytes.TrimLeft(rest, "\x00")) > 0 {
		return errors.New("other data follows its last file")
	}
	return err
}

func sortMembers(members []member) error {
	slices.SortFunc(members, func(a, b member) int { return strings.Compare(a.name, b.name) })
	for i := 1; i < len(members); i++ {
		if members[i].name == members[i-1].name {
			return fmt.Errorf("%s is repeated", members[i].name)
		}
	}
	return nil
}

func (a *archive) search(name string) (int, bool) {
	return slices.BinarySearchFunc(a.members, name, func(m member, name string) int { return strings.Compare(m.name, name) })
}

// Open opens a file. Folders can only be listed.
func (a *archive) Open(name string) (fs.File, error) {
	i, found := a.search(name)
	if !found {
		return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
	}
	file, err := os.Open(a.path)
	if err != nil {
		return nil, err
	}
	m := a.members[i]
	return &memberFile{io.NewSectionReader(file, m.offset, m.size), file, memberInfo{path.Base(name), m.size, 0o444}}, nil
}

// ReadDir takes a folder that holds no file for an empty one, as a tar of files cannot tell them apart.
func (a *archive) ReadDir(dir string) ([]fs.DirEntry, error) {
	prefix := strings.TrimPrefix(dir+"/", "./")
	var entries []fs.DirEntry
	for i, _ := a.search(prefix); i < len(a.members) && strings.HasPrefix(a.members[i].name, prefix); {
		name, _, isFolder := strings.Cut(a.members[i].name[len(prefix):], "/")
		info := memberInfo{name, a.members[i].size, 0o444}
		if i++; isFolder {
			info.size, info.mode = 0, fs.ModeDir|0o555
			i, _ = a.search(prefix + name + "0") // '0' follows '/'
		}
		entries = append(entries, fs.FileInfoToDirEntry(info))
	}
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

type memberFile struct {
	io.Reader
	io.Closer
	info memberInfo
}

func (f *memberFile) Stat() (fs.FileInfo, error) { return f.info, nil }

type memberInfo struct {
	name string
	size int64
	mode fs.FileMode
}

func (i memberInfo) Name() string      { return i.name }
func (i memberInfo) Size() int64       { return i.size }
func (i memberInfo) Mode() fs.FileMode { return i.mode }
func (i memberInfo) IsDir() bool       { return i.mode.IsDir() }
func (memberInfo) ModTime() time.Time  { return time.Time{} }
func (memberInfo) Sys() any            { return nil }
