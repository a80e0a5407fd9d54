// Package featuremerge merges two sets of features that each came from a third.
//
// It sorts the rows of all three by key, in bounded memory, and merges those of one key column by
// column. Rows whose key is null or repeats can be matched only by their content.
package featuremerge

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"slices"

	"github.com/zeebo/xxh3"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/sorter"
)

// Sides are the inputs of a merge. Source and Target each came from Base.
type Sides struct{ Base, Source, Target dataset.Set }

// side is the place of one of the sets, wherever there is something for each.
type side int

const (
	base side = iota
	source
	target
	sides
)

func (s side) other() side { return source + target - s }

// Options say how to merge.
type Options struct {
	Key []string
	// Behavior says which side wins a conflict: the source with Force, and else the target.
	Behavior backend.Behavior

	Scratch string // This folder takes what does not fit in Memory. The default is the system's.
	Memory  int    // This is in bytes. Zero means a default that keeps a process under 1 GB.
}

// ErrUnlike marks sets whose columns are too unlike for their features to be merged.
var ErrUnlike = errors.New("its features cannot be merged")

// Merged is the result of a merge. The caller closes it.
type Merged struct {
	Fields []columns.Field // No covering is among them.

	// Conflicts has the first conflicts, and Count counts them all. The rows are as Behavior settles them.
	Conflicts []backend.FeatureConflict
	Count     int64

	columns []*column
	winner  side
	rows    *sorter.Sorter
	// disputed has the keys that repeat or are null, and whose rows are therefore all the winner's.
	disputed map[string]bool
}

// Merge merges two sets three ways.
func Merge(ctx context.Context, sets Sides, opts Options) (*Merged, error) {
	const defaultMemory = 256 << 20
	if opts.Memory == 0 {
		opts.Memory = defaultMemory
	}
	all := [sides]dataset.Set{sets.Base, sets.Source, sets.Target}
	m := &Merged{winner: target, disputed: map[string]bool{}, rows: sorter.New(opts.Scratch, opts.Memory/3)}
	if opts.Behavior == backend.Force {
		m.winner = source
	}
	j := &join{Merged: m, sorted: sorter.New(opts.Scratch, 2*opts.Memory/3)}
	defer j.sorted.Close()
	if err := j.run(ctx, all, opts.Key); err != nil {
		m.Close()
		return nil, err
	}
	return m, nil
}

// Close frees the rows. It may be called on nil.
func (m *Merged) Close() {
	if m != nil {
		m.rows.Close()
	}
}

// A merged row is stored after its key and one of these, which says when it counts.
const (
	unlessDisputed byte = iota
	ifDisputed
)

// Rows passes the merged rows to emit, in no order. It can be called once.
func (m *Merged) Rows(ctx context.Context, emit func([]canon.Value) error) error {
	values := make([]canon.Value, 0, len(m.Fields))
	for ; m.rows.More; m.rows.Advance() {
		key, rest := canon.Cut(m.rows.Data)
		if (rest[0] == ifDisputed) != m.disputed[string(key)] {
			continue
		}
		values, rest = values[:0], rest[1:]
		for _, c := range m.columns {
			var v canon.Value
			v, rest = canon.Cut(rest)
			if c.stays {
				values = append(values, v)
			}
		}
		if err := emit(values); err != nil {
			return err
		}
	}
	return errors.Join(m.rows.Err, ctx.Err())
}

// note counts a conflict, and lists it if there is room.
func (m *Merged) note(describe func() backend.FeatureConflict) {
	m.Count++
	if len(m.Conflicts) < limits.ListedConflicts {
		m.Conflicts = append(m.Conflicts, describe())
	}
}

// join is the work of one merge.
type join struct {
	*Merged
	key    []int // These are the places of the key's columns.
	sorted *sorter.Sorter
	buffer []byte
	err    error // This is the first failure to keep a row.
}

func (j *join) run(ctx context.Context, sets [sides]dataset.Set, key []string) (err error) {
	j.columns, err = align(sets)
	if err != nil {
		return err
	}
	j.key, err = findKey(j.columns, key)
	if err != nil {
		return err
	}
	for s, set := range sets {
		if err := j.sort(ctx, side(s), set); err != nil {
			return err
		}
	}
	if err := j.sorted.Finish(); err != nil {
		return err
	}
	for j.sorted.More {
		j.mergeKey()
		if err := errors.Join(ctx.Err(), j.err); err != nil {
			return err
		}
	}
	if j.sorted.Err != nil {
		return j.sorted.Err
	}
	slices.SortStableFunc(j.Conflicts, byKey)
	j.settleColumns()
	return j.rows.Finish()
}

// contentBytes is the size of the hash of a row's values in the columns that all the sides have.
const contentBytes = 16

// sort adds a set's rows to those that are sorted. Each is its key, the hash of its content, its
// side, and then its values.
func (j *join) sort(ctx context.Context, s side, set dataset.Set) error {
	var fields []columns.Field
	for _, c := range j.columns {
		if c.in[s] != nil {
			fields = append(fields, *c.in[s])
		}
	}
	r := make(row, len(j.columns))
	var key, content, item []byte
	for _, f := range set.Files {
		err := canon.Read(ctx, f, fields, func(_ int64, values []canon.Value) error {
			content = content[:0]
			for i, c := range j.columns {
				if c.in[s] != nil {
					r[i], values = values[0], values[1:]
				}
				if c.shared() {
					content = canon.Append(content, c.form[s].Apply(r[i]))
				}
			}
			key = j.appendKey(key[:0], s, r)
			hash := xxh3.Hash128(content)
			item = canon.Append(item[:0], key)
			item = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(item, hash.Hi), hash.Lo)
			item = r.appendTo(append(item, byte(s)))
			return j.sorted.Add(xxh3.Hash(key), item)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// appendKey appends what stands for a row's key. That is the same for all keys that have a null.
func (j *join) appendKey(out []byte, s side, r row) []byte {
	if j.keyless(r) {
		return append(out, 0)
	}
	for _, at := range j.key {
		out = canon.Append(out, j.columns[at].form[s].Apply(r[at]))
	}
	return out
}

func (j *join) keyless(r row) bool {
	return slices.ContainsFunc(j.key, func(at int) bool { return r[at] == nil })
}

// row has a value for each of the merge's columns. A nil row is absent.
type row []canon.Value

func (r row) appendTo(out []byte) []byte {
	for _, v := range r {
		out = canon.Append(out, v)
	}
	return out
}

// alike is each side's rows that have one key and one content.
type alike [sides][]row

// nextAlike returns the next rows that have one content, if they have a key.
func (j *join) nextAlike(key []byte) (rows alike, found bool) {
	var content, last []byte
	var r row
	for ; j.sorted.More; j.sorted.Advance() {
		own, rest := canon.Cut(j.sorted.Data)
		if !bytes.Equal(own, key) || (found && !bytes.Equal(rest[:contentBytes], content)) {
			break
		}
		s, values := rest[contentBytes], rest[contentBytes+1:]
		if !found || !bytes.Equal(values, last) { // Equal rows share their memory.
			kept := bytes.Clone(rest)
			content, last = kept[:contentBytes], kept[contentBytes+1:]
			r = j.cutRow(last)
		}
		rows[s], found = append(rows[s], r), true
	}
	return rows, found
}

func (j *join) cutRow(values []byte) row {
	r := make(row, len(j.columns))
	for i := range r {
		r[i], values = canon.Cut(values)
	}
	return r
}

// mergeKey merges the rows of the next key.
func (j *join) mergeKey() {
	key, _ := canon.Cut(j.sorted.Data)
	g := &group{join: j, key: bytes.Clone(key), order: j.sorted.Order}
	var held []alike
	var feature [sides]row
	for {
		rows, found := j.nextAlike(g.key)
		if !found {
			g.mergeFeature(feature)
			return
		}
		held = append(held, rows)
		for s, own := range rows {
			if len(own) == 0 {
				continue
			}
			if len(own) > 1 || feature[s] != nil || j.keyless(own[0]) {
				g.mergeByContent(held)
				return
			}
			feature[s] = own[0]
		}
	}
}
