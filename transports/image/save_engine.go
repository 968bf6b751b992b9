package image

import (
	"errors"
	"io"

	"github.com/go-json-experiment/json"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"github.com/custody/custody/transports/compressed"
)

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
		plain, err := compressed.Open(blob)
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
