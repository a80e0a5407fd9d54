package geo

import (
	"encoding/binary"
	"math"
	"slices"

	"portolan/internal/geo/crs"
	"portolan/internal/geo/wkb"
)

// Real reports whether a vertex is a place. NaN marks an empty point, and values
// near the largest float are how some servers write "no data".
func Real(x, y float64) bool {
	const largest = 1e30
	return math.Abs(x) < largest && math.Abs(y) < largest
}

// Survey accumulates the extent and the types of WKB geometries. The zero Survey
// knows no CRS.
type Survey struct {
	Extent *Extent
	NoData int64 // NoData counts the vertices left out of Extent, other than empty points.

	// Edges is nil if they are straight. Otherwise Extent holds them whole, within ±180, and the datum is not shifted.
	Edges *Geodesic

	types  []wkb.Type
	walker wkb.Walker

	locator *locator // This is nil if the coordinates cannot be placed.
	asIs    bool     // Extent is in WGS 84 so far, so the locator is not needed yet.
}

// NewSurvey returns a survey that also finds where on the globe the geometries are.
func NewSurvey(system crs.CRS) *Survey {
	l := newLocator(system)
	return &Survey{locator: l, asIs: l != nil && system.NearWGS84()}
}

// LonLat returns the extent of the vertices in WGS 84. It is nil if there are none, if
// the CRS is unknown or unsupported, or if any vertex has no place in it.
func (s *Survey) LonLat() *Extent {
	switch {
	case s.locator == nil:
		return nil
	case !s.asIs && s.Edges == nil:
		return s.locator.result()
	case s.Extent == nil || !s.Extent.CouldBeDegrees():
		return nil
	}
	return new(*s.Extent)
}

// locate starts the locator with the extent so far, once that can no longer be taken for WGS 84 as it is.
func (s *Survey) locate() {
	if s.asIs {
		s.locator.include(s.Extent)
		s.asIs = false
	}
}

// Add measures one geometry.
func (s *Survey) Add(geometry []byte) error {
	ring := wkb.OnlyRing(geometry)
	if len(ring) > 0 && s.Edges == nil && s.covers(ring) {
		return nil
	}
	if s.walker.Visit == nil {
		s.walker.Visit = s.addPath
	}
	t, err := s.walker.Walk(geometry)
	if err == nil && !slices.Contains(s.types, t) {
		s.types = append(s.types, t)
	}
	return err
}

// covers reports whether a polygon of one flat ring adds nothing to what has been seen,
// as is true of nearly every one. A NaN fails each comparison.
func (s *Survey) covers(ring []byte) bool {
	e := s.Extent
	if e == nil || (s.locator != nil && !s.asIs) || !slices.Contains(s.types, wkb.Type{Kind: wkb.Polygon}) {
		return false
	}
	at := func(b []byte) float64 { return math.Float64frombits(binary.LittleEndian.Uint64(b)) }
	west, east := e.MinX, e.MaxX
	south, north := e.MinY, e.MaxY
	if at(ring) < e.Gap[1] {
		if east > e.Gap[0] {
			east = e.Gap[0]
		}
	} else if west < e.Gap[1] {
		west = e.Gap[1]
	}
	for ; len(ring) >= wkb.VertexBytes; ring = ring[wkb.VertexBytes:] {
		x, y := at(ring), at(ring[8:])
		if x >= west && x <= east && y >= south && y <= north {
			continue
		}
		return false
	}
	return true
}

func (s *Survey) addPath(p *wkb.Path) {
	minX, minY, maxX, maxY, sum := p.Bounds()
	if Real(minX, minY) && Real(maxX, maxY) && !math.IsNaN(sum) {
		s.addBounded(p, rect{minX, minY, maxX, maxY})
		return
	}
	bounds := noRect
	for i := range p.Len() {
		x, y := p.XY(i)
		if Real(x, y) {
			bounds = bounds.with(x, y)
		} else if !math.IsNaN(x) || !math.IsNaN(y) {
			s.NoData++
		}
	}
	if bounds != noRect {
		s.addBounded(p, bounds)
	}
}

func (s *Survey) addBounded(p *wkb.Path, r rect) {
	if s.Edges != nil {
		s.Edges.Boxes(p, s.addBox)
		return
	}
	if s.locator != nil && (!s.asIs || r.maxX > 180+overshoot || r.minX < -180-overshoot) {
		s.locate()
		s.locator.addPath(p, r)
	}
	s.addBox(r.minX, r.minY, r.maxX, r.maxY)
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

// Merge adds what another survey of the same CRS found.
func (s *Survey) Merge(other *Survey) {
	s.NoData += other.NoData
	for _, t := range other.types {
		if !slices.Contains(s.types, t) {
			s.types = append(s.types, t)
		}
	}
	if other.Extent == nil {
		return
	}
	if s.locator != nil && s.Edges == nil && (!s.asIs || !other.asIs) {
		s.locate()
		found := other.LonLat()
		s.locator.include(found)
		s.locator.lost = s.locator.lost || found == nil
	}
	s.Extent = Union(s.Extent, new(*other.Extent)) // It takes a copy, because Add changes the extent.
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
		for dimensions := range uint32(4) {
			t := wkb.TypeOf(1000*dimensions + uint32(kind))
			if t.String() == name {
				return []string{t.Single().String()}
			}
		}
	}
	return nil
}
