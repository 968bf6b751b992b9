package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/ledger"
	"github.com/custody/custody/ledger/internal/layout"
)

// SetConditions records them in the packet's header.
func (w *PacketWriter) SetConditions(c *ledger.Conditions) { w.header.Conditions = c }

var encoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20), zstd.WithLowerEncoderMem(true))
	return encoder
}}

// PacketWriter takes a unit's records while it runs. It is not for concurrent use.
type PacketWriter struct {
	folder folder
	header ledger.Packet
	body   *zstd.Encoder
	size   int64
	blobs  []ledger.File
	// waiting has each blob's place in the unfinished folder.
	waiting map[ledger.Digest]string
	// room is how many more blobs the trial takes.
	room int
	// key is the unit's.
	key     string
	diskErr error
	// drafts are the files that NewDraft began.
	drafts []string
}

// Line adds a record: one JSON value, with or without its line end.
func (w *PacketWriter) Line(line []byte) error {
	line = bytes.TrimSuffix(line, []byte("\n"))
	if len(line) >= layout.MaxRecordBytes || w.size+int64(len(line)) >= layout.MaxPacketBytes {
		return fmt.Errorf("a record of %d bytes is %w: the limit is %d MiB, and %d GiB a packet", len(line), ledger.ErrTooLarge, layout.MaxRecordBytes>>20, layout.MaxPacketBytes>>30)
	}
	if bytes.IndexByte(line, '\n') >= 0 {
		return errors.New("a record must be one line")
	}
	if err := layout.CheckValues(line); err != nil {
		return fmt.Errorf("a record is %w: %w", ledger.ErrTooLarge, err)
	}
	w.header.Records++
	w.size += int64(len(line)) + 1
	for _, part := range [][]byte{line, {'\n'}} {
		if _, err := w.body.Write(part); err != nil {
			w.diskErr = fmt.Errorf("cannot write a packet in %s: %w", w.folder.tmp, layout.BareCause(err))
		}
	}
	return w.diskErr
}

// Add adds v as a record in canonical JSON, for Decode to read.
// It refuses one that is longer than limit, which is its reader's.
func (w *PacketWriter) Add(v any, limit int) error {
	line, err := ledger.Encode(v)
	if err != nil {
		return err
	}
	if len(line) > limit {
		return fmt.Errorf("a record cannot be kept: it is longer than the limit of %d MiB", limit>>20)
	}
	return w.Line(line)
}

// Blob stores data beside the packet, which lists it.
func (w *PacketWriter) Blob(data []byte) (ledger.Digest, error) {
	if len(data) > ledger.MaxBlobBytes {
		return "", fmt.Errorf("a file of %d bytes is %w: the limit is %d MiB", len(data), ledger.ErrTooLarge, ledger.MaxBlobBytes>>20)
	}
	if sum := ledger.Sum(data); w.waiting[sum] != "" {
		return sum, nil
	}
	blob, err := w.NewBlob()
	if err != nil {
		return "", err
	}
	if _, err := blob.Write(data); err != nil {
		blob.Discard()
		return "", err
	}
	return blob.Keep()
}

// Decline records that the effect was not performed, and why.
func (w *PacketWriter) Decline(reason string) { w.header.Declined = shortText(reason) }

// Fail records that the effect's infrastructure broke. The records so far are kept.
func (w *PacketWriter) Fail(reason string) { w.header.Failure = shortText(reason) }

func shortText(text string) string {
	return string(bytes.ToValidUTF8([]byte(text[:min(len(text), 4<<10)]), []byte("\uFFFD")))
}

// writePacket stores what fill records, and returns the packet's file after its blobs'.
// The header is a zstd frame of its own, so that indexing a trial decompresses little.
func (f folder) writePacket(owner *ledger.Owner, record ledger.Digest, request []byte, room int, fill func(*PacketWriter) error) ([]ledger.File, error) {
	spool, err := os.Create(f.tempName())
	if err != nil {
		return nil, err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	encoder := encoders.Get().(*zstd.Encoder)
	defer encoders.Put(encoder)
	encoder.Reset(spool)

	w := &PacketWriter{folder: f, body: encoder, waiting: map[ledger.Digest]string{}, room: room, key: owner.Key()}
	if err := w.Line(request); err != nil {
		return nil, err
	}
	w.header = ledger.Packet{Schema: layout.PacketSchema, Unit: owner.Unit, Owner: record}
	start := time.Now()
	err = fill(w)
	if err == nil || w.diskErr != nil { // the packet tells all, or a full disk needs the room
		w.DropPrinted()
	}
	if err != nil {
		return nil, err
	}
	w.header.ElapsedNS = time.Since(start).Nanoseconds()
	if w.diskErr != nil {
		return nil, w.diskErr
	}
	if err := encoder.Close(); err != nil {
		return nil, fmt.Errorf("cannot write a packet in %s: %w", f.tmp, layout.BareCause(err))
	}
	if err := w.placeBlobs(); err != nil {
		return nil, err
	}
	header, err := ledger.Encode(w.header)
	if err != nil {
		return nil, err
	}
	spooled, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil, err
	}
	head, body := encoder.EncodeAll(header, nil), io.NewSectionReader(spool, 0, spooled)
	tail := Padding(int64(len(header))+w.size, int64(len(head))+spooled)
	file, err := f.put(io.MultiReader(bytes.NewReader(head), body, tail), layout.PacketPath)
	if err != nil {
		return nil, err
	}
	for _, name := range w.drafts {
		os.Remove(name)
	}
	return append(w.blobs, file), nil
}
