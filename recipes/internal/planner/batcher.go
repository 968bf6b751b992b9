package planner

import (
	"hash/maphash"
	"maps"
	"slices"
)

// nameSum stands for a case's name, in less memory.
type nameSum struct{ high, low uint64 }

var nameSeeds = [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}

// sumName returns the name's nameSum, which holds for this process only.
func sumName(name string) nameSum {
	return nameSum{maphash.String(nameSeeds[0], name), maphash.String(nameSeeds[1], name)}
}

// maxBatchBytes ends a new batch early, so that large cases do not make large units.
const maxBatchBytes = 4 << 20

// Batcher deals cases into batches. Those that an earlier trial had keep their
// batch and their place in it, so that an unchanged batch is the same work again.
type Batcher[T any] struct {
	// Size is that of new batches. Flush takes each batch once it is whole.
	Size  int
	Flush func([]T) error

	places map[nameSum]place
	kept   []keptBatch[T]
	fresh  []T
	weight int
}

type place struct{ batch, position int32 }

type keptBatch[T any] struct {
	size  int
	found map[int32]T
}

// Keep adds an earlier batch, by the names of its cases.
func (b *Batcher[T]) Keep(names []string) {
	if b.places == nil {
		b.places = map[nameSum]place{}
	}
	for i, name := range names {
		b.places[sumName(name)] = place{int32(len(b.kept)), int32(i)}
	}
	b.kept = append(b.kept, keptBatch[T]{size: len(names), found: map[int32]T{}})
}

// Add takes the next case, which holds about weight bytes.
func (b *Batcher[T]) Add(name string, item T, weight int) error {
	if len(b.places) > 0 {
		if at, known := b.places[sumName(name)]; known {
			batch := &b.kept[at.batch]
			batch.found[at.position] = item
			if len(batch.found) < batch.size {
				return nil
			}
			return b.flushKept(batch)
		}
	}
	b.fresh, b.weight = append(b.fresh, item), b.weight+weight
	if len(b.fresh) < b.Size && b.weight < maxBatchBytes {
		return nil
	}
	return b.Cut()
}

// Close flushes the earlier batches that have lost a case, and the last new one.
func (b *Batcher[T]) Close() error {
	for i := range b.kept {
		if err := b.flushKept(&b.kept[i]); err != nil {
			return err
		}
	}
	return b.Cut()
}

func (b *Batcher[T]) flushKept(batch *keptBatch[T]) error {
	var items []T
	for _, position := range slices.Sorted(maps.Keys(batch.found)) {
		items = append(items, batch.found[position])
	}
	batch.found = nil
	if items == nil {
		return nil
	}
	return b.Flush(items)
}

// Cut ends the new batch that is being filled.
func (b *Batcher[T]) Cut() error {
	items := b.fresh
	b.fresh, b.weight = make([]T, 0, len(items)), 0
	if len(items) == 0 {
		return nil
	}
	return b.Flush(items)
}
