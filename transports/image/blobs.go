package image

import (
	_ "crypto/sha256" // go-digest uses the hashes that are linked in
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/transports/userfile"
)

// sharedMode is that of the files in the store whatever the umask, since several users may read one cache.
const sharedMode = 0o644

// blobDir is a folder of files that are named by their SHA-256.
type blobDir string

// parseDigest guards every digest that becomes a path. Those inside documents
// are checked as strictly when v1.Hash decodes them.
func parseDigest(text string) (v1.Hash, error) {
	hash, err := v1.NewHash(text)
	if err != nil || hash.Algorithm != "sha256" {
		return v1.Hash{}, fmt.Errorf("%q is not sha256: followed by 64 lower-case hexadecimal digits", text)
	}
	return hash, nil
}

func (b blobDir) path(hash v1.Hash) string {
	return filepath.Join(string(b), hash.Hex)
}

// open returns a reader that fails at its end unless the blob matches its name.
func (b blobDir) open(hash v1.Hash) (io.ReadCloser, error) {
	file, err := os.Open(b.path(hash))
	if err != nil {
		return nil, err
	}
	return &checkedBlob{file: file, verifier: digest.Digest(hash.String()).Verifier()}, nil
}

type checkedBlob struct {
	file     *os.File
	verifier digest.Verifier
}

func (c *checkedBlob) Read(p []byte) (int, error) {
	n, err := io.TeeReader(c.file, c.verifier).Read(p)
	if errors.Is(err, io.EOF) && !c.verifier.Verified() {
		err = fmt.Errorf("%s is damaged: it does not match its digest; import or pull the image again", c.file.Name())
	}
	return n, err
}

func (c *checkedBlob) Close() error { return c.file.Close() }

func (b blobDir) document(hash v1.Hash) ([]byte, error) { return readDocument(b.open(hash)) }

// readDocument takes the results of a call that opens one.
func readDocument(file io.ReadCloser, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxDocument+1))
	if len(data) > maxDocument {
		return nil, fmt.Errorf("an index, manifest or configuration is over the limit of %d MiB", maxDocument>>20)
	}
	return data, err
}

func (b blobDir) check(hash v1.Hash) error {
	blob, err := b.open(hash)
	if err != nil {
		return err
	}
	defer blob.Close()
	_, err = io.Copy(io.Discard, blob)
	return err
}

func (b blobDir) holdsLayers(img *image) error {
	for _, layer := range img.manifest.Layers {
		if _, err := os.Stat(b.path(layer.Digest)); err != nil {
			return err
		}
	}
	return nil
}

// put stores content, of which it reads one byte more than limit at most.
func (b blobDir) put(content io.Reader, limit int64) (v1.Descriptor, error) {
	var blob v1.Descriptor
	err := userfile.Place(string(b), func(w *os.File) (path string, err error) {
		blob.Digest, blob.Size, err = v1.SHA256(io.TeeReader(io.LimitReader(content, limit+1), w))
		return b.path(blob.Digest), errors.Join(err, w.Chmod(sharedMode))
	})
	return blob, err
}
