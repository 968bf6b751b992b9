package pack

import (
	"archive/tar"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/ledger"
)

const (
	windowBytes = 32 << 20
	// maxExpansion keeps the work of verifying in step with the file's size, as it does for packets.
	maxExpansion = 200
	// Past so many bytes, the best compression would take minutes.
	maxSqueezedBytes = 512 << 20
)

// WriteInputs writes the files as a tar in zstd, each under its Path.
func WriteInputs(w io.Writer, files []ledger.Member) error {
	level, total := zstd.SpeedBestCompression, totalSize(files)
	if total > maxSqueezedBytes {
		level = zstd.SpeedDefault
	}
	counted := &countingWriter{Writer: w}
	compressor, err := zstd.NewWriter(counted, zstd.WithEncoderLevel(level), zstd.WithWindowSize(windowBytes))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(compressor)
	for _, file := range files {
		header := &tar.Header{Name: file.Path, Size: file.Size, Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatGNU}
		if err := errors.Join(archive.WriteHeader(header), file.CopyTo(archive)); err != nil {
			return errors.Join(err, compressor.Close())
		}
	}
	if err := errors.Join(archive.Close(), compressor.Close()); err != nil {
		return err
	}
	return pad(counted, total/maxExpansion+1)
}

// pad adds frames that a decoder skips, until so many bytes are written.
func pad(w *countingWriter, least int64) error {
	const skippableMagic, frameBytes = 0x184d2a50, 1 << 20
	for w.written < least {
		size := min(least-w.written, frameBytes)
		frame := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, skippableMagic), uint32(size))
		if _, err := w.Write(append(frame, make([]byte, size)...)); err != nil {
			return err
		}
	}
	return nil
}

type countingWriter struct {
	io.Writer
	written int64
}

func (w *countingWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.written += int64(n)
	return n, err
}

func totalSize(files []ledger.Member) (total int64) {
	for _, file := range files {
		total += min(max(file.Size, 0), ledger.MaxOutputBytes) // a stranger's sizes must not overflow
	}
	return total
}

// ReadInputs requires what WriteInputs stored to hold just these files, in order.
// It visits each with an Open that works once; ledger.Member.CopyTo checks its content.
func ReadInputs(stored ledger.Member, files []ledger.Member, visit func(ledger.Member) error) error {
	if totalSize(files)/maxExpansion > stored.Size {
		return fmt.Errorf("%s would expand more than %d times", stored.Path, maxExpansion)
	}
	content, err := stored.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	plain, err := zstd.NewReader(content, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(windowBytes))
	if err != nil {
		return err
	}
	defer plain.Close()
	const headerBytes = 8 << 10 // with the longest name
	archive := tar.NewReader(io.LimitReader(plain, totalSize(files)+int64(len(files)+1)*headerBytes))
	for _, file := range files {
		if header, err := archive.Next(); err != nil || header.Name != file.Path || header.Size != file.Size || header.Typeflag != tar.TypeReg {
			return fmt.Errorf("%s lacks %.200q, or is damaged before it", stored.Path, file.Path)
		}
		file.Open = func() (io.ReadCloser, error) { return io.NopCloser(archive), nil }
		if err := visit(file); err != nil {
			return fmt.Errorf("%s: %w", stored.Path, err)
		}
	}
	if _, err := archive.Next(); !errors.Is(err, io.EOF) {
		return fmt.Errorf("%s holds a file that is no input of the plan", stored.Path)
	}
	return nil
}
