package validity

import (
	"fmt"
	"math/rand/v2"
	"slices"
)

const none = -1

// ring is a run of points.
type ring struct {
	start, end int32
	shell      int32 // This is the outer ring of its polygon, which may be itself.

	// The sweep fills these in.
	met           bool
	anticlockwise bool
	parent        int32 // This is the innermost ring around it.
	group         int32 // This leads to the one ring that stands for all the rings that it touches.
	visit         int   // This is the last stop that it went through.
	open          bool  // One of its two spokes has been passed.
	touchedAt     int   // For a shell, this is the last stop at which a ring of its polygon touched another ring.
	touchedBy     int32 // For a shell, this is the ring of its polygon that was at that stop.
}

// edge joins the point of the same index to the next one. It is also a node in a treap.
type edge struct {
	left, right  point
	ring         int32
	forward      bool // The ring runs from left to right.
	lower, upper int32
	priority     uint32
}

// spoke is an edge as it leaves the point at which the sweep has stopped.
type spoke struct {
	to   point
	edge int32
}

type stop struct {
	point
	edge int32 // This edge starts at the point.
}

// sweep tells whether rings make a valid polygon or multipolygon, in n log n time. As in
// Shamos and Hoey's method it moves a line across them, keeps the edges that the line
// cuts in order, and compares only neighbours. The library simplefeatures takes hundreds of
// times as long for a large polygon with many holes.
type sweep struct {
	rings  []ring
	edges  []edge
	stops  []stop
	spokes []spoke
	stack  []int32
	cut    int32 // This is the root of the treap of the edges that the line cuts.

	// misplaced waits until the end, because rings that cross also seem misplaced.
	misplaced string
}

// run returns a fault among count rings from the first, or "".
func (s *sweep) run(points []point, rings []ring, first, count int) string {
	s.load(points, rings, first, count)
	for i, end := 0, 0; i < len(s.stops); i = end {
		for end < len(s.stops) && s.stops[end].point == s.stops[i].point {
			end++
		}
		fault := s.pass(s.stops[i:end], i+1)
		if fault != "" {
			return fault
		}
	}
	return s.misplaced
}

func (s *sweep) load(points []point, rings []ring, first, count int) {
	s.rings, s.stops = rings, s.stops[:0]
	s.cut, s.misplaced = none, ""
	s.edges = slices.Grow(s.edges[:0], len(points))[:len(points)]
	for id := int32(first); id < int32(first+count); id++ {
		r := &rings[id]
		r.group = id
		for i := r.start; i < r.end; i++ {
			from, to := points[i], points[r.start]
			if i+1 < r.end {
				to = points[i+1]
			}
			s.stops = append(s.stops, stop{from, i})
			forward := from.before(to)
			if !forward {
				from, to = to, from
			}
			s.edges[i] = edge{left: from, right: to, ring: id, forward: forward, priority: rand.Uint32()}
		}
	}
	slices.SortFunc(s.stops, func(a, b stop) int {
		if a.before(b.point) {
			return -1
		} else if a.point == b.point {
			return 0
		}
		return 1
	})
}

// pass moves the line over one point, at which there may be several vertices.
func (s *sweep) pass(here []stop, serial int) string {
	at := here[0].point
	below, rest := s.split(s.cut, at, 1)
	through, above := s.split(rest, at, 0)
	s.spokes = s.spokes[:0]
	s.addThrough(through, at)
	for _, v := range here {
		previous := v.edge - 1
		if r := &s.rings[s.edges[v.edge].ring]; v.edge == r.start {
			previous = r.end - 1
		}
		for _, id := range [2]int32{previous, v.edge} {
			if e := &s.edges[id]; e.left == at {
				s.spokes = append(s.spokes, spoke{e.right, id})
			}
		}
	}
	slices.SortFunc(s.spokes, func(a, b spoke) int { return compareTurns(at, a.to, b.to) })
	if fault := s.checkSpokes(at, serial); fault != "" {
		return fault
	}
	floor, ceiling := s.highest(below), s.lowest(above)
	last := floor
	for i, sp := range s.spokes {
		if !at.before(sp.to) {
			break
		}
		if i == 0 {
			if fault := s.checkPair(floor, sp.edge); fault != "" {
				return fault
			}
		}
		s.place(sp.edge, last, at)
		s.edges[sp.edge].lower, s.edges[sp.edge].upper = none, none
		below, last = s.join(below, sp.edge), sp.edge
	}
	s.cut = s.join(below, above)
	return s.checkPair(last, ceiling)
}

// addThrough adds the spokes of the edges that end at a point or run through it.
func (s *sweep) addThrough(id int32, at point) {
	for ; id != none; id = s.edges[id].upper {
		e := &s.edges[id]
		s.addThrough(e.lower, at)
		s.spokes = append(s.spokes, spoke{e.left, id})
		if e.right != at {
			s.spokes = append(s.spokes, spoke{e.right, id})
		}
	}
}

// checkSpokes lets different rings touch at a point, and nothing else.
func (s *sweep) checkSpokes(at point, serial int) string {
	for i, b := range s.spokes[1:] {
		if a := s.spokes[i]; compareTurns(at, a.to, b.to) == 0 {
			return s.describe(a.edge, b.edge,
				"a ring runs back over itself at %s", "two rings share a stretch of their edges at %s", at)
		}
	}
	if len(s.spokes) == 2 {
		return ""
	}
	for _, sp := range s.spokes {
		r := &s.rings[s.edges[sp.edge].ring]
		if r.visit == serial && !r.open {
			return fmt.Sprintf("a ring touches or crosses itself at %s", at)
		}
		r.visit, r.open = serial, !r.open
	}
	// Rings that only touch have their spokes paired like brackets.
	s.stack = s.stack[:0]
	for _, sp := range s.spokes {
		id, top := s.edges[sp.edge].ring, len(s.stack)-1
		if top >= 0 && s.stack[top] == id {
			s.stack = s.stack[:top]
			s.touch(id, at, serial)
		} else {
			s.stack = append(s.stack, id)
		}
	}
	if len(s.stack) > 0 {
		return fmt.Sprintf("two rings cross at %s", at)
	}
	return ""
}

func (s *sweep) checkPair(a, b int32) string {
	if a == none || b == none {
		return ""
	}
	if at, ok := crossing(s.edges[a].left, s.edges[a].right, s.edges[b].left, s.edges[b].right); ok {
		return s.describe(a, b, "a ring crosses itself at %s", "two rings cross at %s", at)
	}
	return ""
}

func (s *sweep) describe(a, b int32, ofOne, ofTwo string, at point) string {
	if s.edges[a].ring == s.edges[b].ring {
		return fmt.Sprintf(ofOne, at)
	}
	return fmt.Sprintf(ofTwo, at)
}

// touch joins a ring to the others of its polygon at this stop. A loop of rings that
// touch cuts off a part of the interior.
func (s *sweep) touch(id int32, at point, serial int) {
	shell := &s.rings[s.rings[id].shell]
	if shell.touchedAt != serial {
		shell.touchedAt, shell.touchedBy = serial, id
	} else if a, b := s.groupOf(id), s.groupOf(shell.touchedBy); a != b {
		s.rings[a].group = b
	} else {
		s.noteMisplaced("holes cut the polygon in two at %s", at)
	}
}

func (s *sweep) groupOf(id int32) int32 {
	for s.rings[id].group != id {
		s.rings[id].group = s.rings[s.rings[id].group].group
		id = s.rings[id].group
	}
	return id
}

// place finds what a ring lies in, when its first and lowest edge is met, from the edge below that.
func (s *sweep) place(id, below int32, at point) {
	e := &s.edges[id]
	r := &s.rings[e.ring]
	if r.met {
		return
	}
	r.met = true
	r.anticlockwise = e.forward
	r.parent = none
	if below != none {
		under := &s.edges[below]
		r.parent = under.ring
		if under.forward != s.rings[under.ring].anticlockwise {
			r.parent = s.rings[under.ring].parent
		}
	}
	inHole := r.parent != none && s.rings[r.parent].shell != r.parent
	isHole := r.shell != e.ring
	switch {
	case isHole && inHole:
		s.noteMisplaced("the hole at %s is inside another hole", at)
	case isHole && r.parent != r.shell:
		s.noteMisplaced("the hole at %s is outside its polygon", at)
	case !isHole && r.parent != none && !inHole:
		s.noteMisplaced("the polygon at %s is inside another", at)
	}
}

func (s *sweep) noteMisplaced(format string, at point) {
	if s.misplaced == "" {
		s.misplaced = fmt.Sprintf(format, at)
	}
}
