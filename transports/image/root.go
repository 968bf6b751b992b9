package image

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/opencontainers/go-digest"
)

// rootDir is one unpacking of an image: its files, a seal over their metadata,
// and a lock that every user shares. A changed one is never mended in place but
// replaced by a sibling, so that trials which hold it are not disturbed.
type rootDir string

func (r rootDir) files() string { return filepath.Join(string(r), "rootfs") }
func (r rootDir) seal() string  { return filepath.Join(string(r), "seal") }
func (r rootDir) lock() string  { return filepath.Join(string(r), "lock") }

type heldRoot struct {
	dir  rootDir
	lock *flock.Flock
}

// pinned keeps held roots reachable. Otherwise the garbage collector would
// release the lock of a caller who kept the path and dropped the Store.
var pinned sync.Map

// Root returns the folder that holds the image's files, unpacking them first if
// they are not there or were changed since they were unpacked. Everything in it
// is readable by all, and nothing is setuid or a device. The caller must not
// write to it.
//
// The root is checked at a Store's first call, and is safe from Prune until
// Close or the end of the process.
func (s *Store) Root(digest string) (dir string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if held := s.roots[digest]; held != nil {
		return held.dir.files(), nil
	}
	img, err := s.load(digest)
	if err != nil {
		return "", err
	}
	held := s.holdRoot(img)
	if held == nil {
		if held, err = s.renewRoot(img); err != nil {
			return "", fmt.Errorf("unpack image %s: %w", digest, err)
		}
	}
	s.roots[digest] = held
	pinned.Store(held, nil)
	return held.dir.files(), nil
}

// Close releases the roots that Root returned. The Store stays usable.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	for _, held := range s.roots {
		err = errors.Join(err, held.lock.Close())
		pinned.Delete(held)
	}
	clear(s.roots)
	return err
}

// rootsOf lists the image's unpackings. An unreadable folder holds none that could be used.
func (s *Store) rootsOf(img *image) []rootDir {
	entries, _ := readDirIfAny(s.path("roots"))
	var roots []rootDir
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), img.digest.Hex+"-") {
			roots = append(roots, rootDir(s.path("roots", entry.Name())))
		}
	}
	return roots
}

// holdRoot returns an intact root of the image, or nil. It writes nothing, so a read-only cache serves.
func (s *Store) holdRoot(img *image) *heldRoot {
	for _, root := range s.rootsOf(img) {
		// Locking comes first: a root that was retired meanwhile then fails the check.
		lock := newLock(root.lock())
		if lock.RLock() == nil && root.intact() {
			return &heldRoot{dir: root, lock: lock}
		}
		_ = lock.Close()
	}
	return nil
}

func (s *Store) renewRoot(img *image) (*heldRoot, error) {
	lock, err := s.lock((*flock.Flock).RLock)
	if err != nil {
		return nil, err
	}
	defer lock.Close()
	return s.ensureRoot(img, s.blobs)
}

// ensureRoot unpacks the image unless another process has. The caller holds the store's lock.
func (s *Store) ensureRoot(img *image, layers blobDir) (*heldRoot, error) {
	turn := newLock(s.path("tmp", img.digest.Hex+".lock"))
	if err := turn.Lock(); err != nil {
		return nil, err
	}
	defer turn.Close()
	if held := s.holdRoot(img); held != nil {
		return held, nil
	}
	for _, changed := range s.rootsOf(img) {
		// What is held or cannot be removed now is left to Prune.
		trash := s.path("tmp", filepath.Base(string(changed)))
		if retired, _ := changed.retire(trash); retired {
			_ = os.RemoveAll(trash)
		}
	}
	name := img.digest.Hex + "-" + strings.ToLower(rand.Text()[:8])
	draft := rootDir(s.path("tmp", name))
	defer os.RemoveAll(string(draft))
	if err := draft.fill(img, layers); err != nil {
		return nil, err
	}
	root := rootDir(s.path("roots", name))
	if err := os.Rename(string(draft), string(root)); err != nil {
		return nil, err
	}
	held := &heldRoot{dir: root, lock: newLock(root.lock())}
	return held, held.lock.RLock()
}

func (r rootDir) fill(img *image, layers blobDir) error {
	for _, dir := range []string{string(r), r.files()} {
		if err := errors.Join(os.Mkdir(dir, 0o755), os.Chmod(dir, 0o755)); err != nil {
			return err
		}
	}
	if err := unpack(r.files(), img, layers); err != nil {
		return err
	}
	// After a power loss the seal must not vouch for content that never reached the disk.
	if err := syncTree(r.files()); err != nil {
		return err
	}
	seal, err := r.fingerprint()
	if err != nil {
		return err
	}
	return errors.Join(os.WriteFile(r.lock(), nil, 0o644), os.WriteFile(r.seal(), []byte(seal), 0o644))
}

func (r rootDir) intact() bool {
	seal, err := os.ReadFile(r.seal())
	if err != nil {
		return false
	}
	now, err := r.fingerprint()
	return err == nil && now == string(seal)
}

// fingerprint digests every entry's name, mode, size and times. The kernel moves
// the change time at each write and lets no program set it, so this finds an
// edit without reading any content.
func (r rootDir) fingerprint() (string, error) {
	digester := digest.SHA256.Digester()
	// The name says which image this is, so a root that is moved under another digest fails too.
	fmt.Fprintln(digester.Hash(), filepath.Base(string(r)))
	top := r.files()
	err := filepath.WalkDir(top, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(digester.Hash(), "%s\x00%d %d %d %d\n",
			path[len(top):], info.Mode(), info.Size(), info.ModTime().UnixNano(), changeTime(info))
		return err
	})
	return digester.Digest().String(), err
}

// retire moves the root to trash, unless a process holds it.
func (r rootDir) retire(trash string) (retired bool, err error) {
	lock := newLock(r.lock())
	if free, err := lock.TryLock(); err != nil || !free {
		return false, err
	}
	defer lock.Close()
	err = os.Rename(string(r), trash)
	return err == nil, err
}
