// Package wkb walks well-known binary geometries without allocating.
package wkb

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/bits"

	"portolan/internal/base/limits"
)

// Errors for geometries that are sound but are not the WKB that GeoParquet allows.
var (
	ErrExtended = errors.New("PostGIS extended WKB (EWKB)")
	ErrCurved   = errors.New("curves, surfaces or triangles")
)

var errShort = errors.New("the geometry is cut short")

// Path is a point, a line or a ring. It points into the walked bytes.
type Path struct {
	Kind      Kind // Kind is Point, LineString or Polygon, unless the walker accepts curves.
	Hole      bool
	bigEndian bool
	stride    int
	data      []byte
}

// Len returns the number of vertices.
func (p *Path) Len() int { return len(p.data) / p.stride }

// XY returns vertex i.
func (p *Path) XY(i int) (x, y float64) { return decode(p.data[i*p.stride:], p.bigEndian) }

func decode(vertex []byte, bigEndian bool) (x, y float64) {
	xBits, yBits := binary.LittleEndian.Uint64(vertex), binary.LittleEndian.Uint64(vertex[8:])
	if bigEndian {
		xBits, yBits = bits.ReverseBytes64(xBits), bits.ReverseBytes64(yBits)
	}
	return math.Float64frombits(xBits), math.Float64frombits(yBits)
}

// Bounds returns the box of the vertices, and the sum of their coordinates, which is
// NaN if any is. It runs for every vertex of a publish, so it compares with plain
// operators: the min and max built-ins pay for NaN handling.
func (p *Path) Bounds() (minX, minY, maxX, maxY, sum float64) {
	minX, minY = math.Inf(1), math.Inf(1)
	maxX, maxY = math.Inf(-1), math.Inf(-1)
	stride, swap := p.stride, p.bigEndian
	for rest := p.data; len(rest) >= VertexBytes; rest = rest[stride:] {
		x, y := decode(rest, swap)
		sum += x + y
		if x < minX {
			minX = x
		}
		if x > maxX {
			maxX = x
		}
		if y < minY {
			minY = y
		}
		if y > maxY {
			maxY = y
		}
	}
	return minX, minY, maxX, maxY, sum
}

// Walker calls Visit with every path of a geometry, in order. The path is valid
// only during the call.
type Walker struct {
	Visit func(*Path)

	// Curves accepts the kinds that are not GeoParquet's. Visit then sees the points that define an arc.
	Curves bool

	rest []byte
	path Path

	// If translate is set, extended headers are accepted, and it is called with every header.
	translate func(header []byte, t Type)
}

// Walk walks one geometry and returns its type.
func (w *Walker) Walk(data []byte) (Type, error) {
	w.rest = data
	t, err := w.geometry(0)
	if err == nil && len(w.rest) > 0 {
		err = fmt.Errorf("%d bytes follow the geometry", len(w.rest))
	}
	w.rest, w.path.data = nil, nil // Otherwise the walker would keep alive the whole page that data is in.
	return t, err
}

func (w *Walker) geometry(depth int) (Type, error) {
	if depth > limits.GeometryDepth {
		return Type{}, fmt.Errorf("collections nest deeper than the limit of %d", limits.GeometryDepth)
	}
	t, err := w.header()
	if err != nil {
		return t, err
	}
	switch t.Kind {
	case Point:
		return t, w.vertices(1)
	case LineString, CircularString:
		return t, w.countedVertices()
	}
	parts, err := w.word()
	for i := uint32(0); i < parts && err == nil; i++ {
		if t.Kind == Polygon || t.Kind == Triangle {
			w.path.Hole = i > 0
			err = w.countedVertices()
			continue
		}
		var part Type
		part, err = w.geometry(depth + 1)
		if err == nil && !t.Kind.Holds(part.Kind) {
			err = fmt.Errorf("a %s holds a %s", t, part)
		}
	}
	return t, err
}

// header reads a byte order and a type, and sets up the path for that geometry.
func (w *Walker) header() (Type, error) {
	if len(w.rest) == 0 {
		return Type{}, errShort
	}
	if w.rest[0] > 1 {
		return Type{}, fmt.Errorf("it starts with byte 0x%02x, which is not a WKB byte order", w.rest[0])
	}
	start := w.rest
	w.path.bigEndian, w.rest = w.rest[0] == 0, w.rest[1:]
	code, err := w.word()
	if err != nil {
		return Type{}, err
	}
	const extendedFlags = flagZ | flagM | flagSRID
	kind, dims := (code&^extendedFlags)%1000, (code&^extendedFlags)/1000
	switch {
	case !IsKind(uint64(kind)) || dims > 3:
		return Type{}, fmt.Errorf("%d is not a WKB geometry type", code)
	case kind > uint32(GeometryCollection) && !w.Curves:
		return Type{}, ErrCurved
	case code&extendedFlags != 0 && w.translate == nil:
		return Type{}, ErrExtended
	case code&flagSRID != 0:
		_, err = w.word()
	}
	if code&flagZ != 0 {
		dims |= 1
	}
	if code&flagM != 0 {
		dims |= 2
	}
	t := Type{Kind: Kind(kind), Z: dims&1 != 0, M: dims&2 != 0}
	if w.translate != nil && err == nil {
		w.translate(start[:len(start)-len(w.rest)], t)
	}
	w.path.Kind, w.path.Hole = t.Kind, false
	w.path.stride = 8 * (2 + bits.OnesCount32(dims))
	return t, err
}

func (w *Walker) word() (uint32, error) {
	if len(w.rest) < 4 {
		return 0, errShort
	}
	word := binary.LittleEndian.Uint32(w.rest)
	w.rest = w.rest[4:]
	if w.path.bigEndian {
		word = bits.ReverseBytes32(word)
	}
	return word, nil
}

func (w *Walker) countedVertices() error {
	count, err := w.word()
	if err != nil {
		return err
	}
	return w.vertices(count)
}

func (w *Walker) vertices(count uint32) error {
	size := uint64(count) * uint64(w.path.stride)
	if size > uint64(len(w.rest)) {
		return errShort
	}
	w.path.data, w.rest = w.rest[:size], w.rest[size:]
	w.Visit(&w.path)
	return nil
}

// VertexBytes is the size of a vertex that has only x and y.
const VertexBytes = 16

// OnlyRing returns the vertices of what most polygons are: sound, flat, little-endian and
// of one ring. It returns nil for any other bytes.
func OnlyRing(data []byte) []byte {
	const start = "\x01\x03\x00\x00\x00\x01\x00\x00\x00"
	if len(data) < len(start)+4 || string(data[:len(start)]) != start ||
		uint64(len(data)-len(start)-4) != VertexBytes*uint64(binary.LittleEndian.Uint32(data[len(start):])) {
		return nil
	}
	return data[len(start)+4:]
}
