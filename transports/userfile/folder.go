package userfile

import (
	"crypto/rand"
	_ "crypto/sha256" // go-digest only looks the hash up
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/opencontainers/go-digest"
)

// writtenList is where a Folder notes what it wrote: on each line a digest, and the quoted name.
const writtenList = ".custody-files"

// Folder writes files that cannot carry a mark of their maker into a user's folder.
// It replaces a file only while that is as custody last wrote it, or would not change.
// No name and no link can lead out of the folder.
type Folder struct {
	dir  string
	root *os.Root
	// written gives the digest of each file on the list.
	written map[string]digest.Digest
	changed bool
}

// OpenFolder makes dir if it is missing. Close it after use.
func OpenFolder(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, root: root, written: map[string]digest.Digest{}}
	list, _ := root.ReadFile(writtenList) // without it, no file is known as ours
	for line := range strings.Lines(string(list)) {
		sum, quoted, _ := strings.Cut(strings.TrimSpace(line), " ")
		if name, err := strconv.Unquote(quoted); err == nil {
			f.written[name] = digest.Digest(sum)
		}
	}
	return f, nil
}

// Check refuses, with a *ForeignError, where writing content of this digest under the name would lose something.
func (f *Folder) Check(name string, content digest.Digest) error {
	return CheckReplaceable(filepath.Join(f.dir, name), func(file *io.SectionReader) bool {
		held, err := digest.SHA256.FromReader(file)
		return err == nil && (held == content || held == f.written[name])
	})
}

// Write makes the file of this name, with slashes, hold what fill writes, whole or not at all. It refuses what Check does.
func (f *Folder) Write(name string, fill func(io.Writer) error) error {
	sum, err := f.write(name, fill, f.Check)
	if err == nil {
		f.written[name], f.changed = sum, true
	}
	return err
}

// WriteMarked is Write for a file that CheckOwn has passed. It needs no place on the list.
func (f *Folder) WriteMarked(name string, data []byte) error {
	_, err := f.write(name, Content(data), func(string, digest.Digest) error { return nil })
	return err
}

func (f *Folder) write(name string, fill func(io.Writer) error, check func(string, digest.Digest) error) (digest.Digest, error) {
	failed := func(err error) error { return fmt.Errorf("cannot write %s: %w", filepath.Join(f.dir, name), err) }
	if err := f.root.MkdirAll(path.Dir(name), 0o755); err != nil {
		return "", failed(err)
	}
	draft := path.Join(path.Dir(name), ".custody-"+rand.Text()[:8])
	file, err := f.root.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return "", failed(err)
	}
	defer f.root.Remove(draft) //nolint:errcheck // it is gone once it is in place
	digester := digest.SHA256.Digester()
	if err := errors.Join(fill(io.MultiWriter(file, digester.Hash())), file.Close()); err != nil {
		return "", failed(err)
	}
	if err := check(name, digester.Digest()); err != nil {
		return "", err
	}
	if err := f.root.Rename(draft, name); err != nil {
		return "", failed(err)
	}
	return digester.Digest(), nil
}

// Close saves the list.
func (f *Folder) Close() error {
	defer f.root.Close()
	if !f.changed {
		return nil
	}
	var list []byte
	for _, name := range slices.Sorted(maps.Keys(f.written)) {
		list = fmt.Appendf(list, "%s %q\n", f.written[name], name)
	}
	return f.WriteMarked(writtenList, list)
}
