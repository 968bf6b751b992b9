package layout

import (
	"fmt"
	"io"
)

// MaxExpansion bounds a packet's text as a multiple of its stored size, so the
// work that a stranger's file can cause is in proportion to that file. Real
// records compress far less, and a writer pads the few that compress more.
const MaxExpansion = 200

// ErrBomb is the refusal past MaxExpansion.
var ErrBomb = fmt.Errorf("it decompresses to more than the limit of %d times its size", MaxExpansion)

// boundedText is a packet's decompressed text.
type boundedText struct {
	text io.Reader
	left int64
}

func (b *boundedText) Read(p []byte) (int, error) {
	n, err := b.text.Read(p)
	if b.left -= int64(n); b.left < 0 {
		return 0, ErrBomb
	}
	return n, err
}

// maxRecordValues bounds the structure of a record. Three bytes of text, "{},",
// become a whole struct in memory, so a bound on length alone is not enough.
const maxRecordValues = 500_000

var errTooManyValues = fmt.Errorf("it holds more than the limit of %d values", maxRecordValues)

// CheckValues counts the commas outside strings.
func CheckValues(record []byte) error {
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

// Bounded fails with ErrBomb once the text of a packet of so many stored bytes is too long.
func Bounded(text io.Reader, stored int64) io.Reader {
	return &boundedText{text, min(stored*MaxExpansion, MaxPacketBytes+MaxRecordBytes)}
}
