package export

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"portolan/internal/geo"
	"portolan/internal/geo/wkb"
	"portolan/internal/review/canon"
)

// geometryWriter turns canonical WKB into GeoJSON, without any M values.
type geometryWriter struct {
	lonLat func(x, y float64) (lon, lat float64)

	out, rest []byte
	path      [][3]float64
	nowhere   bool // A vertex has no place in WGS84.
}

// append writes null for a geometry that JSON cannot hold.
func (g *geometryWriter) append(out []byte, geometry canon.Value) []byte {
	if geometry == nil {
		return append(out, "null"...)
	}
	g.out, g.rest = out, geometry
	g.nowhere = false
	g.object()
	if g.nowhere || len(g.out) == len(out) {
		return append(out, "null"...)
	}
	return g.out
}

func (g *geometryWriter) count() int {
	n := binary.LittleEndian.Uint32(g.rest)
	g.rest = g.rest[4:]
	return int(n)
}

// header returns a kind, and the ISO code for its dimensions.
func (g *geometryWriter) header() (_ wkb.Kind, dims int) {
	g.rest = g.rest[1:]
	code := g.count()
	return wkb.Kind(code % 1000), code / 1000
}

// array leaves out an item that writes nothing.
func (g *geometryWriter) array(n int, item func(i int)) {
	g.out = append(g.out, '[')
	for i := range n {
		before := len(g.out)
		item(i)
		if len(g.out) > before {
			g.out = append(g.out, ',')
		}
	}
	g.out = append(bytes.TrimSuffix(g.out, []byte(",")), ']')
}

// object writes nothing for an empty point, which GeoJSON cannot hold.
func (g *geometryWriter) object() {
	start := len(g.out)
	kind, dims := g.header()
	g.out = append(append(g.out, `{"type":"`...), wkb.Type{Kind: kind}.String()...)
	if kind == wkb.GeometryCollection {
		g.out = append(g.out, `","geometries":`...)
		g.array(g.count(), func(int) { g.object() })
	} else {
		g.out = append(g.out, `","coordinates":`...)
		before := len(g.out)
		g.coordinates(kind, dims)
		if len(g.out) == before {
			g.out = g.out[:start]
			return
		}
	}
	g.out = append(g.out, '}')
}

func (g *geometryWriter) coordinates(kind wkb.Kind, dims int) {
	position := func(i int) { g.position(g.path[i]) }
	switch kind {
	case wkb.Point:
		if math.IsNaN(canon.Value(g.rest).Float()) {
			g.rest = g.rest[strideOf(dims):]
			return
		}
		g.readPath(1, dims)
		position(0)
	case wkb.LineString:
		g.readPath(g.count(), dims)
		g.array(len(g.path), position)
	case wkb.Polygon:
		g.array(g.count(), func(ring int) {
			// RFC 7946 has outer rings run anticlockwise, and holes clockwise.
			g.readPath(g.count(), dims)
			area := signedArea(g.path)
			if area != 0 && (area > 0) != (ring == 0) {
				slices.Reverse(g.path)
			}
			g.array(len(g.path), position)
		})
	default:
		g.array(g.count(), func(int) { g.coordinates(g.header()) })
	}
}

func strideOf(dims int) int { return 8 * (2 + bits.OnesCount(uint(dims))) }

func (g *geometryWriter) readPath(vertices, dims int) {
	g.path = g.path[:0]
	for range vertices {
		x, y := canon.Value(g.rest).Float(), canon.Value(g.rest[8:]).Float()
		z := math.NaN()
		if dims&1 != 0 {
			z = canon.Value(g.rest[16:]).Float()
		}
		if g.lonLat != nil && geo.Real(x, y) {
			x, y = g.lonLat(x, y)
		}
		g.nowhere = g.nowhere || !geo.Real(x, y)
		g.path = append(g.path, [3]float64{x, y, z})
		g.rest = g.rest[strideOf(dims):]
	}
}

func (g *geometryWriter) position(p [3]float64) {
	axes := 2
	if geo.Real(p[2], 0) {
		axes++
	}
	g.array(axes, func(i int) { g.out = strconv.AppendFloat(g.out, p[i], 'f', -1, 64) })
}

func signedArea(ring [][3]float64) (twice float64) {
	for i := 2; i < len(ring); i++ {
		o := ring[0]
		a, b := ring[i-1], ring[i]
		twice += (a[0]-o[0])*(b[1]-o[1]) - (b[0]-o[0])*(a[1]-o[1])
	}
	return twice
}
