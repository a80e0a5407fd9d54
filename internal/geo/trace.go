package geo

import (
	"math"

	"portolan/internal/geo/crs"
)

type point struct{ x, y float64 }

type rect struct{ minX, minY, maxX, maxY float64 }

var noRect = rect{math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)}

func (r rect) with(x, y float64) rect {
	return rect{min(r.minX, x), min(r.minY, y), max(r.maxX, x), max(r.maxY, y)}
}

// at returns the point that is those fractions of the way across and up.
func (r rect) at(across, up float64) point {
	return point{r.minX + across*(r.maxX-r.minX), r.minY + up*(r.maxY-r.minY)}
}

func (p point) towards(q point, part float64) point {
	return point{p.x + part*(q.x-p.x), p.y + part*(q.y-p.y)}
}

// place is a point with its WGS 84 degrees.
type place struct {
	point
	lon, lat float64
}

func (p place) nowhere() bool { return math.IsNaN(p.lon) }

// tracer finds the WGS 84 extent of paths by transforming every vertex it is given.
type tracer struct {
	toLonLat func(x, y float64) (lon, lat float64)
	unit     float64 // One unit of x is this many metres.

	extent *Extent
	lost   bool // A vertex had no place on the globe.
}

func newTracer(system crs.CRS) *tracer {
	toLonLat, err := system.ToLonLat()
	if err != nil {
		return nil
	}
	return &tracer{toLonLat: toLonLat, unit: system.UnitLength()}
}

func (t *tracer) place(p point) place {
	lon, lat := t.toLonLat(p.x, p.y)
	return place{p, lon, lat}
}

func (t *tracer) include(e *Extent) {
	switch {
	case e == nil:
		return
	case t.extent == nil:
		t.extent = new(*e)
	default:
		t.extent.add(e)
	}
	// A gap this narrow decides nothing, and to keep it true no vertex could be skipped.
	gap := &t.extent.Gap
	if gap[1]-gap[0] <= 180 && t.extent.MinX < 0 && t.extent.MaxX > 0 {
		*gap = [2]float64{}
	}
}

func (t *tracer) span(lon1, lon2, lat float64) {
	e := box(min(lon1, lon2), lat, max(lon1, lon2), lat)
	t.include(&e)
}

// winding is how a path has gone round the Earth's axis.
type winding struct {
	turns int     // This counts eastward crossings of the antimeridian, less westward ones.
	side  float64 // This is positive if the crossings were in the north.
}

// trace adds the vertices of a path, and the longitudes between them.
func (t *tracer) trace(path []point, w *winding) {
	var last place
	for i, vertex := range path {
		next := t.place(vertex)
		if next.nowhere() {
			t.lost = true
			return
		}
		if i == 0 {
			last = next
		}
		t.edge(last, next, next.lat, 0, w)
		last = next
	}
}

// edge halves an edge until it is plain which way round the globe it goes.
func (t *tracer) edge(a, b place, lat float64, depth int, w *winding) {
	const long, deepest = 1e7, 4 // An edge is long from 10,000 km, and is halved at most four times.
	jumps := math.Abs(b.lon-a.lon) > 180
	if depth < deepest && (jumps || math.Abs(b.x-a.x)*t.unit > long) {
		if middle := t.place(a.towards(b.point, 0.5)); !middle.nowhere() {
			t.edge(a, middle, lat, depth+1, w)
			t.edge(middle, b, lat, depth+1, w)
			return
		}
	}
	if !jumps {
		t.span(a.lon, b.lon, lat)
		return
	}
	t.span(a.lon, math.Copysign(180, a.lon), lat)
	t.span(b.lon, math.Copysign(180, b.lon), lat)
	w.turns += int(math.Copysign(1, a.lon))
	w.side += lat
}

// pole returns the latitude of the pole that a ring goes round, or zero.
func (w winding) pole() float64 {
	if w.turns == 0 {
		return 0
	}
	return math.Copysign(90, w.side)
}

func (t *tracer) reach(pole float64) {
	if pole != 0 {
		t.span(-180, 180, pole)
	}
}

func (t *tracer) ring(path []point) {
	var w winding
	t.trace(append(path, path[0]), &w)
	t.reach(w.pole())
}

func (t *tracer) result() *Extent {
	if t.lost || t.extent == nil || !t.extent.CouldBeDegrees() {
		return nil
	}
	return new(*t.extent)
}
