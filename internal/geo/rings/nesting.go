// Package rings makes polygons of the loose rings that Esri's formats have.
package rings

import (
	"cmp"
	"errors"
	"slices"

	"portolan/internal/base/limits"
	"portolan/internal/geo/wkb"
)

// Nesting sorts a geometry's rings into shells and holes. A ring is a hole if the smallest
// ring around it is a shell. The formats say that winding tells them apart, but many
// programs ignore that, so it only settles doubtful cases.
type Nesting struct {
	Miswound int // Miswound counts the holes that wind as their shells do, in all geometries so far.

	rings  []ring
	bySize []int
	tree   []node // This is a k-d tree, in which the root of each range is at its middle.
	steps  int
}

// node is a ring, and a summary of the rings in its subtree.
type node struct {
	ring int
	box
	minRank, maxRank int
}

// Append appends so many rings as a polygon, or as a multipolygon if several are shells. t gives the
// dimensions. xy returns a ring's vertices as flat little-endian WKB has them, and write appends a ring.
func (n *Nesting) Append(out []byte, t wkb.Type, count int, xy func(ring int) []byte,
	write func(out []byte, ring int) []byte,
) ([]byte, error) {
	shells, err := n.assign(count, xy)
	if err != nil {
		return out, err
	}
	if shells > 1 {
		t.Kind = wkb.MultiPolygon
		out = wkb.AppendCount(wkb.AppendHeader(out, t), shells)
	}
	t.Kind = wkb.Polygon
	for i := range n.rings {
		if n.rings[i].shell != none {
			continue
		}
		out = wkb.AppendCount(wkb.AppendHeader(out, t), 1+n.rings[i].holes)
		for r := i; r != none; r = n.rings[r].next {
			out = write(out, r)
		}
	}
	return out, nil
}

// assign links every hole to its shell, and returns the number of shells.
func (n *Nesting) assign(count int, xy func(ring int) []byte) (shells int, err error) {
	*n = Nesting{Miswound: n.Miswound, rings: n.rings[:0], bySize: n.bySize[:0], tree: n.tree[:0]}
	for i := range count {
		n.rings = append(n.rings, newRing(xy(i)))
		n.bySize = append(n.bySize, i)
		n.tree = append(n.tree, node{ring: i})
	}
	slices.SortFunc(n.bySize, n.largerFirst)
	for rank, i := range n.bySize {
		n.rings[i].rank = rank
	}
	n.build(n.tree, true)
	for _, i := range n.bySize {
		r := &n.rings[i]
		around := n.search(n.tree, r, none)
		if n.steps > limits.RingSteps {
			return 0, errors.New("its rings overlap too much to tell which are holes")
		}
		if around == none || n.rings[n.bySize[around]].shell != none {
			shells++
			continue
		}
		r.shell = n.bySize[around]
		if r.clockwise == n.rings[r.shell].clockwise {
			n.Miswound++
		}
	}
	for i := len(n.rings) - 1; i >= 0; i-- {
		if r := &n.rings[i]; r.shell != none {
			shell := &n.rings[r.shell]
			r.next, shell.next = shell.next, i
			shell.holes++
		}
	}
	return shells, nil
}

// largerFirst puts a hole before an island that fills it.
func (n *Nesting) largerFirst(i, j int) int {
	a, b := &n.rings[i], &n.rings[j]
	switch {
	case a.area != b.area || a.clockwise == b.clockwise:
		return cmp.Or(cmp.Compare(b.area, a.area), i-j)
	case a.clockwise:
		return 1
	}
	return -1
}

func (n *Nesting) build(tree []node, byX bool) *node {
	slices.SortFunc(tree, func(a, b node) int {
		p, q := &n.rings[a.ring], &n.rings[b.ring]
		if byX {
			return cmp.Or(cmp.Compare(p.minX, q.minX), cmp.Compare(p.minY, q.minY), p.rank-q.rank)
		}
		return cmp.Or(cmp.Compare(p.minY, q.minY), cmp.Compare(p.minX, q.minX), p.rank-q.rank)
	})
	middle := len(tree) / 2
	root := &tree[middle]
	r := &n.rings[root.ring]
	root.box = r.box
	root.minRank, root.maxRank = r.rank, r.rank
	for _, half := range [2][]node{tree[:middle], tree[middle+1:]} {
		if len(half) > 0 {
			child := n.build(half, !byX)
			root.box = root.union(child.box)
			root.minRank = min(root.minRank, child.minRank)
			root.maxRank = max(root.maxRank, child.maxRank)
		}
	}
	return root
}

// search returns the rank of the smallest ring around r, if it is above best.
func (n *Nesting) search(tree []node, r *ring, best int) int {
	n.steps++
	if len(tree) == 0 || n.steps > limits.RingSteps {
		return best
	}
	middle := len(tree) / 2
	root := &tree[middle]
	if root.maxRank <= best || root.minRank >= r.rank || !root.covers(r.box) {
		return best
	}
	best = n.search(tree[middle+1:], r, best) // Inner rings start further east and north.
	outer := &n.rings[root.ring]
	if outer.rank > best && outer.rank < r.rank && outer.covers(r.box) && n.surrounds(outer, r) {
		best = outer.rank
	}
	return n.search(tree[:middle], r, best)
}

// surrounds lets vertices of inner vote, as those that touch outer may be rounded to
// either side. If all touch it, the middles of edges vote. Where the winding says that
// inner is no hole, one vote against is enough.
func (n *Nesting) surrounds(outer, inner *ring) bool {
	const voters, clearLead = 64, 3
	doubted, lead := outer.clockwise == inner.clockwise, 0
	for _, along := range [2]float64{0, 0.5} {
		for i := 0; i < inner.len()-1; i += inner.len()/voters + 1 {
			a, b := inner.at(i), inner.at(i+1)
			p := outer.cast(vertex{a.x + along*(b.x-a.x), a.y + along*(b.y-a.y)})
			n.steps += p.steps
			switch {
			case p.touches:
			case p.inside:
				lead++
			case doubted:
				return false
			default:
				lead--
			}
			if !doubted && max(lead, -lead) == clearLead {
				break
			}
		}
		if lead != 0 {
			return lead > 0
		}
	}
	return !doubted
}
