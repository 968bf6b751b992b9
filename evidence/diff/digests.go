package diff

import (
	"crypto/sha256"
	"hash"
)

// digests stands for a row: one for the parts of each grade with their noise masked, and one for all as they are.
type digests [grades][12]byte

// against returns the gravest grade in which the rows differ, or grades.
func (d digests) against(other digests) (g grade) {
	for g < grades && d[g] == other[g] {
		g++
	}
	return g
}

// digester keeps its hashes from row to row.
type digester struct {
	content hash.Hash
	listing []byte
}

func newDigester() *digester { return &digester{content: sha256.New()} }

func (h *digester) digestsOf(parts []part) (d digests, _ error) {
	for g := range grades {
		h.listing = h.listing[:0]
		for i := range parts {
			if err := h.list(&parts[i], g); err != nil {
				return d, err
			}
		}
		sum := sha256.Sum256(h.listing)
		copy(d[g][:], sum[:])
	}
	return d, nil
}

// list adds a part's name and the digest of its content, if it counts at the grade.
func (h *digester) list(p *part, g grade) error {
	if g != noise && g != p.grade {
		return nil
	}
	h.listing = append(append(h.listing, p.name...), 0)
	if g == noise || p.write == nil {
		sum := sha256.Sum256([]byte(p.exact))
		h.listing = append(h.listing, sum[:]...)
		return nil
	}
	h.content.Reset()
	err := p.writeAt(h.content, g)
	h.listing = h.content.Sum(h.listing)
	return err
}
