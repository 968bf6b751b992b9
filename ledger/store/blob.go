package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// BlobWriter takes content of any size as it comes. It ends with Keep or Discard.
type BlobWriter struct {
	packet   *PacketWriter
	file     *os.File
	digester digest.Digester
	size     int64
}

// NewBlob begins a blob. A crash leaves nothing of it in the trial.
func (w *PacketWriter) NewBlob() (*BlobWriter, error) { return w.newBlob(w.folder.tempName()) }

func (w *PacketWriter) newBlob(path string) (*BlobWriter, error) {
	b := &BlobWriter{packet: w, digester: digest.SHA256.Digester()}
	return b, w.onDisk("write", path, func() (err error) {
		b.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
		return err
	})
}

// onDisk takes a step without which the packet must not be stored.
func (w *PacketWriter) onDisk(op, path string, do func() error) error {
	if w.diskErr == nil {
		w.diskErr = w.folder.disk.step(op, do, path)
	}
	return w.diskErr
}

func (b *BlobWriter) Write(p []byte) (n int, err error) {
	b.size += int64(len(p))
	if b.size > ledger.MaxOutputBytes {
		return 0, fmt.Errorf("an output is %w: the limit is %d GiB", ledger.ErrTooLarge, int64(ledger.MaxOutputBytes>>30))
	}
	_, _ = b.digester.Hash().Write(p) // hashing cannot fail
	if n, err = b.file.Write(p); err != nil {
		return n, b.packet.onDisk("write", b.file.Name(), func() error { return err })
	}
	return n, nil
}

// Keep stores the content beside the packet, which lists it.
func (b *BlobWriter) Keep() (ledger.Digest, error) {
	defer b.Discard()
	w, stored := b.packet, ledger.File{Digest: b.digester.Digest(), Size: b.size}
	if w.waiting[stored.Digest] != "" {
		return stored.Digest, nil
	}
	if len(w.blobs) >= w.room {
		return "", fmt.Errorf("the trial's outputs are %w: the limit is %d large files; keep some by digest, or pack them", ledger.ErrTooLarge, layout.MaxKeptFiles)
	}
	if err := w.onDisk("sync", b.file.Name(), func() error { return errors.Join(b.file.Sync(), b.file.Close()) }); err != nil {
		return "", err
	}
	stored.Path = layout.BlobPath(stored.Digest)
	waiting := w.folder.tempName()
	if err := w.onDisk("set aside", waiting, func() error { return os.Rename(b.file.Name(), waiting) }); err != nil {
		return "", err
	}
	w.waiting[stored.Digest] = waiting
	w.header.Blobs, w.blobs = append(w.header.Blobs, stored.Digest), append(w.blobs, stored)
	return stored.Digest, nil
}

// placeBlobs moves the blobs into the trial just before their packet, so that an interrupted unit leaves none there.
func (w *PacketWriter) placeBlobs() error {
	if len(w.blobs) == 0 {
		return nil
	}
	for _, blob := range w.blobs {
		from, to := w.waiting[blob.Digest], filepath.Join(w.folder.dir, blob.Path)
		if err := w.folder.disk.step("rename", func() error { return os.Rename(from, to) }, from, to); err != nil {
			return err
		}
	}
	return w.folder.disk.syncDir(filepath.Join(w.folder.dir, layout.BlobsDir))
}

// Discard removes what was written.
func (b *BlobWriter) Discard() {
	b.Abandon()
	os.Remove(b.file.Name())
}

// Abandon leaves what was written to the end of the unit.
func (b *BlobWriter) Abandon() { b.file.Close() }
