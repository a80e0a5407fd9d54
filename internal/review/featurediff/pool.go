package featurediff

import (
	"cmp"
	"context"
	"maps"
	"math"
	"slices"

	"portolan/internal/format/columns"
	"portolan/internal/review/dataset"
)

// A pool is a sample that is made of others, which have the same columns. One search serves them all.

// poolValues bounds the memory of a pool that has several parts.
const poolValues = 500_000

// addToPool adds a sample to the last pool that it fits in, or else starts one.
func addToPool(pools []*sample, s *sample) []*sample {
	values := min(s.total, sampleRows) * int64(len(s.fields))
	for _, pool := range slices.Backward(pools) {
		if pool.values+values <= poolValues && slices.EqualFunc(pool.files[0].Fields, s.files[0].Fields, samePooled) {
			pool.parts, pool.values = append(pool.parts, s), pool.values+values
			return pools
		}
	}
	return append(pools, &sample{files: s.files[:1], fields: s.fields, parts: []*sample{s}, values: values})
}

func samePooled(a, b columns.Field) bool {
	return sameColumn(a, b) && a.Settled.Counter == b.Settled.Counter
}

// readParts takes the samples of a pool, unless they have been taken.
func (s *sample) readParts(ctx context.Context) error {
	if s.distinct != nil {
		return nil
	}
	s.distinct, s.bytes = make([]int, len(s.fields)), make([]int, len(s.fields))
	for _, part := range s.parts {
		if err := part.read(ctx); err != nil {
			return err
		}
		s.rows = append(s.rows, part.rows...)
		for i := range s.fields {
			s.distinct[i] += part.distinct[i]
			s.bytes[i] += part.bytes[i]
		}
	}
	return nil
}

// countIn adds the rows of a pool that some files repeat to its parts' tallies, and then lets go of them.
func (s *sample) countIn(ctx context.Context, carried dataset.Set, key []string) error {
	anywhere := map[*sampledRow]bool{}
	for i, f := range carried.Files {
		found, err := s.findIn(ctx, f, key)
		if err != nil {
			return err
		}
		for _, row := range found {
			row.from.tally.inFile[i] += row.from.standFor(1)
			anywhere[row] = true
		}
	}
	counts := map[*sample]int{}
	for row := range anywhere {
		counts[row.from]++
	}
	for _, part := range s.parts {
		part.tally.repeated += part.standFor(counts[part])
	}
	s.rows, s.parts = nil, nil
	return nil
}

// repeatTally counts the rows of one added set.
type repeatTally struct {
	of       int64
	repeated float64
	inFile   map[int]float64 // It has those that each carried file repeats, by its place.
}

func (t repeatTally) overlap(carried dataset.Set) Overlap {
	o := Overlap{Rows: int64(math.Round(t.repeated)), Of: t.of}
	if o.Rows > 0 {
		most := slices.MaxFunc(slices.Sorted(maps.Keys(t.inFile)), func(a, b int) int {
			return cmp.Compare(t.inFile[a], t.inFile[b])
		})
		o.Asset = carried.Files[most].Asset
	}
	return o
}
