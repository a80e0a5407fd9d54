package featurediff

import (
	"context"
	"errors"

	"portolan/internal/review/canon"
)

// report brings the two rows of each change together.
func (c *comparison) report(ctx context.Context) error {
	from, to := c.from.fetched, c.to.fetched
	before, after := newFeature(c.from), newFeature(c.to)
	counts := make([]int64, len(c.names))
	var names []string
	for step := 0; (from.More || to.More) && from.Err == nil && to.Err == nil; step++ {
		if step%rowsPerCheck == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		var change Change
		switch {
		case !to.More || (from.More && from.Order < to.Order):
			change, before.data = Change{Kind: Removed, Before: before}, from.Data
		case !from.More || to.Order < from.Order:
			change, after.data = Change{Kind: Added, After: after}, to.Data
		default:
			change = Change{Kind: Changed, Before: before, After: after, Columns: names[:0]}
			before.data, after.data = c.compareDigests(&change, counts, from.Data, to.Data)
			names = change.Columns
		}
		if change.Kind != Changed || c.to.wants(to.Order, true) { // No other row is fetched unless it is wanted.
			if err := c.visit(change); err != nil {
				return err
			}
		}
		if change.Before != nil {
			from.Advance()
		}
		if change.After != nil {
			to.Advance()
		}
	}
	for i, count := range counts {
		if i == c.main {
			c.result.Geometry = count
		} else if count > 0 {
			c.result.Columns = append(c.result.Columns, ColumnCount{c.names[i], count})
		}
	}
	return errors.Join(from.Err, to.Err)
}

// compareDigests notes the columns that differ, and returns what follows the digests.
func (c *comparison) compareDigests(change *Change, counts []int64, older, newer []byte) (_, _ []byte) {
	for i, name := range c.names {
		var a, b canon.Value
		a, older = canon.Cut(older)
		b, newer = canon.Cut(newer)
		if canon.Equal(a, b) {
			continue
		}
		counts[i]++
		if i == c.main {
			change.Moved = true
		} else {
			change.Columns = append(change.Columns, name)
		}
	}
	return older, newer
}

// Row is a [Feature] that Compare gave, whose values keep their types.
type Row interface {
	Feature

	// Values returns a value for each of its side's [Visible] columns.
	Values() []canon.Value
}

type feature struct {
	side   *side
	data   []byte
	values []canon.Value
}

func newFeature(s *side) *feature {
	return &feature{side: s, values: make([]canon.Value, len(s.fields))}
}

func (f *feature) Values() []canon.Value {
	rest := f.data
	for i := range f.values {
		f.values[i], rest = canon.Cut(rest)
	}
	return f.values
}

func (f *feature) Geometry() []byte {
	if f.side.main < 0 {
		return nil
	}
	return f.Values()[f.side.main]
}

func (f *feature) Properties() []Property {
	properties := make([]Property, 0, len(f.values))
	for i, v := range f.Values() {
		if field := &f.side.fields[i]; i != f.side.main {
			properties = append(properties, Property{Name: field.Name, Text: canon.Text(v, field), Null: v == nil})
		}
	}
	return properties
}
