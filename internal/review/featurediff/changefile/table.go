package changefile

import (
	"slices"

	"portolan/internal/format/columns"
	"portolan/internal/format/rows"
	"portolan/internal/review/canon"
	"portolan/internal/review/featurediff"
)

// table is the columns that are written: the two that describe a change, the newer
// side's, and then those that only the older side has.
type table struct {
	fields       []columns.Field
	main         int      // This is the main geometry's place among the fields, or -1.
	older, newer []origin // These have an origin for each field after the first two.

	values  []canon.Value
	changed []byte
}

// origin is where a side has a column's values.
type origin struct {
	field   int // This is -1 if the side lacks the column.
	convert canon.Converter
}

func newTable(from, to []columns.Field, format Format) *table {
	t := &table{main: -1, fields: []columns.Field{
		{Name: "change", Type: "string"},
		{Name: "changed_columns", Type: columns.List, Children: []columns.Field{{Name: "element", Type: "string"}}},
	}}
	originOf := func(side []columns.Field, at int, f *columns.Field) origin {
		if at < 0 {
			return origin{field: -1}
		}
		return origin{at, canon.NewConverter(&side[at], f)}
	}
	add := func(f columns.Field, older, newer int) {
		if t.main < 0 && f.Geometry != nil && f.Geometry.Primary {
			t.main = len(t.fields)
		}
		t.fields = append(t.fields, f)
		t.older = append(t.older, originOf(from, older, &f))
		t.newer = append(t.newer, originOf(to, newer, &f))
	}
	continued := make([]bool, len(from))
	for newer, older := range featurediff.Counterparts(from, to) {
		if older < 0 || !canShare(&from[older], &to[newer], format) {
			add(to[newer], -1, newer)
			continue
		}
		add(union(&from[older], &to[newer]), older, newer)
		continued[older] = true
	}
	for older, f := range from {
		if !continued[older] {
			if columns.Find(to, f.Name) != nil {
				f.Name += "_before"
			}
			add(f, older, -1)
		}
	}
	var names rows.Names
	for _, fields := range [][]columns.Field{t.fields[2:], t.fields[:2]} { // The data's columns choose first.
		for i := range fields {
			fields[i].Name = names.Take(fields[i].Name)
		}
	}
	return t
}

// canShare reports whether one column can hold both. A column has only one CRS.
func canShare(a, b *columns.Field, format Format) bool {
	if a.Geometry == nil || b.Geometry == nil {
		return a.Geometry == b.Geometry
	}
	return a.Geometry.CRS.Equal(b.Geometry.CRS) || (format == GeoJSON && a.Geometry.Primary && b.Geometry.Primary)
}

// union returns the type that holds the values of both, which is text if no other does.
func union(a, b *columns.Field) columns.Field {
	if !canon.Alike(a, b) {
		return columns.Field{Name: b.Name, Type: "string"}
	}
	both := *b
	if a.Type == "long" || a.Type == "double" || precisionOf(a.Type) > precisionOf(b.Type) {
		both.Type = a.Type
	}
	both.Children = slices.Clone(b.Children)
	continued := make([]bool, len(a.Children))
	for i, older := range featurediff.Counterparts(a.Children, b.Children) {
		if older >= 0 {
			both.Children[i], continued[older] = union(&a.Children[older], &b.Children[i]), true
		}
	}
	for i, child := range a.Children {
		if !continued[i] {
			both.Children = append(both.Children, child)
		}
	}
	return both
}

func precisionOf(kind string) int32 {
	precision, _ := canon.DecimalOf(kind)
	return precision
}
