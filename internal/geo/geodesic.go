package geo

import (
	"math"

	"portolan/internal/geo/crs"
	"portolan/internal/geo/wkb"
)

// Geodesic measures edges that take the shortest way over the globe, and so leave the box of their vertices.
type Geodesic struct{ flattening float64 }

// GeodesicOf takes GeoParquet's name for a kind of edge. It returns nil for edges that are straight in their CRS.
func GeodesicOf(edges string, system crs.CRS) *Geodesic {
	switch {
	case edges == "planar" || !system.IsLonLat():
		return nil
	case edges == "spherical":
		return &Geodesic{}
	}
	return &Geodesic{flattening: 1 / 298.257223563} // That of WGS 84 serves for every ellipsoid of the Earth.
}

const radians = math.Pi / 180 // This is one degree.

// Boxes passes add boxes that together hold a path, and none of which crosses the antimeridian.
// A ring around a pole is taken to enclose the smaller part of the globe.
func (g *Geodesic) Boxes(p *wkb.Path, add func(minX, minY, maxX, maxY float64)) {
	var last point
	var started bool
	var turned, northerly float64
	for i := range p.Len() {
		x, y := p.XY(i)
		if !Real(x, y) {
			continue
		}
		if math.Abs(x) > 360+overshoot || math.Abs(y) > 90+overshoot {
			add(x, y, x, y)
			continue
		}
		next := point{wrap(x), y}
		if !started {
			last, started = next, true
		}
		east := wrap(next.x - last.x)
		south, north := g.latitudes(last.y, next.y, east)
		low, high := min(last.x, next.x), max(last.x, next.x)
		if high-low > 180 {
			add(high, south, 180, north)
			add(-180, south, low, north)
		} else {
			add(low, south, high, north)
		}
		turned += east
		northerly += east * (last.y + next.y)
		last = next
	}
	if p.Kind == wkb.Polygon && !p.Hole && math.Abs(turned) > 180 {
		pole := math.Copysign(90, northerly*turned)
		add(-180, pole, 180, pole)
	}
}

func wrap(lon float64) float64 {
	if math.Abs(lon) <= 180 {
		return lon
	}
	return math.Remainder(lon, 360)
}

// Reach widens the box of some vertices so that it holds any edges between them.
func (g *Geodesic) Reach(b [4]float64) [4]float64 {
	width := b[2] - b[0]
	if width >= 180 || b[0] < -180 || b[2] > 180 {
		return [4]float64{-180, -90, 180, 90}
	}
	b[1], _ = g.latitudes(b[1], b[1], width)
	_, b[3] = g.latitudes(b[3], b[3], width)
	return b
}

// latitudes returns the range of an edge from one latitude to another that is so many degrees to the east.
func (g *Geodesic) latitudes(from, to, east float64) (south, north float64) {
	south, north = min(from, to), max(from, to)
	const short = 0.001 // An edge of fewer degrees bulges by less than a millimetre.
	if math.Abs(east) < short {
		return south, north
	}
	// On an ellipsoid the edge is a great circle of an auxiliary sphere, as in Vincenty's method.
	sinA, cosA := math.Sincos(math.Atan((1 - g.flattening) * math.Tan(from*radians)))
	sinB, cosB := math.Sincos(math.Atan((1 - g.flattening) * math.Tan(to*radians)))
	span := math.Abs(east) * radians
	sin, cos := math.Sincos(span)
	for i := 0; i < 3 && g.flattening != 0; i++ {
		sinArc := math.Hypot(cosB*sin, cosA*sinB-sinA*cosB*cos)
		arc := math.Atan2(sinArc, sinA*sinB+cosA*cosB*cos)
		sin, cos = math.Sincos(min(math.Pi, span+g.flattening*arc*cosA*cosB*sin/sinArc))
	}
	// The edge has a top or a bottom between its ends if it sets out northwards and arrives southwards, or the reverse.
	leaving, arriving := cosA*sinB-sinA*cosB*cos, cosA*sinB*cos-sinA*cosB
	if !(leaving*arriving < 0) { // This is also true of NaN.
		return south, north
	}
	furthest := math.Atan2(math.Hypot(sinA*cosB*sin, leaving), (1-g.flattening)*cosA*cosB*sin) / radians
	if leaving > 0 {
		return south, max(north, furthest)
	}
	return min(south, -furthest), north
}
