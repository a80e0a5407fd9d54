package geoparquet

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"
)

const (
	indexBits  = 64 - 2*curveBits // A row's key and its number in its run share one word.
	indexBytes = 24               // Sorting takes this much for each row.
)

// place is where a row starts.
type place struct{ block, offset uint32 }

// inOrder emits the rows that are in memory along the curve. It does not look into them as it does,
// so that the waiting for their memory is left to the encoders, which share it between the cores.
func (s *sorter) inOrder(ctx context.Context, c curve, emit func(row) error) error {
	keys, places, err := s.index(ctx, c)
	if err != nil {
		return err
	}
	keys = sortKeys(keys)
	if s.held > litterBytes {
		runtime.GC() // The encoders can use the room that sorting took.
	}
	for _, key := range keys {
		number := key & (1<<indexBits - 1)
		start, next := places[number], places[number+1]
		b := s.blocks[start.block]
		if next.block == start.block {
			b = b[:next.offset]
		}
		if err := emit(row(b[start.offset:])); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// index returns the key and the place of each row, and one more place that is in no block.
func (s *sorter) index(ctx context.Context, c curve) ([]uint64, []place, error) {
	total := 0
	for _, count := range s.counts {
		total += count
	}
	keys, places := make([]uint64, total), make([]place, total+1)
	places[total].block = uint32(len(s.blocks))

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	first := 0
	for i, b := range s.blocks {
		number := first
		first += s.counts[i]
		group.Go(func() error {
			for offset := 0; offset < len(b); number++ {
				r := b.at(offset)
				keys[number] = c.key(r)<<indexBits | uint64(number)
				places[number] = place{uint32(i), uint32(offset)}
				offset += len(r)
			}
			return ctx.Err()
		})
	}
	return keys, places, group.Wait()
}

// sortKeys is a radix sort, which on millions of rows is several times quicker than comparing them.
// It looks only at the bits of the curve, and keeps the order of keys that are equal in those.
func sortKeys(keys []uint64) []uint64 {
	const digitBits = 10
	const digits = 1 << digitBits
	sorted := make([]uint64, len(keys))
	for shift := indexBits; shift < 64; shift += digitBits {
		var next [digits + 1]int
		for _, key := range keys {
			next[key>>shift%digits+1]++
		}
		for digit := range digits {
			next[digit+1] += next[digit]
		}
		for _, key := range keys {
			digit := key >> shift % digits
			sorted[next[digit]] = key
			next[digit]++
		}
		keys, sorted = sorted, keys
	}
	return keys
}
