package store

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/custody/custody/ledger/internal/layout"
)

// Padding returns what to append to a packet, or a log of calls, of stored bytes that holds so much
// text: nothing, or a frame that zstd decoders skip.
func Padding(text, stored int64) io.Reader {
	const skippableFrame = 0x184D2A50
	missing := (text+layout.MaxExpansion-1)/layout.MaxExpansion - stored
	if missing <= 0 {
		return bytes.NewReader(nil)
	}
	frame := binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint32(nil, skippableFrame), uint32(missing))
	return io.MultiReader(bytes.NewReader(frame), io.LimitReader(zeros{}, missing))
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
