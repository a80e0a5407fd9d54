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

// place is a row's block, and its start and its end in that. The end is zero if the row is the block's
// last, as one that is larger than blockBytes always is.
type place uint64

const offsetBits = 21 // They hold any offset below blockBytes.

func placeOf(number, start, end int) place {
	return place(number)<<(2*offsetBits) | place(start)<<offsetBits | place(end)
}

func (p place) in(blocks []block) row {
	b, start, end := blocks[p>>(2*offsetBits)], p>>offsetBits%blockBytes, p%blockBytes
	if end == 0 {
		return row(b[start:])
	}
	return row(b[start:end])
}

// inOrder emits the rows that are in memory along the curve. It does not look into them as it does,
// so that the waiting for their memory is left to the encoders, which share it between the cores.
func (s *sorter) inOrder(ctx context.Context, c curve, emit func(row) error) error {
	ordered, err := s.order(ctx, c)
	if err != nil {
		return err
	}
	if s.held > litterBytes {
		runtime.GC() // The encoders can use the room that sorting took.
	}
	for _, at := range ordered {
		if err := emit(place(at).in(s.blocks)); err != nil {
			return err
		}
	}
	return ctx.Err()
}

// order returns the places of the rows along the curve.
func (s *sorter) order(ctx context.Context, c curve) ([]uint64, error) {
	total := 0
	for _, count := range s.counts {
		total += count
	}
	keys, places := make([]uint64, total), make([]place, total)

	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	first := 0
	for i, b := range s.blocks {
		number := first
		first += s.counts[i]
		group.Go(func() error {
			start := 0
			for r := range b.rows() {
				end := start + len(r)
				keys[number] = c.key(r)<<indexBits | uint64(number)
				places[number] = placeOf(i, start, end%len(b))
				number, start = number+1, end
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	keys = sortKeys(keys)
	for i, key := range keys {
		keys[i] = uint64(places[key%(1<<indexBits)])
	}
	return keys, nil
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
