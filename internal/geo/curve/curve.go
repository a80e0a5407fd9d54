// Package curve turns arcs and other curves into straight segments, which is all that GeoParquet has.
package curve

import (
	"fmt"
	"math"

	"portolan/internal/base/limits"
	"portolan/internal/geo/crs"
)

const (
	// Metres is how far a segment may stray from its curve.
	Metres = 0.01

	// A segment stands for at most widestStep of an arc, however small that is, and is never made
	// narrower than narrowestStep, which is what Metres needs at a radius of 2,600 km.
	widestStep    = 4 * math.Pi / 180
	narrowestStep = 0.01 * math.Pi / 180
)

// Note tells a publisher what was done. Its argument is the number of geometries.
const Note = "curves are straight segments in the table, within 1 cm; geometries with curves: %d"

// Vertex is x and y, and then the z and m that a geometry has.
type Vertex [4]float64

// Tolerance is Metres in the units of a CRS.
type Tolerance float64

// ToleranceIn takes the unit of an unknown CRS for a metre.
func ToleranceIn(system crs.CRS) Tolerance {
	if unit := system.UnitLength(); unit > 0 {
		return Tolerance(Metres / unit)
	}
	return Metres
}

// ErrLarge is for a geometry whose curves need too many segments.
var ErrLarge = fmt.Errorf("its curves need more than the limit of %d vertices", limits.CurveVertices)

// steps returns the number of segments for an arc that turns through an angle.
func (t Tolerance) steps(radius, angle float64) int {
	step := 4 * math.Asin(math.Sqrt(min(1, float64(t)/(2*radius))))
	count := math.Ceil(math.Abs(angle) / min(max(step, narrowestStep), widestStep))
	if !(count > 1) { // This is also true of NaN.
		return 1
	}
	return int(count)
}

// between returns the z and m of a vertex that is a part of the way from a to b, at x and y.
func between(a, b Vertex, part, x, y float64) Vertex {
	return Vertex{x, y, a[2] + part*(b[2]-a[2]), a[3] + part*(b[3]-a[3])}
}

// Through appends the arc that goes from a through b to c, without a. It keeps b and c exactly.
// If c is a, the arc is a whole circle, and b is opposite.
func (t Tolerance) Through(out []Vertex, a, b, c Vertex) []Vertex {
	if a[0] == c[0] && a[1] == c[1] {
		return t.Sweep(t.Sweep(out, a, b, math.Pi), b, c, math.Pi)
	}
	out = t.Sweep(out, a, b, 2*subtended(a, b, c))
	return t.Sweep(out, b, c, 2*subtended(b, c, a))
}

// subtended returns the angle from a to b as it is seen from a third point, or zero if all lie on a line.
func subtended(a, b, from Vertex) float64 {
	ax, ay := a[0]-from[0], a[1]-from[1]
	bx, by := b[0]-from[0], b[1]-from[1]
	// The conversions keep every processor from fusing the steps, so that swapping a and b changes only the sign.
	cross, dot := float64(ax*by)-float64(ay*bx), float64(ax*bx)+float64(ay*by)
	const flat = 1e-9
	if math.Abs(cross) <= flat*math.Abs(dot) {
		return 0
	}
	return math.Atan2(cross, dot)
}

// Sweep appends the arc from a to b that turns anticlockwise through less than a whole circle, without a.
// The same arc in reverse gets the same vertices, so neighbours still share their border.
func (t Tolerance) Sweep(out []Vertex, a, b Vertex, angle float64) []Vertex {
	end := b
	reversed := b[0] < a[0] || b[0] == a[0] && b[1] < a[1]
	if reversed {
		a, b = b, a
		angle = -angle
	}
	dx, dy := b[0]-a[0], b[1]-a[1]
	if dx == 0 && dy == 0 || angle == 0 {
		return append(out, end)
	}
	count := t.steps(math.Hypot(dx, dy)/math.Abs(2*math.Sin(angle/2)), angle)
	for i := 1; i < count; i++ {
		part := float64(i) / float64(count)
		if reversed {
			part = float64(count-i) / float64(count)
		}
		// Each vertex is the chord, scaled and turned. That needs no centre, which is far off for a flat arc.
		scale := math.Sin(part*angle/2) / math.Sin(angle/2)
		sin, cos := math.Sincos((part - 1) * angle / 2)
		out = append(out, between(a, b, part, a[0]+scale*(dx*cos-dy*sin), a[1]+scale*(dx*sin+dy*cos)))
	}
	return append(out, end)
}

// Ellipse is an ellipse or a circle.
type Ellipse struct {
	X, Y         float64 // These are its centre.
	Major, Minor float64 // These are its half axes.
	Rotation     float64 // The major axis is turned anticlockwise by so many radians.
}

// onCircle returns a vertex as it is when the ellipse is made a circle with a radius of one.
func (e Ellipse) onCircle(v Vertex) (x, y float64) {
	sin, cos := math.Sincos(e.Rotation)
	x, y = v[0]-e.X, v[1]-e.Y
	return (x*cos + y*sin) / e.Major, (y*cos - x*sin) / e.Minor
}

// Passes reports whether a vertex lies on the ellipse, give or take rounding.
func (e Ellipse) Passes(v Vertex) bool { return math.Abs(math.Hypot(e.onCircle(v))-1) < 0.05 }

// Along appends the arc of an ellipse from a to b, without a. If b is a, that is the whole ellipse.
func (t Tolerance) Along(out []Vertex, e Ellipse, a, b Vertex, clockwise bool) []Vertex {
	angleOf := func(v Vertex) float64 {
		x, y := e.onCircle(v)
		return math.Atan2(y, x)
	}
	start := angleOf(a)
	angle := angleOf(b) - start
	if clockwise && angle >= 0 {
		angle -= 2 * math.Pi
	} else if !clockwise && angle <= 0 {
		angle += 2 * math.Pi
	}
	if e.Major == e.Minor && math.Abs(angle) < 1.5*math.Pi {
		return t.Sweep(out, a, b, angle)
	}
	sin, cos := math.Sincos(e.Rotation)
	count := t.steps(max(e.Major, e.Minor), angle)
	for i := 1; i < count; i++ {
		part := float64(i) / float64(count)
		x, y := e.Major*math.Cos(start+part*angle), e.Minor*math.Sin(start+part*angle)
		out = append(out, between(a, b, part, e.X+x*cos-y*sin, e.Y+x*sin+y*cos))
	}
	return append(out, b)
}

// Bezier appends the cubic Bézier curve from a to d, without a.
func (t Tolerance) Bezier(out []Vertex, a, b, c, d Vertex) []Vertex {
	const fewest, most = 16, 2 * math.Pi / narrowestStep
	bend := max(math.Hypot(a[0]-2*b[0]+c[0], a[1]-2*b[1]+c[1]), math.Hypot(b[0]-2*c[0]+d[0], b[1]-2*c[1]+d[1]))
	// This is Wang's bound on the number of equal steps that keep within a tolerance.
	count := min(max(math.Ceil(math.Sqrt(0.75*bend/float64(t))), fewest), most)
	for i := 1.0; i < count; i++ {
		p, q := i/count, 1-i/count
		at := func(n int) float64 { return q*q*q*a[n] + 3*q*q*p*b[n] + 3*q*p*p*c[n] + p*p*p*d[n] }
		out = append(out, between(a, d, p, at(0), at(1)))
	}
	return append(out, d)
}
