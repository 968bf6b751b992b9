package image

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/transports/lazy"
	"github.com/custody/custody/transports/userfile"
)

// An imported name has neither a colon nor a slash, so it is never mistaken for a registry's.
var importedName = lazy.Regexp(`^[a-z0-9][a-z0-9._-]{0,127}$`)

// nameRecord ties an imported name or a pulled reference to an index or a manifest.
type nameRecord struct {
	Name   string  `json:"name"`
	Digest v1.Hash `json:"digest"`
}

// CheckName refuses what cannot name an imported image.
func CheckName(imported string) error {
	if imported == "host" {
		return errors.New(`the name "host" stands for the machine's own files; choose another`)
	}
	if !importedName().MatchString(imported) {
		return fmt.Errorf("%q cannot name an image; use up to 128 lower-case letters, digits, dots, dashes and underscores, such as gcc-12", imported)
	}
	return nil
}

func (s *Store) namePath(name string) string {
	return s.path("names", digest.FromString(name).Encoded())
}

func readName(path string) (nameRecord, error) {
	var record nameRecord
	data, err := os.ReadFile(path)
	if err != nil {
		return record, err
	}
	if err = json.Unmarshal(data, &record); err == nil {
		_, err = parseDigest(record.Digest.String())
	}
	if err != nil {
		return record, fmt.Errorf("%s is damaged; delete it and import or pull the image again: %w", path, err)
	}
	return record, nil
}

func (s *Store) writeName(record nameRecord) error {
	return userfile.Place(s.path("tmp"), func(w *os.File) (string, error) {
		return s.namePath(record.Name), errors.Join(json.MarshalWrite(w, record), w.Chmod(sharedMode))
	})
}

func (s *Store) names() ([]nameRecord, error) {
	entries, err := readDirIfAny(s.path("names"))
	if err != nil {
		return nil, err
	}
	var records []nameRecord
	for _, entry := range entries {
		record, err := readName(s.path("names", entry.Name()))
		if errors.Is(err, fs.ErrNotExist) {
			continue // removed since the listing
		}
		if err != nil {
			return nil, err
		}
		records = append(records, record)
	}
	return records, nil
}

// readDirIfAny lists a folder that need not exist, without the dot files that desktops leave.
func readDirIfAny(dir string) ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return strings.HasPrefix(entry.Name(), ".") }), err
}

// Remove forgets an imported name or a pulled reference. The image itself stays until Prune.
func (s *Store) Remove(ref string) error {
	if pinned, err := name.NewDigest(ref); err == nil && !strings.HasPrefix(ref, SIFReference) {
		ref = pinnedReference(pinned, pinned.DigestStr())
	}
	err := os.Remove(s.namePath(ref))
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the name %q %w; `custody image list` shows what is there", ref, ErrMissing)
	}
	return err
}

// Info describes an image in the cache.
type Info struct {
	// Name is an imported name, a pulled reference, or "" for an image that Prune would remove.
	Name string `json:"name"`
	// Digest is the manifest's.
	Digest string `json:"digest"`
	// Size is that of the stored layers and documents, in bytes.
	Size int64 `json:"size"`
	// Problem says why the image cannot be used, if so.
	Problem string `json:"problem,omitempty"`
}

func describe(name string, img *image) Info {
	info := Info{Name: name, Digest: img.digest.String()}
	for _, blob := range img.blobs() {
		info.Size += blob.Size
	}
	return info
}

// List returns an entry for each name, then one for each image without a name.
func (s *Store) List() ([]Info, error) {
	records, err := s.names()
	if err != nil {
		return nil, err
	}
	var infos []Info
	named := map[v1.Hash]bool{}
	for _, record := range records {
		img, err := selectImage(s.blobs.document, record.Digest)
		if err == nil {
			named[img.digest] = true
			err = s.blobs.holdsLayers(img)
		}
		if err != nil {
			infos = append(infos, Info{Name: record.Name, Digest: record.Digest.String(), Problem: err.Error()})
			continue
		}
		infos = append(infos, describe(record.Name, img))
	}
	slices.SortFunc(infos, func(a, b Info) int { return cmp.Compare(a.Name, b.Name) })
	images, err := s.images()
	for _, img := range images {
		if !named[img.digest] {
			infos = append(infos, describe("", img))
		}
	}
	return infos, err
}

// images finds the manifests among the blobs.
func (s *Store) images() ([]*image, error) {
	entries, err := readDirIfAny(string(s.blobs))
	var images []*image
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || info.Size() > maxDocument {
			continue
		}
		if img, err := s.load("sha256:" + entry.Name()); err == nil {
			images = append(images, img)
		}
	}
	return images, err
}

// Name gives an image of the store a name, in place of any that had it.
func (s *Store) Name(digest, name string) error {
	img, err := s.load(digest)
	if err == nil {
		err = CheckName(name)
	}
	if err != nil {
		return err
	}
	return s.writeName(nameRecord{name, img.digest})
}
