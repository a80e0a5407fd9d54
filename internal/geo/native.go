package geo

import (
	"math"

	"portolan/internal/crs"
)

// Native returns a box in a system's own coordinates that covers the part of within that
// lies in a WGS 84 box, with a margin of some thousandths of its size. The WGS 84 box is
// west, south, east and north, and crosses the antimeridian if west is the greater. Native
// reports false if there is no such part, or the CRS is unknown or unsupported.
func Native(system crs.CRS, within Extent, lonLat [4]float64) (Extent, bool) {
	t := newTracer(system)
	if t == nil {
		return Extent{}, false
	}
	wanted := rect{lonLat[0], lonLat[1], lonLat[2], lonLat[3]}
	if wanted.minX > wanted.maxX {
		wanted.maxX += 360
	}
	// Each pass looks more closely at what the one before left.
	r := rect{within.MinX, within.MinY, within.MaxX, within.MaxY}
	for range 5 {
		s := search{t, wanted, noRect}
		if s.visit(r, 0); !(s.found.minX <= s.found.maxX) {
			return Extent{}, false
		}
		settled := s.found.maxX-s.found.minX >= (r.maxX-r.minX)/2 && s.found.maxY-s.found.minY >= (r.maxY-r.minY)/2
		if r = s.found; settled {
			break
		}
	}
	return box(r.minX, r.minY, r.maxX, r.maxY), true
}

// search quarters a rectangle to find the tiles that may touch a box of degrees.
type search struct {
	*tracer
	wanted rect
	found  rect
}

func (s *search) visit(tile rect, depth int) {
	const shallowest, deepest = 5, 10
	if s.found.with(tile.minX, tile.minY).with(tile.maxX, tile.maxY) == s.found {
		return
	}
	if depth >= shallowest {
		reach, placed := s.reachOf(tile)
		switch whole := placed == 9; {
		case placed == 0, (whole || depth == deepest) && !s.touches(reach):
			return
		case depth == deepest, whole && s.wanted.with(reach.minX, reach.minY).with(reach.maxX, reach.maxY) == s.wanted:
			s.found = s.found.with(tile.minX, tile.minY).with(tile.maxX, tile.maxY)
			return
		}
	}
	middle := tile.at(0.5, 0.5)
	for _, corner := range tile.border(1) {
		s.visit(noRect.with(corner.x, corner.y).with(middle.x, middle.y), depth+1)
	}
}

// reachOf returns degrees that cover a tile, by sampling one twice its size, and how
// many of the nine samples were on the map. Its longitudes may run to 360.
func (s *search) reachOf(tile rect) (reach rect, placed int) {
	low, high := tile.at(-0.5, -0.5), tile.at(1.5, 1.5)
	reach, turned := noRect, noRect
	for _, p := range s.sample(rect{low.x, low.y, high.x, high.y}) {
		if !p.nowhere() {
			reach, turned = reach.with(p.lon, p.lat), turned.with(math.Mod(p.lon+360, 360), p.lat)
			placed++
		}
	}
	if reach.maxX-reach.minX > 180 {
		reach = turned
	}
	switch width := reach.maxX - reach.minX; {
	case width > 90: // beside a pole
		return rect{-180, reach.minY, 180, reach.maxY}.with(0, math.Copysign(90, reach.minY+reach.maxY)), placed
	case placed < 9: // at the edge of a map, where degrees change fast
		x, y := width+1, reach.maxY-reach.minY+1
		return rect{reach.minX - x, reach.minY - y, reach.maxX + x, reach.maxY + y}, placed
	}
	return reach, placed
}

func (s *search) touches(r rect) bool {
	for _, turn := range [...]float64{0, 360, -360} {
		if r.minX+turn <= s.wanted.maxX && r.maxX+turn >= s.wanted.minX {
			return r.minY <= s.wanted.maxY && r.maxY >= s.wanted.minY
		}
	}
	return false
}
