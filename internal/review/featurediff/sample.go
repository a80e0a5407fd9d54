package featurediff

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"portolan/internal/format/columns"
	"portolan/internal/geo"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

const (
	sampleRows     = 1000
	keptValueBytes = 64 // Of a longer value, a sample keeps only the hash.
)

// sample stands for the rows of one added set.
type sample struct {
	files   []dataset.File
	total   int64 // This is how many rows the files have, dead or not.
	rows    []*sampledRow
	overlap *Overlap
}

// size returns how many rows are chosen.
func (s *sample) size() int64 { return min(s.total, sampleRows) }

// choose returns one row from each of several equal stretches, counting through all the files. The
// place in a stretch is random, so that no pattern in the rows can fall in step with it, and the
// seed is fixed, so that the same files always get the same answer.
func (s *sample) choose() []int64 {
	random := rand.New(rand.NewPCG(1, 2))
	count := s.size()
	chosen := make([]int64, count)
	for i := range count {
		start, end := i*s.total/count, (i+1)*s.total/count
		chosen[i] = start + random.Int64N(end-start)
	}
	return chosen
}

// each visits those of the chosen rows that are live.
func (s *sample) each(ctx context.Context, fields []columns.Field, visit func([]canon.Value) error) error {
	chosen := s.choose()
	var first int64
	for _, f := range s.files {
		next := func(row int64) (int64, bool) {
			at, _ := slices.BinarySearch(chosen, first+row)
			if at == len(chosen) {
				return 0, false
			}
			return chosen[at] - first, true
		}
		err := canon.ReadSome(ctx, f, fields, next, func(_ int64, values []canon.Value) error { return visit(values) })
		if err != nil {
			return err
		}
		first += f.Rows
	}
	return nil
}

// conclude works out the overlap from what has been found of the rows, and lets go of them. counts has a
// zero for each carried file, before and after.
func (s *sample) conclude(carried []dataset.File, counts []int) {
	var repeated int64
	var files []int
	for _, row := range s.rows {
		if len(row.found) > 0 {
			repeated++
		}
		for _, equal := range row.found {
			for _, at := range equal.files {
				if counts[at] == 0 {
					files = append(files, at)
				}
				counts[at]++
			}
		}
	}
	if repeated > 0 {
		most := slices.MaxFunc(files, func(a, b int) int { return cmp.Or(counts[a]-counts[b], b-a) })
		s.overlap.Asset = carried[most].Asset
		s.overlap.Rows = int64(math.Round(float64(repeated) * float64(s.overlap.Of) / float64(len(s.rows))))
	}
	for _, at := range files {
		counts[at] = 0
	}
	s.rows = nil
}

// sampledRow has a hash and a value for each field of its pool.
type sampledRow struct {
	hashes []uint64
	values []canon.Value // A value is nil if it is null, empty or long.
	extent *geo.Extent   // This is the main geometry's, if it has one.
	found  []*equalRows  // These say which carried files repeat it.
}

// seedAt returns the seed for the hashes of a pool's field. Seeds are far apart, because the
// hashers of lists count up from theirs.
func seedAt(field int) uint64 { return uint64(field) << 32 }

// newSampledRow keeps what a search needs of some values. main is the place of the main geometry, or -1.
func newSampledRow(hashers []hasher, values []canon.Value, main int) (*sampledRow, error) {
	row := &sampledRow{hashes: make([]uint64, len(values)), values: make([]canon.Value, len(values))}
	for i, v := range values {
		row.hashes[i] = hashers[i](v)
		if len(v) > 0 && len(v) <= keptValueBytes {
			row.values[i] = slices.Clone(v)
		}
	}
	if main < 0 || values[main] == nil {
		return row, nil
	}
	var survey geo.Survey
	err := survey.Add(values[main])
	row.extent = survey.Extent
	return row, err
}

// hash returns what hashRow gives for the row's values in some columns.
func (r *sampledRow) hash(shared []sharedColumn) uint64 {
	var sum uint64
	for _, column := range shared {
		sum += r.hashes[column.sampled]
	}
	return sum
}

// filled counts the columns in which the row is neither null nor empty.
func (r *sampledRow) filled(shared []sharedColumn) int {
	count := 0
	for _, column := range shared {
		if r.hashes[column.sampled] != 0 {
			count++
		}
	}
	return count
}
