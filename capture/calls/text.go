package calls

import (
	"hash/maphash"
	"math/rand/v2"
)

// A request is cut where its content says, so the same history gives the same chunks
// wherever it stands: after a new system prompt, or in a window that has moved on.
const (
	minChunk = 192
	maxChunk = 4096
	// cutBits gives a cut every 256 bytes past the least, on average.
	cutBits = 8
	// remembered bounds each of the two generations of chunks, about 100 MB of text in 10 MB.
	remembered = 230_000
)

// gear drives the rolling hash. No reader depends on it.
var gear = func() (table [256]uint64) {
	random := rand.NewPCG(1, 1)
	for i := range table {
		table[i] = random.Uint64()
	}
	return table
}()

func chunkLength(text []byte) int {
	const window = 64 // earlier bytes are shifted out of the hash
	text = text[:min(len(text), maxChunk)]
	var hash uint64
	for i := minChunk - window; i < len(text); i++ {
		hash = hash<<1 + gear[text[i]]
		if hash>>(64-cutBits) == 0 && i >= minChunk {
			return i + 1
		}
	}
	return len(text)
}

// chunkID is 128 bits of hash under seeds that no program can know, at a tenth of the cost of SHA-256.
type chunkID [2]uint64

var seeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// textIndex knows where a log's text holds each chunk that was used lately.
type textIndex struct {
	size          int64
	recent, older map[chunkID]int64
}

// add returns the request as spans of the text, and what the text must gain for that.
func (t *textIndex) add(request []byte) (spans []int64, fresh []byte) {
	for len(request) > 0 {
		chunk := request[:chunkLength(request)]
		request = request[len(chunk):]
		offset, known := t.find(chunk)
		if !known {
			fresh = append(fresh, chunk...)
		}
		if last := len(spans) - 1; last > 0 && spans[last-1]+spans[last] == offset {
			spans[last] += int64(len(chunk))
		} else {
			spans = append(spans, offset, int64(len(chunk)))
		}
	}
	return spans, fresh
}

// find gives a chunk that is not known the end of the text.
func (t *textIndex) find(chunk []byte) (offset int64, known bool) {
	id := chunkID{maphash.Bytes(seeds[0], chunk), maphash.Bytes(seeds[1], chunk)}
	if offset, known = t.recent[id]; known {
		return offset, true
	}
	if offset, known = t.older[id]; !known {
		offset = t.size
		t.size += int64(len(chunk))
	}
	if t.recent == nil || len(t.recent) == remembered {
		t.recent, t.older = map[chunkID]int64{}, t.recent
	}
	t.recent[id] = offset
	return offset, known
}
