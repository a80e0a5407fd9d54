// Package geo measures geometry: where it is and of which types.
package geo

import (
	"math"

	"portolan/internal/geo/crs"
)

// Extent is a bounding box in the data's own coordinates. A nil *Extent is empty.
type Extent struct {
	MinX float64 `json:"xmin"`
	MinY float64 `json:"ymin"`
	MaxX float64 `json:"xmax"`
	MaxY float64 `json:"ymax"`

	// Gap is the widest range of x around zero, within ±180, that no geometry
	// touches. For degrees it tells whether the data is better boxed across the
	// antimeridian.
	Gap [2]float64 `json:"gap"`
}

// box returns the extent of one connected path.
func box(minX, minY, maxX, maxY float64) Extent {
	e := Extent{MinX: minX, MinY: minY, MaxX: maxX, MaxY: maxY, Gap: [2]float64{-180, 180}}
	switch {
	case maxX < 0:
		e.Gap[0] = max(maxX, -180)
	case minX > 0:
		e.Gap[1] = min(minX, 180)
	default:
		e.Gap = [2]float64{}
	}
	return e
}

// Union returns the extent of both. It changes neither.
func Union(a, b *Extent) *Extent {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	sum := *a
	sum.add(b)
	return &sum
}

func (e *Extent) add(other *Extent) {
	e.MinX, e.MinY = min(e.MinX, other.MinX), min(e.MinY, other.MinY)
	e.MaxX, e.MaxY = max(e.MaxX, other.MaxX), max(e.MaxY, other.MaxY)
	e.Gap = [2]float64{max(e.Gap[0], other.Gap[0]), min(e.Gap[1], other.Gap[1])}
}

// overshoot is how far off the globe rounding and clipping leave real data, in degrees.
const overshoot = 0.01

// CouldBeDegrees reports whether the extent lies on the globe, give or take overshoot.
func (e *Extent) CouldBeDegrees() bool {
	return max(-e.MinX, e.MaxX) <= 180+overshoot && max(-e.MinY, e.MaxY) <= 90+overshoot
}

// CrossesAntimeridian reports whether, as degrees, the data fits in half the
// globe only by going across the antimeridian.
func (e *Extent) CrossesAntimeridian() bool {
	return e.MinX < 0 && e.MaxX > 0 && e.Gap[1]-e.Gap[0] > 180
}

// Degrees returns west, south, east and north, clamped to the globe.
func (e *Extent) Degrees() [4]float64 {
	west, east := e.MinX, e.MaxX
	if e.CrossesAntimeridian() {
		west, east = e.Gap[1], e.Gap[0]
	}
	clamp := func(v, limit float64) float64 { return math.Max(-limit, math.Min(limit, v)) }
	return [4]float64{clamp(west, 180), clamp(e.MinY, 90), clamp(east, 180), clamp(e.MaxY, 90)}
}

// OutsideArea reports whether a box in degrees lies more than a margin from where a CRS is used.
func OutsideArea(system crs.CRS, box [4]float64, margin float64) bool {
	area, known := system.Area()
	if !known {
		return false
	}
	if box[1] > area[3]+margin || box[3] < area[1]-margin {
		return true
	}
	ours, ourHalf := middle(box)
	theirs, theirHalf := middle(area)
	return math.Abs(math.Remainder(ours-theirs, 360)) > ourHalf+theirHalf+margin
}

// middle returns the longitude of a box's centre, and half its width.
func middle(box [4]float64) (centre, half float64) {
	half = (box[2] - box[0]) / 2
	if half < 0 { // It crosses the antimeridian.
		half += 180
	}
	return box[0] + half, half
}
