package calls

import (
	"errors"
	"io"
	"sync"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/ledger/store"
	"github.com/custody/custody/transports/model"
)

var encoders = sync.Pool{New: func() any {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(2<<20), zstd.WithLowerEncoderMem(true)) // the options are valid
	return encoder
}}

// Writer writes a log, each call as it comes. It is not for concurrent use.
type Writer struct {
	out     counter
	encoder *zstd.Encoder
	text    textIndex
	// unpacked is the log's length before compression.
	unpacked int64
}

// NewWriter begins a log. One with no calls is empty.
func NewWriter(out io.Writer) *Writer { return &Writer{out: counter{Writer: out}} }

// Size is how much has been written.
func (w *Writer) Size() int64 { return w.out.written }

// Add writes a call, so that it can be read even if the log is never closed.
func (w *Writer) Add(call *model.Call) error {
	if w.encoder == nil {
		w.encoder = encoders.Get().(*zstd.Encoder)
		w.encoder.Reset(&w.out)
	}
	head, d := split(call)
	var text []byte
	d.Request, text = w.text.add(call.Request)
	d.Text = int64(len(text))
	first, err := line(d)
	if err != nil {
		return err
	}
	head.Length = int64(len(first) + len(text) + len(call.Body) + 1)
	headLine, err := line(head)
	if err != nil {
		return err
	}
	for _, part := range [][]byte{headLine, first, text, call.Body, {'\n'}} {
		w.unpacked += int64(len(part))
		if _, err := w.encoder.Write(part); err != nil {
			return err
		}
	}
	return w.encoder.Flush()
}

func line(v any) ([]byte, error) {
	text, err := json.Marshal(v, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	return append(text, '\n'), err
}

// Close ends the log.
func (w *Writer) Close() error {
	if w.encoder == nil {
		return nil
	}
	closeErr := w.encoder.Close()
	w.encoder.Reset(nil)
	encoders.Put(w.encoder)
	w.encoder = nil
	_, err := io.Copy(&w.out, store.Padding(w.unpacked, w.Size()))
	return errors.Join(closeErr, err)
}

type counter struct {
	io.Writer
	written int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.written += int64(n)
	return n, err
}
