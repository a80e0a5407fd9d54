package rings

import (
	"encoding/binary"
	"math"
)

type vertex struct{ x, y float64 }

func vertexAt(xy []byte, i int) vertex {
	x, y := binary.LittleEndian.Uint64(xy[16*i:]), binary.LittleEndian.Uint64(xy[16*i+8:])
	return vertex{math.Float64frombits(x), math.Float64frombits(y)}
}

type box struct{ minX, minY, maxX, maxY float64 }

func (v vertex) box() box { return box{v.x, v.y, v.x, v.y} }

func (b box) union(o box) box {
	return box{min(b.minX, o.minX), min(b.minY, o.minY), max(b.maxX, o.maxX), max(b.maxY, o.maxY)}
}

func (b box) covers(o box) bool {
	return b.minX <= o.minX && b.minY <= o.minY && b.maxX >= o.maxX && b.maxY >= o.maxY
}

// ring is one ring of a polygon. It need not be closed.
type ring struct {
	xy []byte
	box
	area      float64
	clockwise bool
	edges     []box // This is a binary tree over runs of edges. It is built for a long ring when first needed.

	rank        int // This is its place when the largest ring comes first.
	shell       int // This is the ring that it is a hole of, or none.
	holes, next int // A shell has so many holes, in a list that starts at its next.
}

const (
	none      = -1
	leafEdges = 32
)

func newRing(xy []byte) ring {
	origin := vertexAt(xy, 0)
	r := ring{xy: xy, box: origin.box(), shell: none, next: none}
	var last vertex
	for i := 1; i < r.len(); i++ {
		v := vertexAt(xy, i)
		r.box = r.union(v.box())
		v = vertex{v.x - origin.x, v.y - origin.y}
		r.area = r.area + last.x*v.y - v.x*last.y
		last = v
	}
	r.area, r.clockwise = math.Abs(r.area), r.area < 0
	return r
}

func (r *ring) len() int { return len(r.xy) / 16 }

// at returns vertex i, where the one after the last is the first.
func (r *ring) at(i int) vertex {
	if i == r.len() {
		i = 0
	}
	return vertexAt(r.xy, i)
}

func (r *ring) indexEdges(node, from, to int) box {
	b := r.at(from).box()
	if middle := (from + to) / 2; to-from > leafEdges {
		b = r.indexEdges(2*node, from, middle).union(r.indexEdges(2*node+1, middle, to))
	} else {
		for i := from + 1; i <= to; i++ {
			b = b.union(r.at(i).box())
		}
	}
	r.edges[node] = b
	return b
}

// ray runs east from a point.
type ray struct {
	vertex
	inside, touches bool
	steps           int
}

func (r *ring) cast(from vertex) ray {
	if r.edges == nil && r.len() > leafEdges {
		r.edges = make([]box, 4*(r.len()/leafEdges+1))
		r.indexEdges(1, 0, r.len())
	}
	p := ray{vertex: from}
	r.cross(&p, 1, 0, r.len())
	return p
}

func (r *ring) cross(p *ray, node, from, to int) {
	p.steps++
	if r.edges != nil {
		b := r.edges[node]
		switch {
		case p.y < b.minY || p.y > b.maxY || p.x > b.maxX:
			return
		case p.x < b.minX: // The run is wholly to the east, so its ends tell how often it is crossed.
			p.inside = p.inside != ((r.at(from).y > p.y) != (r.at(to).y > p.y))
			return
		}
	}
	if middle := (from + to) / 2; to-from > leafEdges {
		r.cross(p, 2*node, from, middle)
		r.cross(p, 2*node+1, middle, to)
		return
	}
	p.steps += to - from
	for i, a := from, r.at(from); i < to; i++ {
		b := r.at(i + 1)
		// The conversions keep every processor from fusing the steps.
		side := float64((b.x-a.x)*(p.y-a.y)) - float64((b.y-a.y)*(p.x-a.x))
		if side == 0 && a.box().union(b.box()).covers(p.box()) {
			p.touches = true
		} else if (a.y > p.y) != (b.y > p.y) && (side > 0) == (b.y > a.y) {
			p.inside = !p.inside
		}
		a = b
	}
}
