// Package records holds each row of a table as one run of bytes, so that rows of any
// Parquet type can be sorted, hashed and spilled to disk alike.
//
// A record has the row's leaf columns in order. A leaf is its definition level in one
// byte, then its value if it has one. A leaf in a list or a map is a series of those,
// each after its repetition level plus one, and then a zero. Numbers are little-endian,
// a boolean is one byte, and a byte array follows its length as a varint.
package records

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"

	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/geo"
	"portolan/internal/geo/crs"
)

// Table is rows that can be read once.
type Table struct {
	*Layout

	Geometries map[string]Geometry // the WKB columns, by name
	Primary    string              // the main one; empty if there is none
	KeyValues  [][2]string         // other metadata for a Parquet footer
	GroupBoxes bool                // its source gave the box of each row group, so a copy should too

	// Read passes each record to emit, which must copy it to keep it.
	Read func(ctx context.Context, emit func(record []byte) error) error
}

// Geometry is GeoParquet's description of a column: "crs", "edges" and so on.
type Geometry map[string]json.RawMessage

// GeometryIn describes a column that has straight edges in a CRS.
func GeometryIn(system crs.CRS) Geometry {
	value := system.GeoParquet()
	if value == nil {
		return Geometry{}
	}
	return Geometry{"crs": value}
}

// Edges returns how the line between two vertices runs, such as "planar" or "spherical".
func (g Geometry) Edges() string {
	var edges string
	_ = json.Unmarshal(g["edges"], &edges) // It stays empty if it is absent.
	return cmp.Or(edges, "planar")
}

// CRS returns the column's CRS.
func (g Geometry) CRS() (crs.CRS, error) {
	var text string
	value := g["crs"]
	switch {
	case value == nil:
		return crs.Default, nil
	case string(value) == "null":
		return crs.CRS{}, nil
	case json.Unmarshal(value, &text) == nil:
		return crs.Parse(text)
	}
	return crs.Parse(string(g["crs"]))
}

// Geodesic returns what measures the column's edges, or nil if they are straight.
func (g Geometry) Geodesic() *geo.Geodesic {
	if g.Edges() == "planar" { // This spares most files the reading of their CRS.
		return nil
	}
	system, _ := g.CRS() // One that cannot be read is unknown.
	return geo.GeodesicOf(g.Edges(), system)
}

// GeoVersion returns the version of GeoParquet to declare for those columns. It is 1.1, which every
// engine reads, unless edges follow an ellipsoid: only 2.0 has names for those.
func GeoVersion(columns map[string]Geometry) string {
	for _, g := range columns {
		if g.Edges() != "planar" && g.Edges() != "spherical" {
			return "2.0.0"
		}
	}
	return "1.1.0"
}

// Layout is the columns of a record.
type Layout struct {
	Fields schema.FieldList // the top-level columns
	Leaves []Leaf
}

// Leaf is a column that has values.
type Leaf struct {
	Field    int // the top-level column that it is, or is in
	Type     parquet.Type
	Width    int  // of a value; negative if it varies
	Defined  byte // the definition level at which it has a value
	Repeated bool
}

var widths = map[parquet.Type]int{
	parquet.Types.Boolean: 1, parquet.Types.Int32: 4, parquet.Types.Float: 4,
	parquet.Types.Int64: 8, parquet.Types.Double: 8, parquet.Types.ByteArray: -1,
}

// NewLayout returns the layout of those columns, none of which is INT96.
func NewLayout(fields schema.FieldList) *Layout {
	l := &Layout{Fields: fields}
	for i, node := range fields {
		l.add(node, Leaf{Field: i})
	}
	return l
}

func (l *Layout) add(node schema.Node, leaf Leaf) {
	if node.RepetitionType() != parquet.Repetitions.Required {
		leaf.Defined++
	}
	leaf.Repeated = leaf.Repeated || node.RepetitionType() == parquet.Repetitions.Repeated
	switch n := node.(type) {
	case *schema.GroupNode:
		for i := range n.NumFields() {
			l.add(n.Field(i), leaf)
		}
	case *schema.PrimitiveNode:
		leaf.Type = n.PhysicalType()
		leaf.Width = widths[leaf.Type]
		if leaf.Width == 0 {
			leaf.Width = n.TypeLength()
		}
		l.Leaves = append(l.Leaves, leaf)
	}
}

// FirstLeaf returns the index of a top-level column's first leaf, or -1.
func (l *Layout) FirstLeaf(name string) int {
	for i, leaf := range l.Leaves {
		if l.Fields[leaf.Field].Name() == name {
			return i
		}
	}
	return -1
}

// Value returns the value of a leaf that is not repeated, or nil if it is null.
func (l *Layout) Value(record []byte, leaf int) []byte {
	for i := range leaf {
		record = l.Leaves[i].Skip(record)
	}
	_, value, _ := l.Leaves[leaf].Next(record)
	return value
}

// Next reads a definition level and its value, which is nil if there is none.
func (l *Leaf) Next(data []byte) (level byte, value, rest []byte) {
	level, data = data[0], data[1:]
	if level != l.Defined {
		return level, nil, data
	}
	size := l.Width
	if size < 0 {
		length, n := binary.Uvarint(data)
		size, data = int(length), data[n:]
	}
	return level, data[:size:size], data[size:]
}

// Skip returns what follows the leaf at the start of data.
func (l *Leaf) Skip(data []byte) []byte {
	if !l.Repeated {
		_, _, data = l.Next(data)
		return data
	}
	for data[0] != 0 {
		_, _, data = l.Next(data[1:])
	}
	return data[1:]
}

// AppendBytes appends the value of a byte array.
func AppendBytes[T ~[]byte | ~string](record []byte, value T) []byte {
	return append(binary.AppendUvarint(record, uint64(len(value))), value...)
}

// AppendBool appends the value of a boolean.
func AppendBool(record []byte, value bool) []byte {
	if value {
		return append(record, 1)
	}
	return append(record, 0)
}

// AppendDecimal appends the value of a decimal that takes width bytes.
func AppendDecimal(record []byte, value decimal128.Num, width int) []byte {
	var whole [16]byte
	binary.BigEndian.PutUint64(whole[:], uint64(value.HighBits()))
	binary.BigEndian.PutUint64(whole[8:], value.LowBits())
	return append(record, whole[len(whole)-width:]...)
}

// Optional returns a nullable column. Its arguments must agree with one another.
func Optional(name string, logical schema.LogicalType, physical parquet.Type, length int) schema.Node {
	node, err := schema.NewPrimitiveNodeLogical(name, parquet.Repetitions.Optional, logical, physical, length, -1)
	return schema.MustPrimitive(node, err)
}

// Group returns a nested column. logical may be nil.
func Group(
	name string, repetition parquet.Repetition, logical schema.LogicalType, fields ...schema.Node,
) *schema.GroupNode {
	if logical != nil && logical.IsNone() {
		logical = nil
	}
	return schema.MustGroup(schema.NewGroupNodeLogical(name, repetition, fields, logical, -1))
}
