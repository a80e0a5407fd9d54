package featurediff

import (
	"cmp"
	"context"
	"fmt"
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

// Repeats finds, for each added set, how many of its rows repeat a row of carried, or a key of it. All the
// files of one added set have the same columns.
//
// Rows are compared by value on the visible columns that their two files share. Files that share
// no more than half the columns of the narrower one are different tables, and only
// a key can match their rows. A row or a key that is null repeats nothing.
//
// The count is exact up to 1,000 added rows. Beyond that it is estimated from a sample of 1,000,
// and is within 3% of Of nineteen times in twenty. It is always zero if nothing repeats, and always
// Of if everything does. Memory holds one pool of samples and a bit for each row of one carried file.
//
// The samples of a pool are indexed once, so a carried file costs what it has, however many sets are added.
func Repeats(ctx context.Context, added []dataset.Set, carried dataset.Set, key []string) ([]Overlap, error) {
	overlaps := make([]Overlap, len(added))
	var pools []*pool
	for i, set := range added {
		s := &sample{files: set.Files, overlap: &overlaps[i]}
		for _, f := range set.Files {
			s.total += f.Rows
			s.overlap.Of += f.Live()
		}
		if s.total > 0 {
			pools = addToPool(pools, s)
		}
	}
	for _, p := range pools {
		if err := p.countIn(ctx, carried.Files, key); err != nil {
			return nil, err
		}
	}
	return overlaps, nil
}

// sharedColumn is a column that a pool and a carried file both have.
type sharedColumn struct {
	sampled int           // This is its place among the pool's fields.
	field   columns.Field // This is how the carried file has it.
}

// findIn notes the sampled rows that a file repeats. at is its place among the carried files.
func (p *pool) findIn(ctx context.Context, f dataset.File, at int, key []string) error {
	keys, shared := p.sharedWith(f, key)
	if f.Rows == 0 || len(keys)+len(shared) == 0 {
		return nil
	}
	if err := p.read(ctx); err != nil {
		return err
	}
	p.sortByTelling(keys)
	p.sortByTelling(shared)
	q := p.queryFor(keys, shared)
	if err := p.search(ctx, f, at, keys, q.byKey); err != nil {
		return err
	}
	return p.search(ctx, f, at, shared, q.byContent)
}

// sharedWith returns the columns by which a file's rows are matched: those of the key if both sides have
// all of it, and those of the content unless the file is a different table.
func (p *pool) sharedWith(f dataset.File, key []string) (keys, shared []sharedColumn) {
	fields := Visible(f.Fields)
	for sampled, at := range Counterparts(fields, p.fields) {
		if at < 0 {
			continue
		}
		column := sharedColumn{sampled: sampled, field: fields[at]}
		// A new export numbers the same rows anew.
		if !fields[at].Settled.Counter && !p.fields[sampled].Settled.Counter {
			shared = append(shared, column)
		}
		if slices.Contains(key, p.fields[sampled].Name) {
			keys = append(keys, column)
		}
	}
	if len(keys) != len(key) {
		keys = nil
	}
	if 2*len(shared) <= min(len(fields), len(p.fields)) {
		shared = nil
	}
	return keys, shared
}

// sortByTelling puts first the columns that tell the most rows apart, and of those the smallest.
func (p *pool) sortByTelling(shared []sharedColumn) {
	slices.SortStableFunc(shared, func(a, b sharedColumn) int {
		return cmp.Or(p.distinct[b.sampled]-p.distinct[a.sampled], p.bytes[a.sampled]-p.bytes[b.sampled])
	})
}

// query is what is looked for in all the files that share the same columns with a pool.
type query struct{ byKey, byContent *index }

func (p *pool) queryFor(keys, shared []sharedColumn) *query {
	const mostKept = 4 // Each has all the pool's rows.
	name := fmt.Sprint(placesOf(keys), placesOf(shared))
	if q := p.queries[name]; q != nil {
		return q
	}
	var keyed, others []*sampledRow
	for _, row := range p.rows {
		if keys != nil && row.filled(keys) == len(keys) {
			keyed = append(keyed, row)
		} else if row.filled(shared) > 0 {
			others = append(others, row)
		}
	}
	if len(p.queries) == mostKept {
		clear(p.queries)
	}
	p.queries[name] = &query{byKey: newIndex(keyed, keys), byContent: newIndex(others, shared)}
	return p.queries[name]
}

func placesOf(shared []sharedColumn) (places []int) {
	for _, column := range shared {
		places = append(places, column.sampled)
	}
	return places
}

// index finds sampled rows by the hashes of their values in some columns.
type index struct {
	rows   []*sampledRow
	firsts []map[uint64]bool // These are the hashes of the first column, and of the first two, if there are more.
	whole  map[uint64]*equalRows
}

// equalRows are the sampled rows that have the same values in an index's columns.
type equalRows struct {
	rows  []*sampledRow
	files []int // These are the places of the carried files that have those values too.
}

func newIndex(rows []*sampledRow, shared []sharedColumn) *index {
	in := &index{rows: rows, whole: map[uint64]*equalRows{}}
	for width := 1; width < min(3, len(shared)); width++ {
		hashes := map[uint64]bool{}
		for _, row := range rows {
			hashes[row.hash(shared[:width])] = true
		}
		in.firsts = append(in.firsts, hashes)
	}
	for _, row := range rows {
		hash := row.hash(shared)
		if in.whole[hash] == nil {
			in.whole[hash] = new(equalRows)
		}
		in.whole[hash].rows = append(in.whole[hash].rows, row)
	}
	return in
}

// foundIn notes that the carried file at a place has the rows' values.
func (e *equalRows) foundIn(at int) {
	if e.files == nil {
		for _, row := range e.rows {
			row.found = append(row.found, e)
		}
	}
	if e.files == nil || e.files[len(e.files)-1] != at {
		e.files = append(e.files, at)
	}
}

// search notes those of an index's rows that a file has. It narrows the file's rows down by their
// statistics, then by the most telling column, and then by the two most telling, so the other columns
// are seldom read unless rows do repeat.
func (p *pool) search(ctx context.Context, f dataset.File, at int, shared []sharedColumn, in *index) error {
	if len(in.rows) == 0 {
		return nil
	}
	candidates, err := p.plausibleRows(ctx, f, shared, in.rows)
	if err != nil {
		return err
	}
	for i, hashes := range in.firsts {
		equal := new(bitset.BitSet)
		err := eachHash(ctx, f, shared[:i+1], candidates, func(row int64, hash uint64) {
			if hashes[hash] {
				equal.Set(uint(row))
			}
		})
		if err != nil {
			return err
		}
		candidates = equal
	}
	return eachHash(ctx, f, shared, candidates, func(_ int64, hash uint64) {
		if equal := in.whole[hash]; equal != nil {
			equal.foundIn(at)
		}
	})
}

// eachHash visits some rows of a file, each with the hash of its values in some columns.
func eachHash(ctx context.Context, f dataset.File, shared []sharedColumn, rows *bitset.BitSet,
	visit func(row int64, hash uint64),
) error {
	if rows.None() {
		return nil
	}
	fields := make([]columns.Field, len(shared))
	hashers := make([]hasher, len(shared))
	for i, column := range shared {
		fields[i] = column.field
		hashers[i] = newHasher(&fields[i], seedAt(column.sampled))
	}
	next := func(row int64) (int64, bool) {
		at, found := rows.NextSet(uint(row))
		return int64(at), found
	}
	return canon.ReadSome(ctx, f, fields, next, func(row int64, values []canon.Value) error {
		visit(row, hashRow(hashers, values))
		return nil
	})
}
