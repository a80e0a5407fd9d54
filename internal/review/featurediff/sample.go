package featurediff

import (
	"cmp"
	"context"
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

// sample stands for the rows of files that have the same columns.
type sample struct {
	files  []dataset.File
	fields []columns.Field
	total  int64 // This is how many rows the files have.
	tally  *repeatTally

	parts  []*sample // Only a pool has these two.
	values int64

	// The rest is filled in by read.
	rows     []*sampledRow
	distinct []int // This is how many different values the rows have in each field.
	bytes    []int // This is how large their values are in each field.
}

// sampledRow has a hash and a value for each field of its sample.
type sampledRow struct {
	from   *sample
	hashes []uint64
	values []canon.Value // A value is nil if it is null, empty or long.
	extent *geo.Extent   // This is the main geometry's, if it has one.
}

func newSample(files []dataset.File) *sample {
	s := &sample{files: files, fields: Visible(files[0].Fields)}
	for _, f := range files {
		s.total += f.Rows
	}
	return s
}

// standFor returns how many rows of the files a number of sampled rows stand for.
func (s *sample) standFor(sampled int) float64 {
	return float64(sampled) * float64(s.total) / float64(min(s.total, sampleRows))
}

// seedAt returns the seed for the hashes of a sample's field. Seeds are far apart, because the
// hashers of lists count up from theirs.
func seedAt(field int) uint64 { return uint64(field) << 32 }

// choose returns one row from each of several equal stretches, counting through all the files. The
// place in a stretch is random, so that no pattern in the rows can fall in step with it, and the
// seed is fixed, so that the same files always get the same answer.
func (s *sample) choose() []int64 {
	random := rand.New(rand.NewPCG(1, 2))
	count := min(s.total, sampleRows)
	chosen := make([]int64, count)
	for i := range count {
		start, end := i*s.total/count, (i+1)*s.total/count
		chosen[i] = start + random.Int64N(end-start)
	}
	return chosen
}

// read takes the sample.
func (s *sample) read(ctx context.Context) error {
	hashers := make([]hasher, len(s.fields))
	for i := range s.fields {
		hashers[i] = newHasher(&s.fields[i], seedAt(i))
	}
	s.bytes = make([]int, len(s.fields))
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
		err := canon.ReadSome(ctx, f, s.fields, next, func(_ int64, values []canon.Value) error {
			return s.add(hashers, values)
		})
		if err != nil {
			return err
		}
		first += f.Rows
	}
	for i := range s.fields {
		seen := map[uint64]bool{}
		for _, row := range s.rows {
			seen[row.hashes[i]] = true
		}
		s.distinct = append(s.distinct, len(seen))
	}
	return nil
}

func (s *sample) add(hashers []hasher, values []canon.Value) error {
	row := &sampledRow{from: s, hashes: make([]uint64, len(values)), values: make([]canon.Value, len(values))}
	for i, v := range values {
		row.hashes[i] = hashers[i](v)
		s.bytes[i] += len(v)
		if len(v) > 0 && len(v) <= keptValueBytes {
			row.values[i] = slices.Clone(v)
		}
	}
	s.rows = append(s.rows, row)
	main := mainOf(s.fields)
	if main < 0 || values[main] == nil {
		return nil
	}
	var survey geo.Survey
	err := survey.Add(values[main])
	row.extent = survey.Extent
	return err
}

// sortByTelling puts first the columns that tell the most rows apart, and of those the smallest.
func (s *sample) sortByTelling(shared []sharedColumn) {
	slices.SortStableFunc(shared, func(a, b sharedColumn) int {
		return cmp.Or(s.distinct[b.sampled]-s.distinct[a.sampled], s.bytes[a.sampled]-s.bytes[b.sampled])
	})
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
