package parquetfile

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/internal/format/records"
	"portolan/internal/geo/wkb"
)

// geoArrow is a geometry column that is lists of coordinates.
type geoArrow struct {
	kind     wkb.Kind
	nullable bool
	filled   []byte   // for each list from the outside in, the definition level at which it has an element
	axes     []string // the leaves' names; nil if one leaf has all the coordinates
	defined  byte     // the definition level of a coordinate
}

var geoArrowKinds = map[string]struct {
	kind  wkb.Kind
	lists int
}{
	"point": {wkb.Point, 0}, "linestring": {wkb.LineString, 1}, "multipoint": {wkb.MultiPoint, 1},
	"polygon": {wkb.Polygon, 2}, "multilinestring": {wkb.MultiLineString, 2}, "multipolygon": {wkb.MultiPolygon, 3},
}

// geoArrowOf returns nil if the node, which is in the standard layout, is not what the encoding says.
func geoArrowOf(node schema.Node, encoding string) *geoArrow {
	known, ok := geoArrowKinds[strings.TrimPrefix(strings.ToLower(encoding), "geoarrow.")]
	layout := records.NewLayout(schema.FieldList{node})
	g := &geoArrow{kind: known.kind, defined: layout.Leaves[0].Defined}
	g.nullable = node.RepetitionType() == parquet.Repetitions.Optional
	isOdd := func(l records.Leaf) bool { return l.Type != parquet.Types.Double || l.Defined != g.defined }
	if !ok || slices.ContainsFunc(layout.Leaves, isOdd) {
		return nil
	}
	var level byte
	for group, nested := node.(*schema.GroupNode); nested; group, nested = group.Field(0).(*schema.GroupNode) {
		if group.RepetitionType() != parquet.Repetitions.Required {
			level++
		}
		if group.RepetitionType() == parquet.Repetitions.Repeated {
			g.filled = append(g.filled, level)
		} else if group.NumFields() > 1 {
			for i := range group.NumFields() {
				g.axes = append(g.axes, group.Field(i).Name())
			}
		}
	}
	hasAxes := slices.Contains([]string{"xy", "xyz", "xym", "xyzm"}, strings.Join(g.axes, ""))
	separate := hasAxes && len(g.axes) == len(layout.Leaves)
	if (separate && len(g.filled) == known.lists) || (g.axes == nil && len(g.filled) == known.lists+1) {
		return g
	}
	return nil
}

// geoArrowReader reads such a column as WKB.
type geoArrowReader struct {
	*geoArrow
	axes []rowReader

	parts  [][]byte // this row of each leaf
	rest   [][]byte
	shape  wkb.Type
	values int // in a vertex
	out    []byte
}

var errCoordinates = errors.New("its coordinates are missing or do not match")

func (r *geoArrowReader) spent() bool {
	return !slices.ContainsFunc(r.axes, func(axis rowReader) bool { return !axis.spent() })
}

func (r *geoArrowReader) appendRow(record []byte) (_ []byte, err error) {
	if r.parts == nil {
		r.parts, r.rest = make([][]byte, len(r.axes)), make([][]byte, len(r.axes))
	}
	for i, axis := range r.axes {
		r.parts[i] = r.parts[i][:0]
		if len(r.filled) == 0 {
			r.parts[i] = append(r.parts[i], 1) // A point is read as a list of one.
		}
		r.parts[i], err = axis.appendRow(r.parts[i])
		if err != nil {
			return nil, err
		}
		r.rest[i] = append(r.parts[i], 0)
		if len(r.rest[i]) != len(r.rest[0]) {
			return nil, &valueError{err: errCoordinates}
		}
	}
	if r.nullable && r.rest[0][1] == 0 {
		return append(record, 0), nil
	}
	r.measure()
	r.out = r.out[:0]
	if !r.geometry(r.kind, 0) || r.rest[0][0] != 0 {
		return nil, &valueError{err: errCoordinates}
	}
	return records.AppendBytes(append(record, 1), r.out), nil
}

// measure finds the dimensions. In one leaf, they are the length of the first vertex.
func (r *geoArrowReader) measure() {
	if names := r.geoArrow.axes; names != nil {
		r.values, r.shape = len(names), wkb.Type{Z: slices.Contains(names, "z"), M: slices.Contains(names, "m")}
		return
	}
	leaf, count := records.Leaf{Width: 8, Defined: r.defined}, 0
	for rest := r.rest[0]; rest[0] != 0 && (count == 0 || int(rest[0]) == len(r.filled)+1); {
		var value []byte
		_, value, rest = leaf.Next(rest[1:])
		if value != nil {
			count++
		}
	}
	if count > 0 || r.values == 0 { // An empty geometry is like the last.
		r.values, r.shape = min(max(count, 2), 4), wkb.Type{Z: count > 2, M: count > 3}
	}
}

// geometry writes the geometry whose outermost list is at that depth.
func (r *geoArrowReader) geometry(kind wkb.Kind, depth int) bool {
	r.shape.Kind = kind
	r.out = wkb.AppendHeader(r.out, r.shape)
	part := r.shape.Single().Kind
	switch kind {
	case wkb.Point:
		return r.vertex()
	case wkb.LineString:
		return r.list(depth, r.vertex)
	case wkb.Polygon:
		return r.list(depth, func() bool { return r.list(depth+1, r.vertex) })
	default:
		return r.list(depth, func() bool { return r.geometry(part, depth+1) })
	}
}

func (r *geoArrowReader) list(depth int, element func() bool) bool {
	at := len(r.out)
	r.out = wkb.AppendCount(r.out, 0)
	if r.rest[0][1] < r.filled[depth] {
		for i := range r.rest {
			r.rest[i] = r.rest[i][2:]
		}
		return true
	}
	var count uint32
	for ; count == 0 || int(r.rest[0][0]) == depth+2; count++ {
		if !element() {
			return false
		}
	}
	binary.LittleEndian.PutUint32(r.out[at:], count)
	return true
}

func (r *geoArrowReader) vertex() bool {
	leaf := records.Leaf{Width: 8, Defined: r.defined}
	for i := range r.values {
		rest := &r.rest[i%len(r.rest)]
		if (*rest)[0] == 0 {
			return false
		}
		var value []byte
		_, value, *rest = leaf.Next((*rest)[1:])
		if value != nil {
			r.out = append(r.out, value...)
		} else if r.kind == wkb.Point {
			r.out = wkb.AppendFloat(r.out, math.NaN())
		} else {
			return false
		}
	}
	return true
}
