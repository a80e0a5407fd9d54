package flatgeobuf

import (
	"bytes"
	"fmt"
	"math"
	"slices"

	"portolan/internal/base/limits"
	"portolan/internal/geo/wkb"
)

// These are the fields of a geometry.
const (
	geometryEnds  = 0
	geometryXY    = 1
	geometryZ     = 2
	geometryM     = 3
	geometryType  = 6
	geometryParts = 7
)

// Geometry types are numbered as in WKB.
const unknownType = 0

// converter turns geometries into WKB, reusing its memory.
type converter struct {
	declared uint64 // the type in the header
	z, m     bool
	out      []byte
}

// coordinates are the vectors of one geometry.
type coordinates struct{ xy, z, m []byte }

func (p coordinates) len() int { return len(p.xy) / 16 }

func malformed(format string, args ...any) error {
	return fmt.Errorf("%s; %s", fmt.Sprintf(format, args...), damaged)
}

// convert returns WKB that is valid until the next call, or nothing for a null.
func (c *converter) convert(feature object) ([]byte, error) {
	g, ok := feature.child(featureGeometry)
	if !ok {
		return nil, nil
	}
	code := g.scalar(geometryType, 1, unknownType)
	if code == unknownType {
		code = c.declared
	}
	if code == unknownType && g.field(geometryXY) == 0 && g.field(geometryParts) == 0 {
		return nil, nil
	}
	c.out = c.out[:0]
	err := c.geometry(g, code, 0)
	return c.out, err
}

func (c *converter) geometry(g object, code uint64, depth int) error {
	switch {
	case !wkb.IsKind(code):
		return malformed("%d is not a geometry type", code)
	case depth > limits.GeometryDepth:
		return malformed("collections nest deeper than the limit of %d", limits.GeometryDepth)
	}
	kind := wkb.Kind(code)
	p, err := c.coordinates(g)
	if err != nil {
		return err
	}
	parts := g.list(geometryParts)
	nested := kind >= wkb.MultiPolygon && !slices.Contains([]wkb.Kind{wkb.CircularString, wkb.TIN, wkb.Triangle}, kind)
	if nested && p.len() > 0 || !nested && parts.len > 0 || kind == wkb.Point && p.len() > 1 {
		return malformed("its coordinates are not laid out as those of a %s", wkb.Type{Kind: kind})
	}
	c.header(kind)
	switch kind {
	case wkb.Point:
		c.point(p)
	case wkb.LineString, wkb.CircularString:
		c.count(p.len())
		c.vertices(p, 0, p.len())
	case wkb.MultiPoint:
		c.count(p.len())
		for i := range p.len() {
			c.header(wkb.Point)
			c.vertices(p, i, i+1)
		}
	case wkb.Polygon, wkb.MultiLineString, wkb.Triangle, wkb.TIN:
		return c.paths(kind, p, g.vector(geometryEnds, 4))
	default:
		return c.parts(kind, parts, depth)
	}
	return nil
}

func (c *converter) coordinates(g object) (coordinates, error) {
	p := coordinates{xy: g.vector(geometryXY, 8)}
	if c.z {
		p.z = g.vector(geometryZ, 8)
	}
	if c.m {
		p.m = g.vector(geometryM, 8)
	}
	if len(p.xy)%16 != 0 || c.z && len(p.z) != 8*p.len() || c.m && len(p.m) != 8*p.len() {
		return p, malformed("its geometry has unequal numbers of X, Y, Z or M values")
	}
	return p, nil
}

func (c *converter) header(kind wkb.Kind) {
	c.out = wkb.AppendHeader(c.out, wkb.Type{Kind: kind, Z: c.z, M: c.m})
}

func (c *converter) count(n int) { c.out = wkb.AppendCount(c.out, n) }

var nans = wkb.AppendFloat(wkb.AppendFloat(nil, math.NaN()), math.NaN())

func (c *converter) point(p coordinates) {
	if p.len() == 0 {
		p = coordinates{nans, nans, nans}
	}
	c.vertices(p, 0, 1)
}

func (c *converter) vertices(p coordinates, from, to int) {
	if !c.z && !c.m {
		c.out = append(c.out, p.xy[16*from:16*to]...)
		return
	}
	for i := from; i < to; i++ {
		c.out = append(c.out, p.xy[16*i:16*i+16]...)
		if c.z {
			c.out = append(c.out, p.z[8*i:8*i+8]...)
		}
		if c.m {
			c.out = append(c.out, p.m[8*i:8*i+8]...)
		}
	}
}

// paths appends the rings of a polygon, the lines of a MultiLineString or the triangles of a TIN.
// A lone one needs no ends.
func (c *converter) paths(kind wkb.Kind, p coordinates, ends []byte) error {
	n := len(ends) / 4
	if n <= 1 {
		n, ends = min(p.len(), 1), nil
	}
	c.count(n)
	for i, from := 0, 0; i < n; i++ {
		to := p.len()
		if ends != nil {
			to = int(little.Uint32(ends[4*i:]))
		}
		if to < from || to > p.len() || i == n-1 && to != p.len() {
			return malformed("part %d of its geometry runs from vertex %d to %d of %d", i+1, from, to, p.len())
		}
		if kind == wkb.TIN {
			c.header(wkb.Triangle)
			c.count(1)
		}
		closing := 0
		if kind == wkb.MultiLineString {
			c.header(wkb.LineString)
		} else if from < to && !bytes.Equal(p.xy[16*from:][:16], p.xy[16*to-16:][:16]) {
			closing = 1
		}
		c.count(to - from + closing)
		c.vertices(p, from, to)
		c.vertices(p, from, from+closing)
		from = to
	}
	return nil
}

func (c *converter) parts(kind wkb.Kind, parts list, depth int) error {
	c.count(parts.len)
	for i := range parts.len {
		part, code := parts.item(i), uint64(wkb.Polygon)
		if kind != wkb.MultiPolygon && kind != wkb.PolyhedralSurface {
			code = part.scalar(geometryType, 1, unknownType)
		}
		if wkb.IsKind(code) && !kind.Holds(wkb.Kind(code)) {
			return malformed("a %s holds a %s", wkb.Type{Kind: kind}, wkb.Type{Kind: wkb.Kind(code)})
		}
		err := c.geometry(part, code, depth+1)
		if err != nil || part.err != nil {
			return err
		}
	}
	return nil
}
