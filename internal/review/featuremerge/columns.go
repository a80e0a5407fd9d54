package featuremerge

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"portolan/backend"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/featurediff"
)

// column is a column that the source or the target has.
type column struct {
	columns.Field                       // This is how the merged rows have it.
	in            [sides]*columns.Field // This is how each side has it, or nil.

	form    [sides]canon.Converter // These give the values in a form that is equal where diff sees no change.
	convert [sides]canon.Converter // These give the values as the merged rows have them.
	fits    [sides]bool            // Without this, some of a side's values cannot be given so.

	edited bool // One side has removed the column, and the other has changed a value in it.
	filled bool // One side has removed it, and the other has added a feature with a value in it.
	stays  bool
}

// shared reports whether every side has the column.
func (c *column) shared() bool { return !slices.Contains(c.in[:], nil) }

// removedBy reports whether a side has removed the column.
func (c *column) removedBy(s side) bool { return c.in[base] != nil && c.in[s] == nil }

// addedBy reports whether a side has added the column.
func (c *column) addedBy(s side) bool { return c.in[base] == nil && c.in[s] != nil }

// same reports whether two sides' values mean the same.
func (c *column) same(a side, valueA canon.Value, b side, valueB canon.Value) bool {
	return canon.Equal(c.form[a].Apply(valueA), c.form[b].Apply(valueB))
}

// align returns the target's columns, and then those that only the source has. They are paired as in diff.
func align(sets [sides]dataset.Set) ([]*column, error) {
	var fields [sides][]columns.Field
	for s, set := range sets {
		fields[s] = featurediff.Visible(set.Fields)
	}
	var all []*column
	was := featurediff.Counterparts(fields[base], fields[target])
	for i := range fields[target] {
		c := new(column)
		c.in[base], c.in[target] = fieldAt(fields[base], was[i]), &fields[target][i]
		all = append(all, c)
	}
	was = featurediff.Counterparts(fields[base], fields[source])
	for i, at := range featurediff.Counterparts(fields[target], fields[source]) {
		if at < 0 {
			at, all = len(all), append(all, new(column))
		}
		all[at].in[source] = &fields[source][i]
		all[at].in[base] = cmp.Or(all[at].in[base], fieldAt(fields[base], was[i]))
	}

	names := map[string]bool{}
	for _, c := range all {
		if err := c.chooseType(); err != nil {
			return nil, err
		}
		if names[c.Name] {
			return nil, fmt.Errorf("%w, because column %q is another column on each side", ErrUnlike, c.Name)
		}
		names[c.Name] = true
		c.chooseForms()
	}
	return all, nil
}

// fieldAt returns nil for the place -1.
func fieldAt(fields []columns.Field, at int) *columns.Field {
	if at < 0 {
		return nil
	}
	return &fields[at]
}

// union returns the type that holds the values of both, under the first one's name, if there is one.
func union(a, b columns.Field) (columns.Field, bool) {
	b.Name, b.FirstName = a.Name, a.FirstName
	both, err := columns.Union([]columns.Source{{Fields: []columns.Field{a}}, {Fields: []columns.Field{b}}})
	if err != nil {
		return a, false
	}
	return both[0], true
}

func compatible(a, b *columns.Field) bool {
	_, ok := union(*a, *b)
	return ok
}

// chooseType gives the column the type, the name and the meaning of whichever side has changed each.
func (c *column) chooseType() error {
	was := c.in[base]
	theirs, ours := c.in[source], c.in[target]
	switch {
	case theirs == nil:
		c.Field = *ours
		return nil
	case ours == nil:
		c.Field = *theirs
		return nil
	case compatible(ours, theirs):
		c.Field, _ = union(*ours, *theirs)
	case theirs.Settled.Untyped || (was != nil && compatible(was, theirs)):
		c.Field = *ours
	case ours.Settled.Untyped || (was != nil && compatible(was, ours)):
		c.Field = *theirs
	default:
		return fmt.Errorf("%w, because each side has given column %q another type or CRS", ErrUnlike, ours.Name)
	}
	named, explained := ours, ours
	if was != nil && was.Name == ours.Name {
		named = theirs
	}
	if was != nil && was.Meaning == ours.Meaning {
		explained = theirs
	}
	c.Name, c.FirstName = named.Name, named.FirstName
	c.Meaning, c.InFile = explained.Meaning, theirs.InFile
	return nil
}

func (c *column) chooseForms() {
	retyped := false
	for s, f := range c.in {
		if f == nil {
			continue
		}
		retyped = retyped || !compatible(&c.Field, f)
		c.convert[s], c.fits[s] = converter(f, &c.Field)
	}
	for s, f := range c.in {
		switch {
		case f == nil:
		case f.Geometry != nil:
			c.form[s] = canon.NewShape()
		case retyped:
			c.form[s] = canon.NewConverter(f, &columns.Field{Type: canon.Retyped, Unit: f.Unit})
		default:
			c.form[s] = canon.NewConverter(f, &c.Field)
		}
	}
}

// converter returns what gives a column's values in another type, and nil for a value that has no
// equal there. fits says that all have one.
func converter(from, to *columns.Field) (_ canon.Converter, fits bool) {
	if compatible(to, from) || (to.Type == "string" && from.Geometry == nil) {
		return canon.NewConverter(from, to), true
	}
	const mostExact = 1 << 53
	gainsFractions := to.Type == "double" && (from.Type == "int" || from.Type == "long") && from.Unit == ""
	return func(v canon.Value) canon.Value {
		if v == nil || !gainsFractions || v.Int() > mostExact || v.Int() < -mostExact {
			return nil
		}
		return binary.LittleEndian.AppendUint64(nil, math.Float64bits(float64(v.Int())))
	}, false
}

// findKey returns the places of the key's columns.
func findKey(all []*column, key []string) (places []int, _ error) {
	for _, name := range key {
		at := slices.IndexFunc(all, func(c *column) bool { return c.Name == name })
		if at < 0 { // A renamed column is known by either name.
			at = slices.IndexFunc(all, func(c *column) bool { return c.shared() && c.in[base].Name == name })
		}
		if at < 0 || !all[at].shared() {
			return nil, fmt.Errorf("%w, because the key column %q is not on both sides and in their base", ErrUnlike, name)
		}
		places = append(places, at)
	}
	if places == nil {
		return nil, fmt.Errorf("%w, because the collection has no key", ErrUnlike)
	}
	return places, nil
}

// choose returns the side whose value a feature gets, given its three rows. It is false if both
// sides have changed the value in different ways.
func (c *column) choose(at int, rows [sides]row) (side, bool) {
	switch {
	case c.in[source] == nil:
		return target, true
	case c.in[target] == nil:
		return source, true
	}
	var was canon.Value
	if rows[base] != nil {
		was = rows[base][at]
	}
	theirs, ours := rows[source][at], rows[target][at]
	if c.same(source, theirs, target, ours) { // They may yet be spelt differently, or be of different types.
		if c.fits[source] && (!c.fits[target] || !bytes.Equal(was, theirs)) {
			return source, true
		}
		return target, true
	}
	switch {
	case rows[base] == nil:
		return target, false
	case c.same(base, was, source, theirs):
		return target, true
	case c.same(base, was, target, ours):
		return source, true
	}
	return target, false
}

// settleColumns leaves out the columns that one side has removed. If the other side has put values
// in one, that is a conflict. A new feature's value counts only if the column may have been renamed.
func (m *Merged) settleColumns() {
	for _, c := range m.columns {
		c.stays = true
		for _, remover := range []side{source, target} {
			if !c.removedBy(remover) {
				continue
			}
			renamed := slices.ContainsFunc(m.columns, func(other *column) bool { return other.addedBy(remover) })
			disputed := c.edited || (c.filled && renamed)
			c.stays = disputed && remover != m.winner
			if disputed {
				m.Count++
				m.Conflicts = slices.Insert(m.Conflicts, 0, backend.FeatureConflict{Columns: []string{c.Name}})
			}
		}
		if c.stays {
			m.Fields = append(m.Fields, c.Field)
		}
	}
}
