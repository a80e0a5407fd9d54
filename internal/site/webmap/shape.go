package webmap

import (
	"math"
	"strconv"

	"portolan/internal/geo/wkb"
)

// farthest is beyond any real coordinate, and keeps a cell's number exact in JavaScript.
const farthest = 1e12

// Placing turns a vertex into degrees. If it is nil, the map is a plane in native coordinates.
type Placing = func(x, y float64) (lon, lat float64)

type point struct{ x, y float64 }

// shape is a list of paths. Each starts with its role, x and y. If it has more vertices, it goes on with
// a number of decimal places, and then the steps in x and y to each, as whole numbers of the last place.
type shape [][]float64

// appendJSON is several times as quick as encoding/json, since most of the numbers are whole.
func (s shape) appendJSON(out []byte) []byte {
	if len(s) == 0 {
		return append(out, "null"...)
	}
	before := "[["
	for _, path := range s {
		for _, v := range path {
			out = append(out, before...)
			before = ","
			if v == math.Trunc(v) {
				out = strconv.AppendInt(out, int64(v), 10)
			} else {
				out = strconv.AppendFloat(out, v, 'f', -1, 64)
			}
		}
		before = "],["
	}
	return append(out, "]]"...)
}

// The roles of a path.
const (
	dot = iota
	line
	shell
	hole
)

// tracer reads the geometries of one side.
type tracer struct {
	project Placing

	finder wkb.Walker // The walker is kept, so that an anchor costs no allocation.
	first  point
	found  bool
	points []point
}

func newTracer(project Placing) *tracer {
	t := &tracer{project: project}
	t.finder.Visit = func(path *wkb.Path) {
		for i := 0; !t.found && i < path.Len(); i++ {
			t.first, t.found = t.place(path.XY(i))
		}
	}
	return t
}

// place returns where a vertex goes on the map, if anywhere.
func (t *tracer) place(x, y float64) (point, bool) {
	real := math.Abs(x) < farthest && math.Abs(y) < farthest
	if !real || t.project == nil {
		return point{x, y}, real
	}
	lon, lat := t.project(x, y)
	return point{lon, lat}, math.Abs(lon) <= 720 && math.Abs(lat) <= 90.001
}

// anchor returns a geometry's first vertex, which unlike its centre is on the right
// side of the world even if the geometry crosses the antimeridian.
func (t *tracer) anchor(geometry []byte) (point, bool) {
	t.found = false
	if len(geometry) == 0 {
		return point{}, false
	}
	_, err := t.finder.Walk(geometry)
	return t.first, t.found && err == nil
}

// trace returns a geometry's shape, and whether it had to leave vertices out to keep about so many.
func (t *tracer) trace(geometry []byte, most int) (s shape, thinned bool) {
	geometry, thinned = wkb.Thin(geometry, most)
	shellKept := false
	walker := wkb.Walker{Visit: func(path *wkb.Path) {
		points := t.points[:0]
		for i := range path.Len() {
			at, placed := t.place(path.XY(i))
			if placed {
				points = append(points, at)
			}
		}
		t.points = points
		if !path.Hole {
			shellKept = len(points) > 0
		}
		if shellKept && len(points) > 0 {
			s = append(s, pathOf(roleOf(path), points))
		}
	}}
	_, _ = walker.Walk(geometry) // A damaged geometry has no shape.
	return s, thinned
}

// pathOf keeps about five digits of a path's own size.
func pathOf(role float64, points []point) []float64 {
	const mostPlaces = 7
	start := point{rounded(points[0].x), rounded(points[0].y)}
	out := append(make([]float64, 0, 2*len(points)+2), role, start.x, start.y)
	if len(points) == 1 {
		return out
	}
	size := 0.0
	for _, p := range points {
		size = max(size, math.Abs(p.x-start.x), math.Abs(p.y-start.y))
	}
	places := min(mostPlaces, math.Floor(5-math.Log10(size)))
	if size < 720 { // This may be in degrees, and then neighbours meet to within ten metres.
		places = max(places, 4)
	}
	out = append(out, places)
	scale := math.Pow10(int(places))
	var last point
	for _, p := range points[1:] {
		next := point{math.Round((p.x - start.x) * scale), math.Round((p.y - start.y) * scale)}
		out = append(out, next.x-last.x, next.y-last.y)
		last = next
	}
	return out
}

func roleOf(path *wkb.Path) float64 {
	switch {
	case path.Kind == wkb.Point:
		return dot
	case path.Kind == wkb.LineString:
		return line
	case path.Hole:
		return hole
	}
	return shell
}

// rounded keeps about a centimetre of a degree, and a thousandth of any larger unit.
func rounded(v float64) float64 {
	if math.Abs(v) > 1000 {
		return math.Round(v*1e3) / 1e3
	}
	return math.Round(v*1e7) / 1e7
}
