package calls

import (
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/custody/custody/transports/model"
)

// BenchmarkLongCall is what the recorder does with the 25th turn of a conversation.
func BenchmarkLongCall(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 2))
	var history []string
	for range 50 {
		history = append(history, fmt.Sprintf(`{"role":"user","content":"%s"}`, noise(random, 2048)))
	}
	call := answered(`{"model":"m","messages":[`+strings.Join(history, ",")+`]}`, noise(random, 2048))
	log := NewWriter(io.Discard)
	for _, step := range []struct {
		name string
		do   func()
	}{
		{"model", func() { model.AskedModel(call.Request) }},
		{"key", func() { Want(call, nil, false) }},
		{"write", func() { noError(b, log.Add(call)) }},
	} {
		b.Run(step.name, func(b *testing.B) {
			b.SetBytes(int64(len(call.Request)))
			for b.Loop() {
				step.do()
			}
		})
	}
}
