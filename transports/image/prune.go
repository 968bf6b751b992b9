package image

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// Pruned says what Prune did.
type Pruned struct {
	// Removed, InUse and Pinned hold the digests of images without a name.
	Removed []string `json:"removed"`
	InUse   []string `json:"in_use"`
	Pinned  []string `json:"pinned"`
	// Freed is in bytes.
	Freed int64 `json:"freed"`
}

// Prune removes the images that have no name (their documents, the layers that
// no other image shares and their unpacked roots), roots that were changed, and
// whatever an interrupted import or pull left. It spares the pinned digests and an image
// whose root any process holds, and waits for imports and pulls that are under way.
func (s *Store) Prune(pinned ...string) (Pruned, error) {
	var pruned Pruned
	lock, err := s.lock((*flock.Flock).Lock)
	if err != nil {
		return pruned, err
	}
	defer lock.Close()
	records, err := s.names()
	if err != nil {
		return pruned, err
	}
	images, err := s.images()
	if err != nil {
		return pruned, err
	}
	keep := map[string]bool{}
	for _, record := range records {
		s.mark(keep, record.Digest)
	}
	for _, img := range images {
		if !keep[img.digest.Hex] && slices.Contains(pinned, img.digest.String()) {
			s.mark(keep, img.digest)
			pruned.Pinned = append(pruned.Pinned, img.digest.String())
		}
	}
	held, err := s.pruneRoots(keep)
	if err != nil {
		return pruned, err
	}
	for _, img := range images {
		switch {
		case keep[img.digest.Hex]:
		case held[img.digest.Hex]:
			s.mark(keep, img.digest)
			pruned.InUse = append(pruned.InUse, img.digest.String())
		default:
			pruned.Removed = append(pruned.Removed, img.digest.String())
		}
	}
	for _, dir := range []string{string(s.blobs), s.path("tmp")} {
		freed, err := removeAllBut(dir, keep)
		pruned.Freed += freed
		if err != nil {
			return pruned, err
		}
	}
	return pruned, nil
}

// mark adds all that a document refers to, for every platform: machines of
// several architectures may share one cache.
func (s *Store) mark(keep map[string]bool, hash v1.Hash) {
	if _, err := parseDigest(hash.String()); err != nil || keep[hash.Hex] {
		return
	}
	keep[hash.Hex] = true
	data, err := s.blobs.document(hash)
	if err != nil {
		return
	}
	if index, err := v1.ParseIndexManifest(bytes.NewReader(data)); err == nil {
		for _, entry := range index.Manifests {
			s.mark(keep, entry.Digest)
		}
	}
	if manifest, err := v1.ParseManifest(bytes.NewReader(data)); err == nil {
		for _, blob := range append(manifest.Layers, manifest.Config) {
			keep[blob.Digest.Hex] = true
		}
	}
}

// pruneRoots moves unwanted roots to the temporary folder, and returns the images of those that are held.
func (s *Store) pruneRoots(keep map[string]bool) (held map[string]bool, err error) {
	entries, err := readDirIfAny(s.path("roots"))
	if err != nil {
		return nil, err
	}
	held = map[string]bool{}
	for _, entry := range entries {
		hex, _, _ := strings.Cut(entry.Name(), "-")
		root := rootDir(s.path("roots", entry.Name()))
		if keep[hex] && root.intact() {
			continue
		}
		retired, err := root.retire(s.path("tmp", entry.Name()))
		if err != nil {
			return nil, err
		}
		held[hex] = held[hex] || !retired
	}
	return held, nil
}

func removeAllBut(dir string, keep map[string]bool) (freed int64, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return 0, err
	}
	for _, entry := range entries {
		if keep[entry.Name()] {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		size := diskUsage(path)
		if err := os.RemoveAll(path); err != nil {
			return freed, err
		}
		freed += size
	}
	return freed, nil
}

// diskUsage is only reported, so what cannot be read counts as empty.
func diskUsage(path string) (total int64) {
	_ = filepath.WalkDir(path, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if info, err := entry.Info(); err == nil {
				total += info.Size()
			}
		}
		return err
	})
	return total
}
