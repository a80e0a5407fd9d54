package geo

import (
	"math"
	"slices"

	"portolan/internal/wkb"
)

// Real reports whether a vertex is a place. NaN marks an empty point, and values
// near the largest float are how some servers write "no data".
func Real(x, y float64) bool {
	const largest = 1e30
	return math.Abs(x) < largest && math.Abs(y) < largest
}

// Survey accumulates the extent and the types of WKB geometries.
type Survey struct {
	Extent *Extent
	NoData int64 // vertices left out of Extent, other than empty points

	types  []wkb.Type
	walker wkb.Walker
}

// Add measures one geometry.
func (s *Survey) Add(geometry []byte) error {
	if s.walker.Visit == nil {
		s.walker.Visit = s.addPath
	}
	t, err := s.walker.Walk(geometry)
	if err == nil && !slices.Contains(s.types, t) {
		s.types = append(s.types, t)
	}
	return err
}

func (s *Survey) addPath(p *wkb.Path) {
	if minX, minY, maxX, maxY, sum := p.Bounds(); Real(minX, minY) && Real(maxX, maxY) && !math.IsNaN(sum) {
		s.addBox(minX, minY, maxX, maxY)
		return
	}
	minX, minY, maxX, maxY := math.Inf(1), math.Inf(1), math.Inf(-1), math.Inf(-1)
	for i := range p.Len() {
		if x, y := p.XY(i); Real(x, y) {
			minX, minY, maxX, maxY = min(minX, x), min(minY, y), max(maxX, x), max(maxY, y)
		} else if !math.IsNaN(x) || !math.IsNaN(y) {
			s.NoData++
		}
	}
	if minX <= maxX {
		s.addBox(minX, minY, maxX, maxY)
	}
}

func (s *Survey) addBox(minX, minY, maxX, maxY float64) {
	e := s.Extent
	switch {
	case e == nil:
		s.Extent = new(box(minX, minY, maxX, maxY))
	case minX >= e.MinX && minY >= e.MinY && maxX <= e.MaxX && maxY <= e.MaxY && (minX >= e.Gap[1] || maxX <= e.Gap[0]):
		// Nearly every geometry lies within what has been seen.
	default:
		e.add(new(box(minX, minY, maxX, maxY)))
	}
}

// Merge adds what another survey found.
func (s *Survey) Merge(other *Survey) {
	s.Extent = Union(s.Extent, other.Extent)
	s.NoData += other.NoData
	for _, t := range other.types {
		if !slices.Contains(s.types, t) {
			s.types = append(s.types, t)
		}
	}
}

// Types returns the names of the types seen, sorted.
func (s *Survey) Types() []string { return s.names(func(t wkb.Type) wkb.Type { return t }) }

// SingleTypes is Types with each multi form counted as its single form.
func (s *Survey) SingleTypes() []string { return s.names(wkb.Type.Single) }

// HasMeasures reports whether any geometry has M values.
func (s *Survey) HasMeasures() bool {
	return slices.ContainsFunc(s.types, func(t wkb.Type) bool { return t.M })
}

func (s *Survey) names(as func(wkb.Type) wkb.Type) []string {
	names := make([]string, len(s.types))
	for i, t := range s.types {
		names[i] = as(t).String()
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// SingleType returns the single form of a type such as "MultiPolygon Z" as a list
// of one, or none if the name is not a type's.
func SingleType(name string) []string {
	for kind := wkb.Point; kind <= wkb.GeometryCollection; kind++ {
		for dims := range 4 {
			if t := (wkb.Type{Kind: kind, Z: dims&1 != 0, M: dims&2 != 0}); t.String() == name {
				return []string{t.Single().String()}
			}
		}
	}
	return nil
}
