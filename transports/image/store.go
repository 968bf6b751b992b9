// Package image keeps OCI images in custody's cache, by digest, and unpacks
// them for the sandbox. Only Pull uses the network. Nothing that an archive or
// a registry says can make it write outside the cache, and it runs nothing.
package image

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Limits on one image. The size holds for the archive, for the layers as
// stored, and for the unpacked files.
const (
	maxSize     = 64 << 30
	maxEntries  = 2_000_000
	maxLayers   = 256
	maxDocument = 4 << 20 // an index, a manifest or a configuration
)

var errTooLarge = fmt.Errorf("the image is over the limit of %d GiB", maxSize>>30)

// SIFReference comes before the digest of a SIF file, where a plan says what its image was made from.
const SIFReference = "sif@"

// ErrMissing reports an image that the cache does not hold.
var ErrMissing = errors.New("is not in the cache")

// Store is the images of one cache. Any number of goroutines and processes may share it.
type Store struct {
	dir   string
	blobs blobDir

	mu    sync.Mutex
	roots map[string]*heldRoot // by manifest digest
}

// Open returns the store in cacheDir. It neither reads nor creates anything.
func Open(cacheDir string) *Store {
	dir := filepath.Join(cacheDir, "images")
	return &Store{dir: dir, blobs: blobDir(filepath.Join(dir, "blobs", "sha256")), roots: map[string]*heldRoot{}}
}

// Resolve returns the digest of the manifest that ref selects for this machine.
// The reference is an imported name, "sha256:…" or "registry/name@sha256:…".
func (s *Store) Resolve(ref string) (digest string, err error) {
	top, remedy, err := s.lookup(ref)
	if err != nil {
		return "", err
	}
	img, err := selectImage(s.blobs.document, top)
	if err == nil {
		err = s.blobs.holdsLayers(img)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("image %s %w; %s", ref, ErrMissing, remedy)
	}
	if err != nil {
		return "", fmt.Errorf("image %s: %w", ref, err)
	}
	return img.digest.String(), nil
}

// lookup returns the index or manifest that ref names, and how to get it should it be missing.
func (s *Store) lookup(ref string) (top v1.Hash, remedy string, err error) {
	if strings.HasPrefix(ref, "sha256:") {
		top, err = parseDigest(ref)
		return top, digestRemedy, err
	}
	if strings.HasPrefix(ref, SIFReference) {
		record, err := readName(s.namePath(ref))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("image %s %w; name the SIF file with that digest", ref, ErrMissing)
		}
		return record.Digest, "name the SIF file", err
	}
	if importedName().MatchString(ref) {
		remedy = fmt.Sprintf("import it with `custody image import FILE --name %s`; `custody image list` shows what is there", ref)
		record, err := readName(s.namePath(ref))
		if errors.Is(err, fs.ErrNotExist) {
			err = fmt.Errorf("image %s %w; %s", ref, ErrMissing, remedy)
		}
		return record.Digest, remedy, err
	}
	parsed, err := name.ParseReference(ref)
	if err != nil {
		return top, "", fmt.Errorf("image %q is not an imported name, sha256:… or registry/name@sha256:…", ref)
	}
	pinned, ok := parsed.(name.Digest)
	if !ok {
		return top, "", fmt.Errorf("image %s is a tag, which can move; run `custody image pull %s` and use the reference that it prints", ref, ref)
	}
	top, err = parseDigest(pinned.DigestStr())
	return top, fmt.Sprintf("get it with `custody image pull %s`", ref), err
}

const digestRemedy = "get it with `custody image pull` or `custody image import`"

// load reads the image whose manifest has the given digest, whatever its platform.
func (s *Store) load(digest string) (*image, error) {
	hash, err := parseDigest(digest)
	if err != nil {
		return nil, err
	}
	img, err := readImage(s.blobs.document, hash)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("image %s %w; %s", digest, ErrMissing, digestRemedy)
	}
	if err != nil {
		return nil, fmt.Errorf("image %s: %w", digest, err)
	}
	return img, nil
}

// Env returns the image's environment as NAME=value strings.
func (s *Store) Env(digest string) ([]string, error) {
	img, err := s.load(digest)
	if err != nil {
		return nil, err
	}
	return img.config.Config.Env, nil
}

// ID returns the digest of the image's configuration, by which engines know it.
func (s *Store) ID(digest string) (string, error) {
	img, err := s.load(digest)
	if err != nil {
		return "", err
	}
	return img.manifest.Config.Digest.String(), nil
}

// lock takes the store's lock: shared by all who add to it, exclusive for Prune.
func (s *Store) lock(take func(*flock.Flock) error) (*flock.Flock, error) {
	for _, dir := range []string{string(s.blobs), s.path("names"), s.path("roots"), s.path("tmp")} {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return nil, fmt.Errorf("cannot write to the cache; choose another with --cache: %w", err)
		}
	}
	lock := newLock(s.path("lock"))
	if err := take(lock); err != nil {
		return nil, fmt.Errorf("cannot lock %s; choose a cache on a file system with locks: %w", lock.Path(), err)
	}
	return lock, nil
}

func newLock(path string) *flock.Flock {
	return flock.New(path, flock.SetPermissions(0o644))
}

func (s *Store) path(elements ...string) string {
	return filepath.Join(s.dir, filepath.Join(elements...))
}
