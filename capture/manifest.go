package capture

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// maxInputFiles keeps a manifest within the limit on blobs.
const maxInputFiles = 400_000

var errTooManyFiles = fmt.Errorf("more than the limit of %d files; put it in an image, or split it", maxInputFiles)

// Staged is the file or folder in the cache that holds the input. Only Stage vouches for its content.
func Staged(in record.Input, cache string) string { return stagedPath(cache, in.Manifest) }

func stagedPath(cache string, manifest ledger.Digest) string {
	return filepath.Join(cache, "inputs", manifest.Encoded(), "root")
}

func totalSize(m record.Manifest) (total int64) {
	for _, entry := range m {
		total += entry.Size
	}
	return total
}

// checkPaths refuses paths that could leave the staging folder, directly or through a link.
func checkPaths(m record.Manifest) error {
	listed := make(map[string]bool, len(m))
	for i, entry := range m {
		name := string(entry.Path)
		bad := name != path.Clean(name) || !filepath.IsLocal(name) || strings.ContainsRune(name, 0) ||
			(i > 0 && entry.Path <= m[i-1].Path) || (name == "." && (len(m) > 1 || entry.Link != ""))
		for dir := path.Dir(name); !bad && dir != "."; dir = path.Dir(dir) {
			bad = listed[dir]
		}
		if bad {
			return fmt.Errorf("the path %q is repeated, out of order, or not plainly inside the input", name)
		}
		listed[name] = true
	}
	return nil
}

// Stage makes the cache hold exactly these files. It checks a copy that is
// already there, and otherwise reads the i-th entry from open.
func Stage(m record.Manifest, cache string, open func(i int, entry record.Entry) (io.ReadCloser, error)) error {
	if err := checkPaths(m); err != nil {
		return err
	}
	encoded, err := ledger.Encode(m)
	if err != nil {
		return err
	}
	root := stagedPath(cache, ledger.Sum(encoded))
	if isAt(m, root) {
		return nil
	}
	home := filepath.Dir(root)
	// Inputs may be private, and their copies must be readable inside any container.
	made := os.MkdirAll(filepath.Dir(home), 0o700)
	removeAbandonedStaging(filepath.Dir(home))
	temp, err := os.MkdirTemp(filepath.Dir(home), stagingPrefix)
	if err != nil {
		return fmt.Errorf("cannot write to the cache; choose another with --cache: %w", cmp.Or(made, err))
	}
	defer os.RemoveAll(temp)
	if err := errors.Join(os.Chmod(temp, 0o755), writeAll(m, filepath.Join(temp, "root"), open)); err != nil {
		return err
	}
	// Another process may have staged the same files meanwhile, and be using them.
	if os.Rename(temp, home) == nil || isAt(m, root) {
		return nil
	}
	if err := os.RemoveAll(home); err != nil {
		return err
	}
	return os.Rename(temp, home)
}

const stagingPrefix = ".staging-"

// removeAbandonedStaging removes the partial copies of processes that were killed a day ago or more.
func removeAbandonedStaging(inputs string) {
	entries, _ := os.ReadDir(inputs)
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), stagingPrefix) {
			continue
		}
		// Should its maker only have slept, the new name makes it fail, where a part of its files could pass for all.
		path := filepath.Join(inputs, entry.Name())
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > 24*time.Hour && os.Rename(path, path+"~") == nil {
			os.RemoveAll(path + "~")
		}
	}
}

func writeAll(m record.Manifest, root string, open func(int, record.Entry) (io.ReadCloser, error)) error {
	made := map[string]bool{filepath.Dir(root): true}
	var mkdir func(dir string) error
	mkdir = func(dir string) error {
		if made[dir] {
			return nil
		}
		made[dir] = true
		return errors.Join(mkdir(filepath.Dir(dir)), os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)) // whatever the umask
	}
	if len(m) == 0 {
		return mkdir(root)
	}
	for _, entry := range m {
		dir := pathOf(entry, root)
		if entry.Digest != "" || entry.Link != "" {
			dir = filepath.Dir(dir)
		}
		if err := mkdir(dir); err != nil {
			return err
		}
	}
	return inParallel(len(m), func(i int) error {
		return writeEntry(m[i], root, func() (io.ReadCloser, error) { return open(i, m[i]) })
	})
}

func pathOf(e record.Entry, root string) string {
	return filepath.Join(root, filepath.FromSlash(string(e.Path)))
}

func writeEntry(e record.Entry, root string, open func() (io.ReadCloser, error)) error {
	if e.Digest == "" {
		if e.Link == "" {
			return nil
		}
		return os.Symlink(string(e.Link), pathOf(e, root))
	}
	mode := fs.FileMode(0o444)
	if e.Executable {
		mode = 0o555
	}
	file, err := os.OpenFile(pathOf(e, root), os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	sum, _, err := copyHashed(file, open)
	if err == nil && sum != e.Digest {
		err = fmt.Errorf("%q has the digest %s, not the plan's %s: it is another file, or it changed while it was being staged", e.Path, sum, e.Digest)
	}
	return errors.Join(err, file.Chmod(mode), file.Close())
}

// isAt reports whether root holds these files and no others.
func isAt(m record.Manifest, root string) bool {
	files, err := ListFiles(root)
	if err != nil || len(files) != max(len(m), 1) {
		return false
	}
	byPath := make(map[record.Bytes]InputFile, len(files))
	for _, file := range files {
		byPath[record.Bytes(file.Path)] = file
	}
	return inParallel(len(m), func(i int) (err error) {
		file, present := byPath[m[i].Path]
		found := record.Entry{Path: m[i].Path, Executable: file.Executable, Link: record.Bytes(file.Link)}
		if file.Open != nil {
			found.Digest, found.Size, err = copyHashed(io.Discard, file.Open)
		}
		if !present || found != m[i] {
			return fs.ErrNotExist
		}
		return err
	}) == nil
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func copyHashed(to io.Writer, open func() (io.ReadCloser, error)) (ledger.Digest, int64, error) {
	content, err := open()
	if err != nil {
		return "", 0, err
	}
	defer content.Close()
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	digester := digest.SHA256.Digester()
	// Hiding the file's WriteTo keeps the copy in this buffer.
	size, err := io.CopyBuffer(io.MultiWriter(to, digester.Hash()), struct{ io.Reader }{content}, buffer[:])
	return digester.Digest(), size, err
}

// inParallel calls do for 0 to n-1 on all cores, and stops at the first error.
func inParallel(n int, do func(i int) error) error {
	var group errgroup.Group
	var next atomic.Int64
	for range runtime.GOMAXPROCS(0) {
		group.Go(func() error {
			for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
				if err := do(int(i)); err != nil {
					next.Store(int64(n))
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
