// Package compressed reads streams of gzip, Zstandard, xz and bzip2. It goes by
// their first bytes, since media types and file names are often wrong.
package compressed

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/ulikunitz/xz"
)

const magicBytes = 10

// Is reports whether content that starts so is compressed.
func Is(start []byte) bool { return decoderFor(start) != nil }

// Open decompresses a stream, or gives it as it is.
func Open(r io.Reader) (io.ReadCloser, error) {
	buffered := bufio.NewReaderSize(r, 256<<10)
	// A short or failing stream fails again when it is read.
	start, _ := buffered.Peek(magicBytes)
	if decode := decoderFor(start); decode != nil {
		return decode(buffered)
	}
	return io.NopCloser(buffered), nil
}

func decoderFor(start []byte) func(io.Reader) (io.ReadCloser, error) {
	switch magic := start[:min(len(start), magicBytes)]; {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b\x08")):
		return func(r io.Reader) (io.ReadCloser, error) { return gzip.NewReader(r) }
	case bytes.HasPrefix(magic, []byte("\x28\xb5\x2f\xfd")):
		return openZstandard
	case bytes.HasPrefix(magic, []byte("\xfd7zXZ\x00")):
		return func(r io.Reader) (io.ReadCloser, error) {
			decoder, err := xz.NewReader(r)
			return io.NopCloser(decoder), err
		}
	case bytes.HasPrefix(magic, []byte("BZh")) && bytes.HasSuffix(magic, []byte("1AY&SY")):
		return func(r io.Reader) (io.ReadCloser, error) { return io.NopCloser(bzip2.NewReader(r)), nil }
	}
	return nil
}

func openZstandard(r io.Reader) (io.ReadCloser, error) {
	decoder, err := zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(128<<20))
	if err != nil {
		return nil, err
	}
	return decoder.IOReadCloser(), nil
}
