package canon

import (
	"context"
	"encoding/binary"
	"fmt"
	"maps"
	"math"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/records"
)

// Rows passes each row's values to emit, in the order of some fields.
type Rows func(ctx context.Context, emit func(values []Value) error) error

// Table returns rows as records, so that they can be written. meanings has what GeoParquet says of
// the geometry columns beyond their CRS, and may be nil.
func Table(fields []columns.Field, meanings map[string]records.Geometry, rows Rows) *records.Table {
	table := &records.Table{Geometries: map[string]records.Geometry{}}
	var nodes schema.FieldList
	for _, f := range fields {
		nodes = append(nodes, nodeOf(&f, parquet.Repetitions.Optional))
		if f.Geometry == nil {
			continue
		}
		described := records.Geometry{}
		maps.Copy(described, meanings[f.Name])
		if system := f.Geometry.CRS.GeoParquet(); system != nil {
			described["crs"] = system
		}
		table.Geometries[f.Name] = described
		if f.Geometry.Primary && table.Primary == "" {
			table.Primary = f.Name
		}
	}
	table.Layout = records.NewLayout(nodes)
	s := &shredder{leaves: table.Leaves, parts: make([][]byte, len(table.Leaves))}
	var record []byte
	table.Read = func(ctx context.Context, emit func([]byte) error) error {
		return rows(ctx, func(values []Value) error {
			record = s.appendRecord(record[:0], fields, values)
			if s.nullKey {
				return fault.Errorf(backend.ErrInvalid, "a map has a null key, which Parquet does not allow; repair that row")
			}
			return emit(record)
		})
	}
	return table
}

func nodeOf(f *columns.Field, repetition parquet.Repetition) schema.Node {
	if len(f.Children) == 0 {
		return leafOf(f, repetition)
	}
	children := make(schema.FieldList, len(f.Children))
	for i := range children {
		if f.Type == columns.Map && i == 0 {
			children[i] = nodeOf(&f.Children[i], parquet.Repetitions.Required)
		} else {
			children[i] = nodeOf(&f.Children[i], parquet.Repetitions.Optional)
		}
	}
	repeated := func(name string, logical schema.LogicalType) schema.Node {
		items := schema.MustGroup(schema.NewGroupNode(name, parquet.Repetitions.Repeated, children, -1))
		return schema.MustGroup(schema.NewGroupNodeLogical(f.Name, repetition, schema.FieldList{items}, logical, -1))
	}
	switch f.Type {
	case columns.List:
		return repeated("list", schema.NewListLogicalType())
	case columns.Map:
		return repeated("key_value", schema.MapLogicalType{})
	}
	return schema.MustGroup(schema.NewGroupNode(f.Name, repetition, children, -1))
}

func leafOf(f *columns.Field, repetition parquet.Repetition) schema.Node {
	usual := parquetfile.Node(f.Name, f.Type).(*schema.PrimitiveNode)
	length := usual.TypeLength()
	if _, decimal := scaleOf(f.Type); decimal {
		length = decimalBytes // A value is written as it is.
	}
	return schema.MustPrimitive(
		schema.NewPrimitiveNodeLogical(f.Name, repetition, usual.LogicalType(), usual.PhysicalType(), length, -1))
}

// shredder takes values apart into the leaves of a record.
type shredder struct {
	leaves  []records.Leaf
	parts   [][]byte
	nullKey bool
}

// levels are those of a value's place in its column.
type levels struct {
	defined byte // This counts the levels above it that are not null.
	repeats byte // It starts a new item at this level.
	depth   byte // This counts the lists and maps above it.
}

func (s *shredder) appendRecord(record []byte, fields []columns.Field, values []Value) []byte {
	leaf := 0
	for i := range fields {
		leaf = s.put(leaf, &fields[i], values[i], levels{}, 1)
	}
	for i, part := range s.parts {
		record = append(record, part...)
		s.parts[i] = part[:0]
		if s.leaves[i].Repeated {
			record = append(record, 0)
		}
	}
	return record
}

// put writes a value from its first leaf on, and returns the leaf after its last. The
// value adds own to the definition level unless it is null.
func (s *shredder) put(leaf int, f *columns.Field, v Value, at levels, own byte) (end int) {
	if v != nil {
		at.defined += own
	}
	switch {
	case len(f.Children) == 0:
		s.putLeaf(leaf, v, at)
		return leaf + 1
	case len(v) == 0:
		for i := range f.Children {
			leaf = s.put(leaf, &f.Children[i], nil, at, 0)
		}
		return leaf
	case f.Type != columns.Struct:
		at.defined, at.depth = at.defined+1, at.depth+1
	}
	for ; len(v) > 0; at.repeats = at.depth {
		end = leaf
		for i := range f.Children {
			var part Value
			part, v = Cut(v)
			if f.Type == columns.Map && i == 0 {
				end = s.put(end, &f.Children[i], part, at, 0)
				s.nullKey = s.nullKey || part == nil
			} else {
				end = s.put(end, &f.Children[i], part, at, 1)
			}
		}
	}
	return end
}

func (s *shredder) putLeaf(leaf int, v Value, at levels) {
	out := s.parts[leaf]
	if s.leaves[leaf].Repeated {
		out = append(out, at.repeats+1)
	}
	out = append(out, at.defined)
	switch {
	case v == nil:
	case s.leaves[leaf].Type == parquet.Types.Float:
		out = binary.LittleEndian.AppendUint32(out, math.Float32bits(float32(v.Float())))
	case s.leaves[leaf].Width < 0:
		out = records.AppendBytes(out, v)
	default:
		out = append(out, v[:s.leaves[leaf].Width]...)
	}
	s.parts[leaf] = out
}

// DecimalOf returns the digits of a decimal type, and zeros for any other.
func DecimalOf(kind string) (precision, scale int32) {
	_, _ = fmt.Sscanf(kind, "decimal(%d, %d)", &precision, &scale)
	return precision, scale
}
