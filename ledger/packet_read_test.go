package ledger

import (
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/klauspost/compress/zstd"

	"github.com/custody/custody/ledger/internal/layout"
)

func TestALongLineHoldsItsTurnUntilTheReaderIsDone(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	if err != nil {
		t.Fatal(err)
	}
	packet := append(encoder.EncodeAll([]byte(strings.Repeat(strings.Repeat("y", 9<<20)+"\n", 2)), nil), make([]byte, 1<<20)...)
	files, refusal := fstest.MapFS{layout.PacketPath(Sum(packet)): {Data: packet}}, errors.New("refused")
	err = readPacket(files, Sum(packet), func(r *packetReader) error {
		for range 2 {
			if _, err := r.line(); err != nil || r.turns != len(longLines) {
				t.Errorf("a long line has %d turns: %v", r.turns, err)
			}
		}
		return refusal
	})
	if !errors.Is(err, refusal) {
		t.Fatal(err)
	}
	// This would wait for ever if the refusal had kept its turn.
	if err := readPacket(files, Sum(packet), func(r *packetReader) error { _, err := r.line(); return err }); err != nil {
		t.Error(err)
	}
}
