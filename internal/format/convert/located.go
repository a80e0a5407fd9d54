package convert

import (
	"context"
	"io"
	"maps"
	"slices"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/columns"
	"portolan/internal/format/csv"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// This file gives geometry to a Parquet file that has it in two coordinate columns, or as text in one.

// placeColumns returns the coordinate columns or the column of text that the flags name, or nil if they name none.
func (j *Job) placeColumns(footer *parquetfile.File) ([]columns.Field, error) {
	shapes := columns.Find(footer.Fields, j.Flags.Geometry)
	if shapes != nil && shapes.Type == "string" {
		return []columns.Field{*shapes}, nil
	}
	if j.Flags.X+j.Flags.Y == "" || columns.Primary(footer.Fields) != nil {
		return nil, nil
	}
	if j.Flags.X == "" || j.Flags.Y == "" {
		return nil, rows.Invalidf("only one coordinate column is named; give both --x and --y")
	}
	var found []columns.Field
	for _, name := range []string{j.Flags.X, j.Flags.Y} {
		i := rows.IndexOf(columns.Names(footer.Fields), name)
		if i < 0 {
			return nil, rows.Invalidf("it has no column %.40q; check --x and --y", name)
		}
		f := footer.Fields[i]
		if !slices.Contains([]string{"float64", "float32", "int64", "int32", "decimal", "string"}, f.PlainType()) {
			return nil, rows.Invalidf("column %q is %s, which is no coordinate; check --x and --y", f.Name, f.PlainType())
		}
		found = append(found, f)
	}
	return found, nil
}

// located returns t with the geometry that the flags ask for. t is all of the file that r reads.
func (j *Job) located(ctx context.Context, t *records.Table, footer *parquetfile.File, r io.ReaderAt,
) (*records.Table, error) {
	fields, err := j.placeColumns(footer)
	if err != nil || fields == nil {
		return t, err
	}
	placer, declared, err := j.surveyPlaces(ctx, fields, footer, r)
	if err != nil {
		return nil, err
	}
	system, err := j.system(declared)
	if err != nil {
		return nil, err
	}
	wider := j.withGeometry(t, fields, system)
	cells, mender := newCellReader(t, fields), j.newMender(system)
	leaf := wider.FirstLeaf(wider.Primary)
	wider.Read = func(ctx context.Context, emit func([]byte) error) error {
		var whole []byte
		err := t.Read(ctx, func(record []byte) error {
			shape, err := placer.Shape(cells.read(record))
			if err == nil {
				shape, _, err = mender.mend(shape)
			}
			if err != nil {
				return err
			}
			whole = appendWithShape(whole[:0], t.Layout, record, leaf, shape)
			return emit(whole)
		})
		if err != nil {
			return err
		}
		return mender.finish()
	}
	return wider, nil
}

// surveyPlaces reads only the columns of the place, and returns the CRS that they declare or suggest.
func (j *Job) surveyPlaces(ctx context.Context, fields []columns.Field, footer *parquetfile.File, r io.ReaderAt,
) (*csv.Placer, crs.CRS, error) {
	placer, err := csv.NewPlacer(j.options(""))
	if err != nil {
		return nil, crs.CRS{}, err
	}
	narrow := footer.Records(r, parquetfile.Reading{Columns: []string{fields[0].Name, fields[len(fields)-1].Name}})
	cells := newCellReader(narrow, fields)
	err = narrow.Read(ctx, func(record []byte) error { return placer.Observe(cells.read(record)) })
	if err != nil {
		return nil, crs.CRS{}, err
	}
	declared, err := placer.Settle()
	return placer, declared, err
}

// withGeometry returns t's columns with a main geometry, in place of one column or else after them all.
func (j *Job) withGeometry(t *records.Table, fields []columns.Field, system crs.CRS) *records.Table {
	wider := *t
	nodes := slices.Clone(t.Fields)
	var names rows.Names
	for _, node := range nodes {
		names.Reserve(node.Name())
	}
	was := columns.Primary(j.Previous)
	switch {
	case len(fields) == 1:
		wider.Primary = fields[0].Name
	case was != nil:
		wider.Primary = names.Take(was.Name)
	default:
		wider.Primary = names.Geometry()
	}
	node := records.Optional(wider.Primary, schema.NoLogicalType{}, parquet.Types.ByteArray, -1)
	if len(fields) == 1 {
		nodes[t.Leaves[t.FirstLeaf(wider.Primary)].Field] = node
	} else {
		nodes = append(nodes, node)
	}
	wider.Layout = records.NewLayout(nodes)
	wider.Geometries = maps.Clone(t.Geometries)
	wider.Geometries[wider.Primary] = records.GeometryIn(system)
	return &wider
}

// appendWithShape appends a record with a geometry in place of a leaf, or after the last.
func appendWithShape(out []byte, layout *records.Layout, record []byte, leaf int, shape []byte) []byte {
	rest := record
	for i := range leaf {
		rest = layout.Leaves[i].Skip(rest)
	}
	out = append(out, record[:len(record)-len(rest)]...)
	if len(shape) == 0 {
		out = append(out, 0)
	} else {
		out = records.AppendBytes(append(out, 1), shape)
	}
	if leaf == len(layout.Leaves) {
		return out
	}
	return append(out, layout.Leaves[leaf].Skip(rest)...)
}

// cellReader spells some columns of each record as cells.
type cellReader struct {
	*records.Layout
	leaves []int
	types  []string
	row    csv.Row
}

func newCellReader(t *records.Table, fields []columns.Field) *cellReader {
	c := &cellReader{Layout: t.Layout, row: csv.Row{Cells: make([][]byte, len(fields))}}
	for _, f := range fields {
		c.leaves = append(c.leaves, t.FirstLeaf(f.Name))
		c.types = append(c.types, parquetfile.TypeOf(t.Fields[t.Leaves[t.FirstLeaf(f.Name)].Field]))
		c.row.Numeric = append(c.row.Numeric, f.Type != "string")
	}
	return c
}

// read returns the next row, which is valid until the next call.
func (c *cellReader) read(record []byte) csv.Row {
	c.row.Number++
	for i, leaf := range c.leaves {
		c.row.Cells[i] = c.row.Cells[i][:0]
		value := c.Value(record, leaf)
		if len(value) > 0 {
			c.row.Cells[i] = records.AppendText(c.row.Cells[i], value, c.types[i], c.Leaves[leaf].Type)
		}
	}
	return c.row
}
