package relay

import (
	"bytes"
	"testing"
)

func TestParseRefuses(t *testing.T) {
	for _, line := range []string{"", "d", "d1", "d AA==", "d-1 ", "q1 ", "d1 !", `{"kind": "case"}`, "d1 " + string(bytes.Repeat([]byte("AAAA"), MaxFrameBytes))} {
		if frame, err := Parse([]byte(line)); err == nil {
			t.Errorf("%.20q gave a frame of kind %c", line, frame.Kind)
		}
	}
}

func FuzzFrame(f *testing.F) {
	f.Add(uint64(1), []byte("d7 AP8K"))
	f.Add(^uint64(0), bytes.Repeat([]byte{'\n'}, chunkBytes))
	f.Fuzz(func(t *testing.T, id uint64, payload []byte) {
		_, _ = Parse(payload)
		payload = payload[:min(len(payload), chunkBytes)]
		line, rest, _ := bytes.Cut(Frame{data, id, payload}.Line(), []byte{'\n'})
		if got, err := Parse(line); err != nil || len(rest) > 0 || got.Kind != data || got.ID != id || !bytes.Equal(got.Data, payload) {
			t.Errorf("%q came back as %+v, %v", payload, got, err)
		}
	})
}
