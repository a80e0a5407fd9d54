package wkb

import (
	"bytes"
	"encoding/binary"
)

// Thin returns a geometry of roughly that many vertices at most, for drawing. One that has more
// becomes a flat collection with every so many of them. It returns nil if the geometry is damaged.
func Thin(geometry []byte, most int) (_ []byte, thinned bool) {
	total := 0
	walker := Walker{Visit: func(path *Path) { total += path.Len() }}
	if _, err := walker.Walk(geometry); err != nil {
		return nil, false
	}
	if total <= most {
		return geometry, false
	}
	t := &thinning{step: (total + most - 1) / most, out: AppendHeader(nil, Type{Kind: GeometryCollection})}
	t.partsAt = len(t.out)
	t.out = AppendCount(t.out, 0)
	walker.Visit = t.visit
	_, _ = walker.Walk(geometry) // It has been walked once.
	return t.out, true
}

type thinning struct {
	out     []byte
	step    int
	owed    int // This counts the vertices that were seen, less those that the kept ones stand for.
	partsAt int // The count of parts is at this offset.
	ringsAt int // The count of the last polygon's rings is at this offset, which is zero if that was left out.
}

func (t *thinning) visit(path *Path) {
	// A path too short to earn a vertex of its own saves up with those that follow.
	t.owed += path.Len()
	if !path.Hole {
		t.ringsAt = 0
	}
	if t.owed <= 0 || path.Len() == 0 || (path.Hole && t.ringsAt == 0) {
		return
	}
	if !path.Hole {
		t.count(t.partsAt)
		t.out = AppendHeader(t.out, Type{Kind: path.Kind})
	}
	if path.Kind == Polygon && !path.Hole {
		t.ringsAt = len(t.out)
		t.out = AppendCount(t.out, 0)
	}
	if path.Kind == Polygon {
		t.count(t.ringsAt)
	}
	// The last vertex stays, and enough others for a ring to have an area.
	last := path.Len() - 1
	step := max(1, min(t.step, last/4))
	kept := (last+step-1)/step + 1
	if path.Kind != Point {
		t.out = AppendCount(t.out, kept)
	}
	for i := range kept {
		x, y := path.XY(min(i*step, last))
		t.out = AppendFloat(AppendFloat(t.out, x), y)
	}
	t.owed -= kept * t.step
}

func (t *thinning) count(at int) {
	binary.LittleEndian.PutUint32(t.out[at:], binary.LittleEndian.Uint32(t.out[at:])+1)
}

// MayBeThinned reports whether a geometry has the form that Thin gives to one that it has cut down.
func MayBeThinned(geometry []byte) bool {
	return bytes.HasPrefix(geometry, AppendHeader(nil, Type{Kind: GeometryCollection}))
}
