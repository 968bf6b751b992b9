package image

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"
)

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

// putWritten stores what write gives.
func (st *stage) putWritten(write func(io.Writer) error) (v1.Descriptor, error) {
	reader, writer := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		writer.CloseWithError(write(writer))
	}()
	blob, err := st.blobs.put(reader, maxSize)
	reader.Close()
	<-done
	if err == nil && blob.Size > maxSize {
		err = errTooLarge
	}
	return blob, err
}

// CheckName refuses what cannot name an imported image.
func CheckName(name string) error { return checkName(name) }

// Name gives an image of the store a name, in place of any that had it.
func (s *Store) Name(digest, name string) error {
	img, err := s.load(digest)
	if err == nil {
		err = checkName(name)
	}
	if err != nil {
		return err
	}
	return s.writeName(nameRecord{name, img.digest})
}

// SaveForEngine is Save, but gives layers in zstd uncompressed: Docker reads those only from version 23.
func (s *Store) SaveForEngine(manifest string, w io.Writer) error {
	img, err := s.load(manifest)
	if err != nil {
		return err
	}
	entry, inZstd := dockerEntry{Config: blobName(img.manifest.Config.Digest)}, false
	layout := []File{s.blobFile(img.manifest.Config)}
	for _, layer := range img.manifest.Layers {
		file := s.blobFile(layer)
		if layer.MediaType == types.OCILayerZStd {
			if file, err = plainFile(file); err != nil {
				return err
			}
			inZstd = true
		}
		entry.Layers, layout = append(entry.Layers, file.Name), append(layout, file)
	}
	if !inZstd {
		return s.Save(manifest, w)
	}
	index, err := json.Marshal([]dockerEntry{entry})
	if err != nil {
		return err
	}
	return writeLayout(w, append(layout, literalFile("manifest.json", index)))
}

// plainFile is a layer without its compression. It is read once for its size, which a tar needs first.
func plainFile(stored File) (File, error) {
	open := func() (io.ReadCloser, error) {
		blob, err := stored.Open()
		if err != nil {
			return nil, err
		}
		plain, err := decompress(blob)
		if err != nil {
			return nil, errors.Join(err, blob.Close())
		}
		return bothClosed{plain, blob}, nil
	}
	content, err := open()
	if err != nil {
		return File{}, err
	}
	defer content.Close()
	size, err := io.Copy(io.Discard, io.LimitReader(content, maxSize))
	return File{Name: stored.Name + ".tar", Size: size, Open: open}, err
}

type bothClosed struct {
	io.ReadCloser
	beneath io.Closer
}

func (b bothClosed) Close() error { return errors.Join(b.ReadCloser.Close(), b.beneath.Close()) }

func writeLayout(w io.Writer, layout []File) error {
	archive := tar.NewWriter(w)
	for _, file := range layout {
		if err := file.addTo(archive); err != nil {
			return fmt.Errorf("save %s: %w", file.Name, err)
		}
	}
	return archive.Close()
}
