package ledger

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// maxExpansion bounds a packet's text as a multiple of its stored size, so the
// work that a stranger's file can cause is in proportion to that file. Real
// records compress far less, and a writer pads the few that compress more.
const maxExpansion = 200

var errBomb = fmt.Errorf("it decompresses to more than the limit of %d times its size", maxExpansion)

// boundedText is a packet's decompressed text.
type boundedText struct {
	text io.Reader
	left int64
}

func (b *boundedText) Read(p []byte) (int, error) {
	n, err := b.text.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, errBomb
	}
	return n, err
}

// padding returns what to append to a packet of stored bytes that holds so much
// text: nothing, or a frame that zstd decoders skip.
func padding(text, stored int64) io.Reader {
	const skippableFrame = 0x184D2A50
	missing := (text+maxExpansion-1)/maxExpansion - stored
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

// maxRecordValues bounds the structure of a record. Three bytes of text, "{},",
// become a whole struct in memory, so a bound on length alone is not enough.
const maxRecordValues = 500_000

var errTooManyValues = fmt.Errorf("it holds more than the limit of %d values", maxRecordValues)

// checkValues counts the commas outside strings.
func checkValues(record []byte) error {
	if len(record) <= maxRecordValues {
		return nil
	}
	values, quoted := 0, false
	for i := 0; i < len(record); i++ {
		switch record[i] {
		case '\\':
			i++
		case '"':
			quoted = !quoted
		case ',':
			if !quoted {
				values++
			}
		}
	}
	if values >= maxRecordValues {
		return errTooManyValues
	}
	return nil
}
