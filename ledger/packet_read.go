package ledger

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"runtime"
	"sync"

	"github.com/klauspost/compress/zstd"
	"github.com/opencontainers/go-digest"

	"github.com/custody/custody/ledger/internal/layout"
)

// BlobSize returns the size of a blob that the unit's packet lists.
func (u *Unit) BlobSize(d Digest) (int64, error) {
	if err := layout.CheckDigest(d); err != nil {
		return 0, err
	}
	info, err := fs.Stat(u.fsys, layout.BlobPath(d))
	if err != nil {
		return 0, fmt.Errorf("is missing from %s: %w", layout.BlobPath(d), layout.BareCause(err))
	}
	return info.Size(), nil
}

// OpenBlob streams a blob of any size, and fails at its end unless it has its digest.
func (u *Unit) OpenBlob(name string) (io.ReadCloser, error) {
	d := Digest(name)
	if err := layout.CheckDigest(d); err != nil {
		return nil, err
	}
	file, err := u.fsys.Open(layout.BlobPath(d))
	if err != nil {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{layout.Checked(file, d, layout.BlobPath(d)), file}, nil
}

// Unit is a piece of work that a trial owns.
type Unit struct {
	Owner Owner
	// Packet is nil if the unit was interrupted.
	Packet *Packet

	ownerDigest  Digest
	packetDigest Digest
	firstPlan    Digest
	fsys         fs.FS
}

// Path names the unit's packet, or else its owner record, for messages.
func (u *Unit) Path() string {
	if u.Packet == nil {
		return layout.OwnerPath(u.Owner.Key())
	}
	return layout.PacketPath(u.packetDigest)
}

// PacketDigest is that of the unit's packet, or "".
func (u *Unit) PacketDigest() Digest { return u.packetDigest }

// Blob returns a blob that the unit's packet lists.
func (u *Unit) Blob(d Digest) ([]byte, error) { return readBlob(u.fsys, d) }

// Request returns the request as the packet holds it.
func (u *Unit) Request() (request []byte, err error) {
	err = readPacket(u.fsys, u.packetDigest, func(r *packetReader) error {
		request, err = r.request(u.Owner.Request)
		request = append([]byte(nil), request...)
		return err
	})
	return request, err
}

// Records streams the packet's records, each without its line end and valid
// only during the call. It checks the packet's digest again as it goes, so
// what visit saw counts only once Records has returned nil. Long records
// take turns, so visit must not wait for another packet to be read.
func (u *Unit) Records(visit func(line []byte) error) error {
	return readPacket(u.fsys, u.packetDigest, func(r *packetReader) error {
		if _, err := r.request(u.Owner.Request); err != nil {
			return err
		}
		for n := range u.Packet.Records {
			line, err := r.line()
			if err == nil {
				err = layout.CheckValues(line)
			}
			if err == nil {
				err = visit(line[:len(line)-1])
			}
			if err != nil {
				return fmt.Errorf("record %d: %w", n+1, err)
			}
		}
		if _, err := r.lines.ReadByte(); errors.Is(err, layout.ErrBomb) {
			return err
		} else if !errors.Is(err, io.EOF) {
			return fmt.Errorf("holds more than the %d records that its header states", u.Packet.Records)
		}
		if r.stored.Digest() != u.packetDigest {
			return errors.New("changed while it was being read")
		}
		return nil
	})
}

type packetReader struct {
	decoder *zstd.Decoder
	lines   *bufio.Reader
	stored  digest.Digester
	long    []byte
	// turns counts the leading entries of longLines in which the present line has a place.
	turns int
}

// longLines makes long lines take turns. Decoding one needs several times its
// size, and a small file can hold one for every core.
var longLines = [...]struct {
	over   int
	places chan struct{}
}{{1 << 20, make(chan struct{}, 2)}, {8 << 20, make(chan struct{}, 1)}}

// dropLong gives up the last long line's turn, and its memory before the next one is read.
func (r *packetReader) dropLong() {
	if r.long = nil; r.turns > 0 {
		runtime.GC()
	}
	for ; r.turns > 0; r.turns-- {
		<-longLines[r.turns-1].places
	}
}

var packetReaders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(layout.MaxWindowBytes), zstd.WithDecoderMaxMemory(layout.MaxWindowBytes))
	return &packetReader{decoder: decoder, lines: bufio.NewReaderSize(nil, 128<<10)}
}}

func readPacket(fsys fs.FS, d Digest, read func(*packetReader) error) error {
	file, err := fsys.Open(layout.PacketPath(d))
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	r := packetReaders.Get().(*packetReader)
	defer packetReaders.Put(r)
	defer r.dropLong()
	r.stored = digest.SHA256.Digester()
	if err = r.decoder.Reset(io.TeeReader(file, r.stored.Hash())); err == nil {
		r.lines.Reset(layout.Bounded(r.decoder, info.Size()))
		err = read(r)
	}
	return inPacket(d, err)
}

// inPacket names the packet in an error, if there is one.
func inPacket(d Digest, err error) error {
	if err != nil {
		return fmt.Errorf("%s: %w", layout.PacketPath(d), err)
	}
	return nil
}

// Unpack gives read the text of zstd data of so many bytes, within the limits on a packet's.
func Unpack(packed io.Reader, size int64, read func(*bufio.Reader) error) error {
	r := packetReaders.Get().(*packetReader)
	defer packetReaders.Put(r)
	if err := r.decoder.Reset(packed); err != nil {
		return err
	}
	r.lines.Reset(layout.Bounded(r.decoder, size))
	return read(r.lines)
}

// line returns the next line with its line end.
func (r *packetReader) line() ([]byte, error) {
	line, err := r.lines.ReadSlice('\n')
	if errors.Is(err, bufio.ErrBufferFull) {
		line, err = r.longLine(line)
	}
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return line, err
}

// longLine gathers a line that the buffer cannot hold. Its room grows eightfold
// up to the limit, so that a decompression bomb costs little more than the limit.
func (r *packetReader) longLine(part []byte) ([]byte, error) {
	if r.long = r.long[:0]; r.turns > 0 {
		r.dropLong()
	}
	for err := bufio.ErrBufferFull; ; part, err = r.lines.ReadSlice('\n') {
		size := len(r.long) + len(part)
		if size > layout.MaxRecordBytes {
			return nil, fmt.Errorf("a line is longer than the limit of %d MiB", layout.MaxRecordBytes>>20)
		}
		for ; r.turns < len(longLines) && size > longLines[r.turns].over; r.turns++ {
			longLines[r.turns].places <- struct{}{}
		}
		if size > cap(r.long) {
			r.long = append(make([]byte, 0, min(8*max(cap(r.long), len(part)), layout.MaxRecordBytes)), r.long...)
		}
		if r.long = append(r.long, part...); !errors.Is(err, bufio.ErrBufferFull) {
			return r.long, err
		}
	}
}

// header reads the first line. Only its list of blobs can make it long, and the trial has so many files.
func (r *packetReader) header(files int) (*Packet, error) {
	line, err := r.line()
	if err != nil {
		return nil, err
	}
	if len(line) > 2*layout.MaxSmallFileBytes+files*len(`"sha256:",`+Sum(nil).Encoded()) {
		return nil, errors.New("its header is longer than that of any packet of this trial could be")
	}
	header := new(Packet)
	if err := DecodeDocument(line, layout.PacketSchema, header); err != nil {
		return nil, err
	}
	if header.Records < 0 || header.ElapsedNS < 0 {
		return nil, errors.New("its header holds a negative number")
	}
	return header, nil
}

// request skips the header, and checks the request against the owner record's digest.
func (r *packetReader) request(want Digest) ([]byte, error) {
	if _, err := r.line(); err != nil {
		return nil, err
	}
	line, err := r.line()
	if err == nil && Sum(line) != want {
		err = errors.New("holds another request than its owner record names")
	}
	return line, err
}
