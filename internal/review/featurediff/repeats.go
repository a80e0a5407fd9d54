package featurediff

import (
	"context"
	"slices"

	"github.com/bits-and-blooms/bitset"

	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
)

// Overlap says how many of some new rows are there already.
type Overlap struct {
	Rows, Of int64
	Asset    string // This carried asset has the most of them. It is empty if Rows is zero.
}

// Repeats finds how many rows of added repeat a row of carried, or a key of it.
//
// Rows are compared by value on the visible columns that their two files share. Files that share
// no more than half the columns of the narrower one are different tables, and only
// a key can match their rows. A row or a key that is null repeats nothing.
//
// The count is exact up to 1,000 added rows. Beyond that it is estimated from a sample of 1,000,
// and is within 3% of Of nineteen times in twenty. It is always zero if nothing repeats, and always
// Of if everything does. Memory holds the sample and a bit for each row of one carried file.
//
// It answers for each of several added sets, and reads a carried file once for many of them.
func Repeats(ctx context.Context, added []dataset.Set, carried dataset.Set, key []string) ([]Overlap, error) {
	tallies := make([]repeatTally, len(added))
	var pools []*sample
	for i, set := range added {
		tallies[i].inFile = map[int]float64{}
		for _, files := range groupByColumns(set.Files) {
			s := newSample(files)
			s.tally = &tallies[i]
			s.tally.of += s.total
			pools = addToPool(pools, s)
		}
	}
	for _, pool := range pools {
		if err := pool.countIn(ctx, carried, key); err != nil {
			return nil, err
		}
	}
	overlaps := make([]Overlap, len(added))
	for i, tally := range tallies {
		overlaps[i] = tally.overlap(carried)
	}
	return overlaps, nil
}

// groupByColumns puts together the files that one sample can stand for. It leaves out empty ones.
func groupByColumns(files []dataset.File) [][]dataset.File {
	var groups [][]dataset.File
	for _, f := range files {
		if f.Rows == 0 {
			continue
		}
		at := slices.IndexFunc(groups, func(group []dataset.File) bool {
			return slices.EqualFunc(group[0].Fields, f.Fields, sameColumn)
		})
		if at < 0 {
			groups = append(groups, []dataset.File{f})
			continue
		}
		groups[at] = append(groups[at], f)
	}
	return groups
}

func sameColumn(a, b columns.Field) bool {
	return a.Name == b.Name && a.Covering == b.Covering && (a.Geometry == nil) == (b.Geometry == nil) &&
		canon.Alike(&a, &b) && slices.EqualFunc(a.Children, b.Children, sameColumn)
}

// sharedColumn is a column that a sample and a carried file both have.
type sharedColumn struct {
	sampled int           // This is its place among the sample's fields.
	field   columns.Field // This is how the carried file has it.
}

// findIn returns the sampled rows that a file repeats.
func (s *sample) findIn(ctx context.Context, f dataset.File, key []string) ([]*sampledRow, error) {
	var shared, keys []sharedColumn
	fields := Visible(f.Fields)
	for sampled, at := range Counterparts(fields, s.fields) {
		if at < 0 {
			continue
		}
		column := sharedColumn{sampled: sampled, field: fields[at]}
		// A new export numbers the same rows anew.
		if !fields[at].Settled.Counter && !s.fields[sampled].Settled.Counter {
			shared = append(shared, column)
		}
		if slices.Contains(key, s.fields[sampled].Name) {
			keys = append(keys, column)
		}
	}
	bothHaveKey := len(key) > 0 && len(keys) == len(key)
	sameTable := 2*len(shared) > min(len(fields), len(s.fields))
	if f.Rows == 0 || !bothHaveKey && !sameTable {
		return nil, nil
	}
	if err := s.readParts(ctx); err != nil {
		return nil, err
	}

	var keyed, others []*sampledRow
	for _, row := range s.rows {
		switch {
		case bothHaveKey && row.filled(keys) == len(keys):
			keyed = append(keyed, row)
		case sameTable && row.filled(shared) > 0:
			others = append(others, row)
		}
	}
	byKey, err := s.search(ctx, f, keys, keyed)
	if err != nil {
		return nil, err
	}
	byContent, err := s.search(ctx, f, shared, others)
	return append(byKey, byContent...), err
}

// search returns those of the wanted rows that a file has in some columns. It narrows the file's
// rows down by their statistics, then by the most telling column, and then by the two most telling,
// so the other columns are seldom read unless rows do repeat.
func (s *sample) search(
	ctx context.Context, f dataset.File, shared []sharedColumn, wanted []*sampledRow,
) ([]*sampledRow, error) {
	if len(wanted) == 0 {
		return nil, nil
	}
	candidates, err := s.plausibleRows(ctx, f, shared, wanted)
	if err != nil {
		return nil, err
	}
	s.sortByTelling(shared)
	for _, width := range slices.Compact([]int{1, min(2, len(shared)), len(shared)}) {
		if candidates.None() {
			return nil, nil
		}
		candidates, wanted, err = s.narrow(ctx, f, shared[:width], candidates, wanted)
		if err != nil {
			return nil, err
		}
	}
	return wanted, nil
}

// narrow returns the candidates in a file and the wanted rows that are equal in some columns.
func (s *sample) narrow(
	ctx context.Context, f dataset.File, shared []sharedColumn, candidates *bitset.BitSet, wanted []*sampledRow,
) (*bitset.BitSet, []*sampledRow, error) {
	fields := make([]columns.Field, len(shared))
	hashers := make([]hasher, len(shared))
	for i, column := range shared {
		fields[i] = column.field
		hashers[i] = newHasher(&fields[i], seedAt(column.sampled))
	}
	unseen := map[uint64][]*sampledRow{}
	for _, row := range wanted {
		hash := row.hash(shared)
		unseen[hash] = append(unseen[hash], row)
	}
	next := func(row int64) (int64, bool) {
		at, found := candidates.NextSet(uint(row))
		return int64(at), found
	}
	var equal bitset.BitSet
	var seen []*sampledRow
	err := canon.ReadSome(ctx, f, fields, next, func(row int64, values []canon.Value) error {
		hash := hashRow(hashers, values)
		if rows, found := unseen[hash]; found {
			equal.Set(uint(row))
			seen = append(seen, rows...)
			unseen[hash] = nil
		}
		return nil
	})
	return &equal, seen, err
}
