// Package declare gives a table the names, types and missing values that its publisher has declared.
// It works on records, and so is the same for every format.
package declare

import (
	"cmp"
	"context"
	"slices"

	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
	"portolan/internal/format/rows"
)

// Affects reports whether the declarations could change a name, a type or a value of a file's columns.
func Affects(d columns.Declarations, fields []columns.Field) bool {
	if len(d.Renames(columns.Names(fields))) > 0 {
		return true
	}
	return len(d.Columns)+len(d.Missing) > 0 && slices.ContainsFunc(fields, func(f columns.Field) bool {
		c, err := newCast(f, d.Of(f.Name))
		return c != nil || err != nil
	})
}

// Apply returns the table as it is declared. known is what its reader knows of its columns. That
// is returned too, under their new names and with their new types.
func Apply(d columns.Declarations, t *records.Table, known []columns.Field) (*records.Table, []columns.Field, error) {
	if len(d.Columns)+len(d.Missing) == 0 && len(d.Renames(columns.Names(known))) == 0 {
		return t, known, nil
	}
	fields := d.Rename(fieldsOf(t, known))
	declared := *t
	declared.Geometries = map[string]records.Geometry{}
	nodes := make(schema.FieldList, len(fields))
	casts := make([]*cast, len(fields))
	for i, f := range fields {
		own := t.Fields[i].Name()
		if t.Geometries[own] != nil {
			declared.Geometries[f.Name] = t.Geometries[own]
		}
		if own == t.Primary {
			declared.Primary = f.Name
		}
		if f.Covering && f.Name != own {
			return nil, nil, rows.Invalidf("column %q holds the boxes of the geometry, and cannot be renamed; "+
				"remove that declaration", own)
		}
		c, err := newCast(f, d.Of(f.Name))
		if err != nil {
			return nil, nil, err
		}
		casts[i], nodes[i] = c, renamed(t.Fields[i], f.Name)
		if c != nil {
			nodes[i] = parquetfile.Node(f.Name, c.to)
			fields[i] = c.result()
		}
	}
	declared.Layout = records.NewLayout(nodes)
	declared.Read = reader(t, declared.Layout, casts)
	return &declared, fields, nil
}

// fieldsOf returns a field for each of a table's columns, with its type there.
func fieldsOf(t *records.Table, known []columns.Field) []columns.Field {
	byName := map[string]columns.Field{}
	for _, f := range known {
		byName[f.Name] = f
	}
	fields := make([]columns.Field, len(t.Fields))
	for i, node := range t.Fields {
		f := byName[node.Name()]
		f.Name, f.Type = node.Name(), cmp.Or(parquetfile.TypeOf(node), f.Type)
		if t.Geometries[f.Name] != nil && f.Geometry == nil {
			f.Geometry = new(columns.Geometry)
		}
		fields[i] = f
	}
	return fields
}

func renamed(node schema.Node, name string) schema.Node {
	if node.Name() == name {
		return node
	}
	if p, isLeaf := node.(*schema.PrimitiveNode); isLeaf {
		return schema.MustPrimitive(
			schema.NewPrimitiveNodeLogical(name, p.RepetitionType(), p.LogicalType(), p.PhysicalType(), p.TypeLength(), -1))
	}
	group := node.(*schema.GroupNode)
	children := make([]schema.Node, group.NumFields())
	for i := range children {
		children[i] = group.Field(i)
	}
	return records.Group(name, group.RepetitionType(), group.LogicalType(), children...)
}

// reader returns what reads a table's records in another layout. casts has nil for a column that stays as it is.
func reader(t *records.Table, to *records.Layout, casts []*cast) func(context.Context, func([]byte) error) error {
	if !slices.ContainsFunc(casts, func(c *cast) bool { return c != nil }) {
		return t.Read
	}
	return func(ctx context.Context, emit func([]byte) error) error {
		var out []byte
		row := 0
		return t.Read(ctx, func(record []byte) (err error) {
			row++
			out = out[:0]
			for i := range t.Leaves {
				leaf := &t.Leaves[i]
				c := casts[leaf.Field]
				if c == nil {
					rest := leaf.Skip(record)
					out, record = append(out, record[:len(record)-len(rest)]...), rest
					continue
				}
				var value []byte
				_, value, record = leaf.Next(record)
				out, err = c.appendValue(out, value, leaf.Type, to.Leaves[i].Width)
				if err != nil {
					return c.refuse(row, err)
				}
			}
			return emit(out)
		})
	}
}
