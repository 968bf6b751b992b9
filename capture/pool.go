package capture

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/custody/custody/oracle/record"
)

// pool holds a hard link to each staged file, by its digest, so that inputs with a file in common store it once.
type pool struct {
	dir   string
	known *digests
}

func poolOf(cache string) pool {
	return pool{filepath.Join(cache, "inputs", ".files"), openDigests(cache)}
}

// pooled is a file of an input that is being staged.
type pooled struct {
	record.Entry
	// twins counts the earlier files of the input with the same content. Each
	// has an inode of its own, or tar and du would take them for one file.
	twins    int
	modified time.Time
}

func (f pooled) mode() fs.FileMode {
	if f.Executable {
		return 0o555
	}
	return 0o444
}

func (p pool) path(f pooled) string {
	return filepath.Join(p.dir, fmt.Sprintf("%s-%o-%d", f.Digest.Encoded(), f.mode(), f.twins))
}

// find returns nil unless the pool holds the file intact at path.
func (p pool) find(f pooled, path string) fs.FileInfo {
	info, err := os.Lstat(path)
	if err != nil || info.Mode() != f.mode() || info.Size() != f.Size {
		return nil
	}
	if sum, _, err := p.known.hash(info, opener(path)); err != nil || sum != f.Digest {
		return nil
	}
	return info
}

// link reports whether it could make target a name of the pool's file at path.
func (p pool) link(f pooled, path, target string) bool {
	held := p.find(f, path)
	if held == nil || f.Order != 0 && !held.ModTime().Equal(f.modified) || os.Link(path, target) != nil {
		return false
	}
	p.vouch(f, target, held)
	return true
}

// put makes the file at target. It calls open only if the pool lacks the content.
func (p pool) put(f pooled, target string, open func() (io.ReadCloser, error)) error {
	name := p.path(f)
	if p.link(f, name, target) {
		return nil
	}
	if f.Order != 0 && p.find(f, name) != nil {
		// Links share their time, so another time takes another copy.
		name += "-" + strconv.FormatInt(f.modified.UnixNano(), 10)
		if p.link(f, name, target) {
			return nil
		}
	}
	for _, executable := range []bool{false, true} {
		first := pooled{Entry: f.Entry}
		first.Executable = executable
		if p.find(first, p.path(first)) != nil {
			open = opener(p.path(first))
		}
	}
	written, err := f.write(target, open)
	if err != nil {
		return err
	}
	// Where there are no hard links, each input has its own copy.
	_ = os.MkdirAll(p.dir, 0o700)
	_ = os.Remove(name)
	_ = os.Link(target, name)
	p.vouch(f, target, written)
	return nil
}

// vouch remembers the stamp that a new link gave to a file that was just checked.
// It need not have settled, since the file is read-only and custody's own.
func (p pool) vouch(f pooled, path string, checked fs.FileInfo) {
	info, err := os.Lstat(path)
	if err != nil || !os.SameFile(info, checked) || !info.ModTime().Equal(checked.ModTime()) {
		return
	}
	if s, stamped := stampOf(info); stamped && s.size == f.Size {
		p.known.remember(s, f.Digest)
	}
}

func (f pooled) write(target string, open func() (io.ReadCloser, error)) (fs.FileInfo, error) {
	content, err := open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, f.mode())
	if err != nil {
		return nil, err
	}
	sum, _, err := copyHashed(file, content)
	if err == nil && sum != f.Digest {
		err = fmt.Errorf("%q has the digest %s, not the plan's %s: it is another file, or it changed while it was being staged", f.Path, sum, f.Digest)
	}
	if err := errors.Join(err, file.Chmod(f.mode()), file.Close(), os.Chtimes(target, time.Time{}, f.modified)); err != nil {
		return nil, err
	}
	return os.Lstat(target)
}

// Deposit puts files into the cache in whatever order fill comes by them, so that Stage then needs no source.
func Deposit(cache string, fill func(put func(record.Entry, func() (io.ReadCloser, error)) error) error) error {
	files := poolOf(cache)
	defer files.known.save()
	temp, err := makeStaging(filepath.Dir(files.dir))
	if err != nil {
		return err
	}
	defer os.RemoveAll(temp)
	if err := os.MkdirAll(files.dir, 0o700); err != nil {
		return err
	}
	return fill(func(entry record.Entry, open func() (io.ReadCloser, error)) error {
		f, unfinished := pooled{Entry: entry}, filepath.Join(temp, "file")
		if !isDigest(f.Digest) {
			return fmt.Errorf("the digest of %q is malformed", f.Path)
		}
		if files.find(f, files.path(f)) != nil {
			return nil
		}
		written, err := f.write(unfinished, open)
		if err != nil {
			return err
		}
		if err := os.Rename(unfinished, files.path(f)); err != nil {
			return err
		}
		files.vouch(f, files.path(f), written)
		return nil
	})
}
