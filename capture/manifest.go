package capture

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/errgroup"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/oracle/record"
)

// MaxInputFiles keeps a manifest within the limit on blobs.
const MaxInputFiles = 400_000

var errTooManyFiles = fmt.Errorf("more than the limit of %d files; put it in an image, or split it", MaxInputFiles)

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

// CheckPaths refuses paths that could leave the staging folder, directly or through a link, and digests that could leave the pool.
func CheckPaths(m record.Manifest) error {
	isLeaf := make(map[string]bool, len(m))
	for i, entry := range m {
		name := string(entry.Path)
		bad := name != path.Clean(name) || !filepath.IsLocal(name) || strings.ContainsRune(name, 0) ||
			(i > 0 && entry.Path <= m[i-1].Path) || (name == "." && (len(m) > 1 || entry.Link != ""))
		for dir := path.Dir(name); !bad && dir != "."; dir = path.Dir(dir) {
			bad = isLeaf[dir]
		}
		if bad {
			return fmt.Errorf("the path %q is repeated, out of order, or not plainly inside the input", name)
		}
		if entry.Digest != "" && !isDigest(entry.Digest) {
			return fmt.Errorf("the digest of %q is malformed", name)
		}
		isLeaf[name] = !entry.IsFolder()
	}
	return nil
}

func pathOf(e record.Entry, root string) string {
	return filepath.Join(root, filepath.FromSlash(string(e.Path)))
}

var copyBuffers = sync.Pool{New: func() any { return new([64 << 10]byte) }}

func copyHashed(to io.Writer, content io.Reader) (ledger.Digest, int64, error) {
	buffer := copyBuffers.Get().(*[64 << 10]byte)
	defer copyBuffers.Put(buffer)
	digester := digest.SHA256.Digester()
	// Hiding the file's WriteTo keeps the copy in this buffer.
	size, err := io.CopyBuffer(io.MultiWriter(to, digester.Hash()), struct{ io.Reader }{content}, buffer[:])
	return digester.Digest(), size, err
}

// isDigest is quicker than Digest.Validate, whose pattern would take longer than recognising the file.
func isDigest(d ledger.Digest) bool {
	digits, isSHA256 := strings.CutPrefix(string(d), "sha256:")
	return isSHA256 && len(digits) == 64 && strings.TrimLeft(digits, "0123456789abcdef") == ""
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

// FindEntry returns the manifest's entry at a path.
func FindEntry(m record.Manifest, path string) (record.Entry, bool) {
	i, found := slices.BinarySearchFunc(m, record.Bytes(path), func(e record.Entry, path record.Bytes) int { return cmp.Compare(e.Path, path) })
	if !found {
		return record.Entry{}, false
	}
	return m[i], true
}
