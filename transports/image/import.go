package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/go-json-experiment/json"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/transports/compressed"
)

// Import adds the image at path under a name, in place of any that had the name.
// The path is an OCI layout (a folder or a tar), the output of `docker save`, a SIF file, or
// a root file system as a tar. A tar may be compressed with gzip, zstd, xz or bzip2.
func (s *Store) Import(path, name string) (Info, error) {
	if err := CheckName(name); err != nil {
		return Info{}, err
	}
	if IsSIF(path) {
		return s.importSIF(path, name)
	}
	file, err := os.Open(path)
	if err != nil {
		return Info{}, err
	}
	defer file.Close()
	var info Info
	if folder, notFolder := openFolder(file); notFolder == nil {
		defer folder.Close()
		info, err = s.admit(func(*stage) (origin, nameRecord, error) {
			from := folderOrigin(folder.FS())
			top, err := from.top()
			return from.blob, nameRecord{name, top}, err
		})
	} else {
		info, err = s.ImportStream(file, name)
	}
	if err != nil {
		return Info{}, fmt.Errorf("import %s: %w", path, err)
	}
	return info, nil
}

func openFolder(file *os.File) (*os.Root, error) {
	if info, err := file.Stat(); err != nil || !info.IsDir() {
		return nil, fs.ErrInvalid
	}
	return os.OpenRoot(file.Name())
}

// ImportStream is Import for a tar that arrives through a pipe.
func (s *Store) ImportStream(r io.Reader, name string) (Info, error) {
	if err := CheckName(name); err != nil {
		return Info{}, err
	}
	return s.admit(func(st *stage) (origin, nameRecord, error) {
		archive, err := st.spool(r)
		if err != nil {
			return nil, nameRecord{}, err
		}
		from := files(archive.open)
		var top v1.Hash
		switch {
		case archive.has("oci-layout") && archive.has("index.json"):
			top, err = from.top()
		case archive.has("manifest.json") && !archive.system:
			top, err = st.convertDockerSave(from)
		default:
			top, err = st.wrapRootFS(archive)
		}
		return from.blob, nameRecord{name, top}, err
	})
}

// Restore adds the image with the given manifest digest from an OCI layout,
// such as the files of Export. It gives the image no name.
func (s *Store) Restore(layout fs.FS, digest string) error {
	hash, err := parseDigest(digest)
	if err != nil {
		return err
	}
	_, err = s.admit(func(*stage) (origin, nameRecord, error) {
		return folderOrigin(layout).blob, nameRecord{Digest: hash}, nil
	})
	if err != nil {
		return fmt.Errorf("restore image %s: %w", digest, err)
	}
	return nil
}

// files opens the members of a layout or an archive by name.
type files func(name string) (io.ReadCloser, error)

func folderOrigin(folder fs.FS) files {
	return func(name string) (io.ReadCloser, error) { return folder.Open(name) }
}

func blobName(hash v1.Hash) string { return "blobs/sha256/" + hash.Hex }

func (f files) blob(hash v1.Hash) (io.ReadCloser, error) { return f(blobName(hash)) }

// top returns what an OCI layout's index.json lists. That file is the layout's
// table of contents and no part of the image.
func (f files) top() (v1.Hash, error) {
	data, err := readDocument(f("index.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return v1.Hash{}, errors.New("the folder has no index.json, so it is not an OCI layout; pack a root file system with `tar -C FOLDER -cf FILE .` first")
	}
	if err != nil {
		return v1.Hash{}, err
	}
	index, err := v1.ParseIndexManifest(bytes.NewReader(data))
	if err != nil {
		return v1.Hash{}, fmt.Errorf("index.json: %w", err)
	}
	native := map[v1.Hash]bool{}
	for _, entry := range index.Manifests {
		if entry.Platform != nil && entry.Platform.Satisfies(here) {
			native[entry.Digest] = true
		}
	}
	if len(native) > 1 {
		return v1.Hash{}, errSeveralImages
	}
	return selectEntry(index.Manifests)
}

// dockerEntry is one image in the manifest.json of `docker save`.
type dockerEntry struct {
	Config   string
	RepoTags []string
	Layers   []string
}

// convertDockerSave stages an archive from before Docker 25, which holds no manifest, and makes one.
func (st *stage) convertDockerSave(from files) (v1.Hash, error) {
	data, err := readDocument(from("manifest.json"))
	if err != nil {
		return v1.Hash{}, err
	}
	var entries []dockerEntry
	if err := json.Unmarshal(data, &entries); err != nil || len(entries) == 0 {
		return v1.Hash{}, errors.New("its manifest.json lists no image in the way that `docker save` does")
	}
	if len(entries) > 1 {
		return v1.Hash{}, errSeveralImages
	}
	if len(entries[0].Layers) > maxLayers {
		return v1.Hash{}, fmt.Errorf("it has %d layers, over the limit of %d", len(entries[0].Layers), maxLayers)
	}
	config, err := readDocument(from(entries[0].Config))
	if err != nil {
		return v1.Hash{}, err
	}
	var layers []v1.Descriptor
	room := int64(maxSize)
	for _, name := range entries[0].Layers {
		layer, err := st.putLayer(from, name, room)
		if err != nil {
			return v1.Hash{}, err
		}
		layers, room = append(layers, layer), room-layer.Size
	}
	return st.putManifest(config, layers)
}

func (st *stage) putLayer(from files, name string, limit int64) (v1.Descriptor, error) {
	member, err := from(name)
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer member.Close()
	return st.putPlain(member, limit)
}

// putPlain stores a tar without its compression, so that its digest depends on no compressor.
func (st *stage) putPlain(r io.Reader, limit int64) (v1.Descriptor, error) {
	plain, err := compressed.Open(r)
	if err != nil {
		return v1.Descriptor{}, err
	}
	defer plain.Close()
	blob, err := st.blobs.put(plain, limit)
	if blob.Size > limit {
		err = errTooLarge
	}
	return blob, err
}

// AddPacked adds, under no name, the root file system that write gives as a tar. Its one layer is compressed, to travel.
func (s *Store) AddPacked(write func(io.Writer) error) (Info, error) {
	return s.admit(func(st *stage) (origin, nameRecord, error) {
		plain := digest.SHA256.Digester()
		layer, err := st.putWritten(func(w io.Writer) error {
			compressor, err := zstd.NewWriter(w, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithWindowSize(32<<20))
			if err != nil {
				return err
			}
			return errors.Join(write(io.MultiWriter(compressor, plain.Hash())), compressor.Close())
		})
		if err != nil {
			return nil, nameRecord{}, err
		}
		layer.MediaType = types.OCILayerZStd
		top, err := st.putManifest(configOf(here.Architecture, nil, plain.Digest().String()), []v1.Descriptor{layer})
		return nil, nameRecord{Digest: top}, err
	})
}
