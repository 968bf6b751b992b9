package image

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"
)

const parallelLayers = 4

// origin is where an image comes from. Nothing that it returns is trusted.
type origin func(v1.Hash) (io.ReadCloser, error)

// stage gathers an image beside the store, so that one which is refused leaves nothing in it.
type stage struct {
	store *Store
	blobs blobDir
	// documents are those that were read, each after the one that names it.
	documents []v1.Hash
}

// admit runs gather, checks the image that it yields and moves it into the store.
// Gather returns the name to record, which may be empty, with the index or manifest.
func (s *Store) admit(gather func(*stage) (origin, nameRecord, error)) (Info, error) {
	lock, err := s.lock((*flock.Flock).RLock)
	if err != nil {
		return Info{}, err
	}
	defer lock.Close()
	dir, err := os.MkdirTemp(s.path("tmp"), "stage-*")
	if err != nil {
		return Info{}, err
	}
	defer os.RemoveAll(dir)
	st := &stage{store: s, blobs: blobDir(dir)}
	from, record, err := gather(st)
	if err != nil {
		return Info{}, err
	}
	img, err := st.copyImage(from, record.Digest)
	if err != nil {
		return Info{}, err
	}
	if err := st.commit(img); err != nil {
		return Info{}, err
	}
	if record.Name != "" {
		err = s.writeName(record)
	}
	return describe(record.Name, img), err
}

func (st *stage) putDocument(data []byte) (v1.Descriptor, error) {
	return st.blobs.put(bytes.NewReader(data), maxDocument)
}

func (st *stage) copyImage(from origin, top v1.Hash) (*image, error) {
	img, err := selectImage(func(hash v1.Hash) ([]byte, error) {
		if err := st.copyBlob(from, hash, maxDocument); err != nil {
			return nil, err
		}
		st.documents = append(st.documents, hash)
		return st.blobs.document(hash)
	}, top)
	if err != nil {
		return nil, err
	}
	var group errgroup.Group
	group.SetLimit(parallelLayers)
	seen := map[v1.Hash]bool{}
	for _, layer := range img.manifest.Layers {
		if !seen[layer.Digest] {
			seen[layer.Digest] = true
			group.Go(func() error { return st.copyBlob(from, layer.Digest, layer.Size) })
		}
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for _, blob := range img.blobs() {
		if info, err := os.Stat(st.blobs.path(blob.Digest)); err != nil || info.Size() != blob.Size {
			return nil, fmt.Errorf("blob %s does not have the %d bytes that the manifest states", blob.Digest, blob.Size)
		}
	}
	return img, nil
}

// copyBlob turns to the origin only for what neither the stage nor the store has intact.
func (st *stage) copyBlob(from origin, hash v1.Hash, limit int64) error {
	if _, err := os.Stat(st.blobs.path(hash)); err == nil {
		return nil
	}
	if stored := st.store.blobs; stored.check(hash) == nil && os.Link(stored.path(hash), st.blobs.path(hash)) == nil {
		return nil
	}
	content, err := from(hash)
	if err != nil {
		return err
	}
	defer content.Close()
	got, err := st.blobs.put(content, limit)
	switch {
	case err != nil:
		return fmt.Errorf("blob %s: %w", hash, err)
	case got.Size > limit:
		return fmt.Errorf("blob %s is longer than the %d bytes allowed for it", hash, limit)
	case got.Digest != hash:
		return fmt.Errorf("blob %s is damaged: its content has the digest %s", hash, got.Digest)
	}
	return nil
}

// commit unpacks the image, which finds a bad layer now and not in a trial, and
// then moves each blob into the store before any that names it.
func (st *stage) commit(img *image) error {
	if runtime.GOOS == "linux" {
		held, err := st.store.ensureRoot(img, st.blobs)
		if err != nil {
			return err
		}
		defer held.lock.Close()
	}
	order := slices.Clone(st.documents)
	for _, layer := range img.manifest.Layers {
		order = append(order, layer.Digest)
	}
	moved := map[v1.Hash]bool{}
	for _, hash := range slices.Backward(order) {
		if moved[hash] {
			continue
		}
		moved[hash] = true
		if err := os.Rename(st.blobs.path(hash), st.store.blobs.path(hash)); err != nil {
			return err
		}
	}
	return nil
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
