package image

import (
	"archive/tar"
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"time"

	"github.com/go-json-experiment/json"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
)

// File is one file of an exported image.
type File struct {
	// Name is a slash-separated path within the layout.
	Name   string
	Digest digest.Digest
	Size   int64
	// Open returns the content. Reading fails at the end if the cache's copy is damaged.
	Open func() (io.ReadCloser, error)
}

const indexTemplate = `{"schemaVersion":2,"mediaType":"application/vnd.oci.image.index.v1+json",` +
	`"manifests":[{"mediaType":%q,"digest":%q,"size":%d}]}`

// Export lists an image as an OCI layout that `docker load` also reads. Every
// blob is unchanged, so Restore and Import give the same digest again.
func (s *Store) Export(digest string) ([]File, error) {
	img, err := s.load(digest)
	if err != nil {
		return nil, err
	}
	if err := s.blobs.holdsLayers(img); err != nil {
		return nil, fmt.Errorf("a layer of image %s %w; %s", digest, ErrMissing, digestRemedy)
	}
	entry := dockerEntry{Config: blobName(img.manifest.Config.Digest)}
	for _, layer := range img.manifest.Layers {
		entry.Layers = append(entry.Layers, blobName(layer.Digest))
	}
	dockerManifest, err := json.Marshal([]dockerEntry{entry})
	if err != nil {
		return nil, err
	}
	mediaType := cmp.Or(img.manifest.MediaType, types.OCIManifestSchema1)
	layout := []File{
		literalFile("oci-layout", []byte(`{"imageLayoutVersion":"1.0.0"}`)),
		literalFile("index.json", fmt.Appendf(nil, indexTemplate, mediaType, digest, img.size)),
		literalFile("manifest.json", dockerManifest),
	}
	listed := map[v1.Hash]bool{}
	for _, blob := range img.blobs() {
		if !listed[blob.Digest] {
			listed[blob.Digest] = true
			layout = append(layout, s.blobFile(blob))
		}
	}
	return layout, nil
}

func (s *Store) blobFile(blob v1.Descriptor) File {
	open := func() (io.ReadCloser, error) { return s.blobs.open(blob.Digest) }
	return File{blobName(blob.Digest), digest.Digest(blob.Digest.String()), blob.Size, open}
}

func literalFile(name string, content []byte) File {
	open := func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(content)), nil }
	return File{name, digest.FromBytes(content), int64(len(content)), open}
}

// Save writes the files of Export as a tar for `docker load` or `podman load`.
func (s *Store) Save(digest string, w io.Writer) error {
	layout, err := s.Export(digest)
	if err != nil {
		return err
	}
	return writeLayout(w, layout)
}

func (f File) addTo(archive *tar.Writer) error {
	content, err := f.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if err := archive.WriteHeader(&tar.Header{Name: f.Name, Size: f.Size, Mode: 0o644, ModTime: time.Unix(0, 0)}); err != nil {
		return err
	}
	_, err = io.Copy(archive, content)
	return err
}

// CheckLayout requires an OCI layout to hold every blob of the image with the
// given manifest digest. It reads the documents, and not the layers.
func CheckLayout(layout fs.FS, manifest string) error {
	hash, err := parseDigest(manifest)
	if err != nil {
		return err
	}
	img, err := readImage(func(hash v1.Hash) ([]byte, error) {
		data, err := readDocument(layout.Open(blobName(hash)))
		if err == nil && digest.FromBytes(data).String() != hash.String() {
			err = fmt.Errorf("%s does not match its digest", blobName(hash))
		}
		return data, err
	}, hash)
	if err != nil {
		return err
	}
	for _, layer := range img.manifest.Layers {
		if _, err := fs.Stat(layout, blobName(layer.Digest)); err != nil {
			return err
		}
	}
	return nil
}

func writeLayout(w io.Writer, layout []File) error {
	archive := tar.NewWriter(w)
	for _, file := range layout {
		if err := file.addTo(archive); err != nil {
			return fmt.Errorf("save %s: %w", file.Name, err)
		}
	}
	return archive.Close()
}
