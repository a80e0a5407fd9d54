// Package validity finds what is wrong with a WKB geometry, and says it in words.
package validity

import (
	"fmt"
	"math"

	"portolan/internal/geo"
	"portolan/internal/geo/wkb"
)

// Inspector finds what is wrong with geometries. It keeps its buffers between them.
type Inspector struct {
	walker  wkb.Walker
	sweep   sweep
	points  []point // These are the vertices of all rings, without repeats or the closing vertex.
	rings   []ring
	shell   int32 // This is the outer ring of the polygon that is being walked, or none if that is empty.
	present bool
	fault   string
}

// NewInspector returns an Inspector, for one goroutine to use.
func NewInspector() *Inspector {
	in := &Inspector{}
	in.walker.Visit = func(p *wkb.Path) {
		if in.fault == "" {
			in.fault = in.addPath(p)
		}
	}
	return in
}

// Inspect returns the first fault in a WKB geometry, or "".
func (in *Inspector) Inspect(data []byte) string {
	if data == nil {
		return "the geometry is null"
	}
	in.points, in.rings = in.points[:0], in.rings[:0]
	in.present, in.fault = false, ""
	t, err := in.walker.Walk(data)
	switch {
	case err != nil:
		return fmt.Sprintf("the geometry cannot be read (%v)", err)
	case in.fault != "":
		return in.fault
	case !in.present:
		return "the geometry is empty"
	}
	// The polygons of a collection may overlap, so each is looked at alone.
	for rest := in.rings; len(rest) > 0; {
		n := 1
		for n < len(rest) && (t.Kind != wkb.GeometryCollection || rest[n].shell == rest[0].shell) {
			n++
		}
		fault := in.sweep.run(in.points, in.rings, len(in.rings)-len(rest), n)
		if fault != "" {
			return fault
		}
		rest = rest[n:]
	}
	return ""
}

func isEmptyPoint(p *wkb.Path) bool {
	if p.Kind != wkb.Point {
		return false
	}
	x, y := p.XY(0)
	return math.IsNaN(x) && math.IsNaN(y)
}

func (in *Inspector) addPath(p *wkb.Path) (fault string) {
	if p.Kind == wkb.Polygon && !p.Hole {
		in.shell = none
	}
	if p.Len() == 0 || isEmptyPoint(p) {
		return ""
	}
	in.present = true
	start := len(in.points)
	for i := range p.Len() {
		x, y := p.XY(i)
		at := point{x, y}
		if !geo.Real(x, y) {
			return fmt.Sprintf("the vertex %s is not a finite place", at)
		}
		if i == 0 || at != in.points[len(in.points)-1] {
			in.points = append(in.points, at)
		}
	}
	if p.Kind == wkb.Polygon {
		return in.addRing(start, p.Hole)
	}
	if p.Kind == wkb.LineString && len(in.points)-start < 2 {
		fault = fmt.Sprintf("the line at %s has fewer than 2 different vertices", in.points[start])
	}
	in.points = in.points[:start]
	return fault
}

func (in *Inspector) addRing(start int, hole bool) (fault string) {
	first, end := in.points[start], len(in.points)-1
	switch {
	case first != in.points[end]:
		return fmt.Sprintf("the ring that starts at %s is not closed", first)
	case end-start < 3:
		return fmt.Sprintf("the ring at %s has fewer than 4 vertices, not counting repeats", first)
	case hole && in.shell == none:
		return fmt.Sprintf("the hole at %s is in an empty polygon", first)
	case !hole:
		in.shell = int32(len(in.rings))
	}
	in.points = in.points[:end]
	in.rings = append(in.rings, ring{start: int32(start), end: int32(end), shell: in.shell})
	return ""
}
