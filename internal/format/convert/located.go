package convert

import (
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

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

// placeColumns returns the columns that the flags name for that, or nil if they name none.
func (j *Job) placeColumns(footer *parquetfile.File) ([]columns.Field, error) {
	if f := columns.Find(footer.Fields, j.Flags.Geometry); f != nil && f.Type == "string" {
		return []columns.Field{*f}, nil
	}
	if j.Flags.X+j.Flags.Y == "" || columns.Primary(footer.Fields) != nil {
		return nil, nil
	}
	if j.Flags.X == "" || j.Flags.Y == "" {
		return nil, rows.Invalidf("only one coordinate column is named; give both --x and --y")
	}
	var found []columns.Field
	for _, name := range []string{j.Flags.X, j.Flags.Y} {
		f := columns.Find(footer.Fields, name)
		i := slices.IndexFunc(footer.Fields, func(f columns.Field) bool { return strings.EqualFold(f.Name, name) })
		if f == nil && i < 0 {
			return nil, rows.Invalidf("it has no column %.40q; check --x and --y", name)
		}
		if f == nil {
			f = &footer.Fields[i]
		}
		if !slices.Contains([]string{"float64", "float32", "int64", "int32", "decimal", "string"}, f.PlainType()) {
			return nil, rows.Invalidf("column %q is %s, which is no coordinate; check --x and --y", f.Name, f.PlainType())
		}
		found = append(found, *f)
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
	opts := rows.Options{X: j.Flags.X, Y: j.Flags.Y, Geometry: j.Flags.Geometry, Previous: j.Previous, Note: j.Note}
	opts.Declared = j.Declarations
	opts.CRS, _ = crs.Parse(j.Flags.CRS) // It is unknown if there is none.
	placer, err := csv.NewPlacer(opts)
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
	switch was := columns.Primary(j.Previous); {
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
	wider.Geometries[wider.Primary] = records.Geometry{}
	if value := system.GeoParquet(); value != nil {
		wider.Geometries[wider.Primary]["crs"] = value
	}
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
	row    csv.Row
}

func newCellReader(t *records.Table, fields []columns.Field) *cellReader {
	c := &cellReader{Layout: t.Layout, row: csv.Row{Cells: make([][]byte, len(fields))}}
	for _, f := range fields {
		c.leaves = append(c.leaves, t.FirstLeaf(f.Name))
		c.row.Numeric = append(c.row.Numeric, f.Type != "string")
	}
	return c
}

// read returns the next row, which is valid until the next call.
func (c *cellReader) read(record []byte) csv.Row {
	c.row.Number++
	for i, leaf := range c.leaves {
		c.row.Cells[i] = c.row.Cells[i][:0]
		if value := c.Value(record, leaf); len(value) > 0 {
			c.row.Cells[i] = c.spell(c.row.Cells[i], &c.Leaves[leaf], value)
		}
	}
	return c.row
}

func (c *cellReader) spell(out []byte, leaf *records.Leaf, value []byte) []byte {
	decimal, isDecimal := c.Fields[leaf.Field].LogicalType().(schema.DecimalLogicalType)
	little := binary.LittleEndian
	switch {
	case leaf.Type == parquet.Types.Double:
		return strconv.AppendFloat(out, math.Float64frombits(little.Uint64(value)), 'f', -1, 64)
	case leaf.Type == parquet.Types.Float:
		return strconv.AppendFloat(out, float64(math.Float32frombits(little.Uint32(value))), 'f', -1, 32)
	case leaf.Type == parquet.Types.Int32:
		out = strconv.AppendInt(out, int64(int32(little.Uint32(value))), 10)
	case leaf.Type == parquet.Types.Int64:
		out = strconv.AppendInt(out, int64(little.Uint64(value)), 10)
	case !isDecimal:
		return append(out, value...)
	default: // It is big-endian, in two's complement.
		n := new(big.Int).SetBytes(value)
		if value[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(value))))
		}
		out = n.Append(out, 10)
	}
	if isDecimal {
		out = fmt.Appendf(out, "e-%d", decimal.Scale())
	}
	return out
}
