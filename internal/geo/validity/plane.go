package validity

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
)

type point struct{ x, y float64 }

func (p point) String() string { return fmt.Sprintf("(%.12g %.12g)", p.x, p.y) }

// before orders points from left to right, and then upward.
func (p point) before(q point) bool { return p.x < q.x || p.x == q.x && p.y < q.y }

// side is 1 if c is to the left of the line from a to b, -1 to its right, and 0 on it.
// It is exact, because a sweep goes astray on answers that contradict each other.
func side(a, b, c point) int {
	const roundoff, underflow = 1e-15, 1e-290
	bx, by := b.x-a.x, b.y-a.y
	cx, cy := c.x-a.x, c.y-a.y
	left, right := bx*cy, by*cx
	doubt := roundoff*(math.Abs(left)+math.Abs(right)) + underflow
	switch {
	case left-right > doubt:
		return 1
	case right-left > doubt:
		return -1
	case b == c || (bx == 0 || cy == 0) && (by == 0 || cx == 0):
		return 0
	}
	return exactProduct(b.x, a.x, c.y, a.y).Cmp(exactProduct(b.y, a.y, c.x, a.x))
}

// exactProduct returns (a-b)(c-d).
func exactProduct(a, b, c, d float64) *big.Float {
	const bits = 4400 // This is twice the span from the smallest float64 to the largest.
	first := new(big.Float).SetPrec(bits).Sub(big.NewFloat(a), big.NewFloat(b))
	second := new(big.Float).SetPrec(bits).Sub(big.NewFloat(c), big.NewFloat(d))
	return first.Mul(first, second)
}

// crossing returns about where two segments cross, if they do so away from their ends.
func crossing(a, b, c, d point) (point, bool) {
	if side(a, b, c)*side(a, b, d) >= 0 || side(c, d, a)*side(c, d, b) >= 0 {
		return point{}, false
	}
	t := ((c.x-a.x)*(d.y-c.y) - (c.y-a.y)*(d.x-c.x)) / ((b.x-a.x)*(d.y-c.y) - (b.y-a.y)*(d.x-c.x))
	if !between(t, 0, 1) { // They are all but parallel.
		return c, true
	}
	return point{a.x + t*(b.x-a.x), a.y + t*(b.y-a.y)}, true
}

// compareTurns orders the directions from a centre anticlockwise, starting just past
// straight down. So those that lead on come first, from the lowest.
func compareTurns(centre, a, b point) int {
	onA, onB := centre.before(a), centre.before(b)
	switch {
	case onA == onB:
		return cmp.Compare(0, side(centre, a, b))
	case onA:
		return -1
	}
	return 1
}

// between reports whether v lies from low to high. It is false for NaN.
func between(v, low, high float64) bool { return v >= low && v <= high }
