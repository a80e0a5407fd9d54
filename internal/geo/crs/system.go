package crs

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"portolan/internal/geo/crs/registry"
	"portolan/internal/geo/projection"
)

const (
	wgs84Code = "EPSG:4326"
	wgs84Key  = "worldgeodeticsystem1984"
)

// wgs84Document spares the commonest system a look at the registry.
func wgs84Document() *document {
	return &document{
		Type: geographicType, Name: "WGS 84", identified: identifiedAs(wgs84Code),
		System: newAxes("ellipsoidal", degree, "north", "east"),
		Datum: &datum{
			Type: "GeodeticReferenceFrame", Name: "World Geodetic System 1984",
			Ellipsoid: newEllipsoid("WGS 84", 6378137, 298.257223563),
		},
		Area: &area{South: -90, West: -180, North: 90, East: 180},
	}
}

// system is what a document means for coordinates.
type system struct {
	flat *document // This is the horizontal part.
	kind string

	datum     string // This is the registry's key, or else the folded name. It is empty if the datum is unnamed.
	listed    bool   // The registry has the datum.
	ellipsoid projection.Ellipsoid
	meridian  float64             // The prime meridian is in degrees.
	shift     *projection.Helmert // The shift is nil if none is known.

	conversion conversion
	unit       float64 // The unit is in metres or radians. It is zero if the document has no axes.
	facing     orientation

	heights []height
}

// height is a part of a compound system other than the horizontal one.
type height struct {
	datum string
	unit  float64 // The unit is negative for depth.
}

func describe(doc *document) *system {
	switch {
	case doc.Source != nil:
		s := describe(doc.Source)
		s.shift = cmp.Or(boundShift(doc), s.shift)
		return s
	case len(doc.Components) > 0 && !slices.Contains(doc.Components, nil):
		s := describe(doc.Components[0])
		for _, part := range doc.Components[1:] {
			s.heights = append(s.heights, describeHeight(cmp.Or(part.Source, part)))
		}
		return s
	}
	s := &system{flat: doc, kind: doc.Type, facing: orient(doc.System)}
	if len(doc.System.Axis) > 0 {
		s.unit = doc.System.Axis[0].Unit.Factor
	}
	if s.kind == geodeticType && !strings.EqualFold(doc.System.Subtype, "Cartesian") && doc.angles().Type == degree.Type {
		s.kind = geographicType
	}
	s.readDatum(cmp.Or(doc.Base, doc))
	if doc.Conversion != nil {
		s.readConversion(doc.Conversion)
	}
	return s
}

func describeHeight(doc *document) height {
	h := height{datum: registry.VerticalKey(cmp.Or(doc.datum().Name, doc.Name))}
	if all := doc.System.Axis; len(all) > 0 {
		h.unit = all[0].Unit.Factor
		if all[0].Direction == "down" {
			h.unit = -h.unit
		}
	}
	return h
}

func (s *system) readDatum(geographic *document) {
	frame := geographic.datum()
	if frame.Meridian != nil {
		s.meridian = frame.Meridian.Longitude.in(degree)
	}
	if e := frame.Ellipsoid; e != nil {
		s.ellipsoid.SemiMajor = cmp.Or(e.SemiMajor.in(metre), e.Radius.in(metre))
		if minor := e.SemiMinor.in(metre); minor != 0 {
			s.ellipsoid.Flattening = 1 - minor/s.ellipsoid.SemiMajor
		} else if e.InverseFlattening != 0 {
			s.ellipsoid.Flattening = 1 / e.InverseFlattening
		}
	}
	s.datum = registry.Fold(frame.Name)
	if strings.HasPrefix(s.datum, "unknown") || s.datum == "unnamed" {
		s.datum = ""
	} else if s.datum == "" {
		s.datum = frame.Name // The name is in a script that Fold drops.
	}
	adopted := s.adopt(frame.Name)
	if !adopted && geographic.ownCode() != "" {
		if listed := lookUp(geographic.ownCode()); listed != nil {
			s.adopt(listed.datum().Name)
		}
	}
}

// adopt takes the registry's datum of that name, if it has the same ellipsoid.
func (s *system) adopt(name string) bool {
	found, ok := registry.Datum{Key: wgs84Key, SemiMajor: 6378137, InverseFlattening: 298.257223563}, true
	if !slices.Contains([]string{wgs84Key, "wgs1984", "wgs84"}, registry.Fold(name)) {
		found, ok = registry.FindDatum(name)
	}
	shape := projection.Ellipsoid{SemiMajor: found.SemiMajor}
	if found.InverseFlattening != 0 {
		shape.Flattening = 1 / found.InverseFlattening
	}
	if !ok || !sameEllipsoid(shape, s.ellipsoid) {
		return false
	}
	s.datum, s.listed = found.Key, true
	if found.ToWGS84 != nil {
		s.shift = (*projection.Helmert)(found.ToWGS84)
	}
	return true
}

func (s *system) readConversion(op *operation) {
	s.conversion = readConversion(op)
	s.conversion.settle(s.ellipsoid)
	// Before Web Mercator had a name it was written as Mercator on a sphere.
	sphere := projection.Ellipsoid{SemiMajor: projection.WGS84.SemiMajor}
	method := s.conversion.form.method
	if s.ellipsoid == sphere && (method == projection.Mercator || method == projection.WebMercator) {
		s.conversion.makeWebMercator()
		s.datum, s.listed = wgs84Key, true
		s.ellipsoid, s.shift = projection.WGS84, nil
	}
}

// complete reports whether the document said enough to compare and use the system.
func (s *system) complete() bool {
	hasMethod := s.flat.Conversion != nil && s.flat.Conversion.Method.Name != ""
	return s.ellipsoid.SemiMajor > 0 && s.unit > 0 && (s.kind == geographicType || hasMethod)
}

func sameEllipsoid(a, b projection.Ellipsoid) bool {
	const tolerance = 0.05 // This is in metres.
	return near(a.SemiMajor, b.SemiMajor, tolerance) &&
		near(a.Flattening*a.SemiMajor, b.Flattening*b.SemiMajor, tolerance)
}

// sameUnit tells the US survey foot from the international one, which is two millionths shorter.
func sameUnit(a, b float64) bool { return near(a, b, 1e-7*math.Abs(a)) }

func (s *system) same(other *system) bool {
	return s.sameGrid(other) && s.datum == other.datum && (s.listed || s.sameShift(other)) &&
		slices.EqualFunc(s.heights, other.heights, sameHeight)
}

func sameHeight(a, b height) bool {
	return a.datum == b.datum && sameUnit(a.unit, b.unit)
}

// sameGrid compares all but the names of datums and the heights.
func (s *system) sameGrid(other *system) bool {
	return s.complete() && other.complete() && s.kind == other.kind &&
		s.facing == other.facing && sameUnit(s.unit, other.unit) &&
		sameEllipsoid(s.ellipsoid, other.ellipsoid) && near(s.meridian, other.meridian, angleTolerance) &&
		s.conversion.same(&other.conversion)
}

// sameShift is true if either has none, because Esri's WKT cannot carry one.
func (s *system) sameShift(other *system) bool {
	if s.shift == nil || other.shift == nil {
		return true
	}
	return slices.EqualFunc(s.shift[:], other.shift[:], func(a, b float64) bool { return near(a, b, 1e-3) })
}

func (s *system) onEarth() bool {
	size := s.ellipsoid.SemiMajor
	return size == 0 || size > 6.3e6 && size < 6.4e6 && s.ellipsoid.Flattening >= 0 && s.ellipsoid.Flattening < 0.01
}

func (s *system) isLonLat() bool {
	inDegrees := s.kind == geographicType && s.unit == degree.Factor
	return inDegrees && s.meridian == 0 && s.facing == orientation{} && s.onEarth()
}

// shifted reports whether the datum is known to lie more than a few metres from WGS 84.
func (s *system) shifted() bool {
	if s.shift == nil || s.ellipsoid.SemiMajor == 0 {
		return false
	}
	const metresPerArcSecond, metresPerMillionth, few = 31, 6.4, 10
	h, size := s.shift, func(v []float64) float64 { return math.Sqrt(v[0]*v[0] + v[1]*v[1] + v[2]*v[2]) }
	squash := math.Abs(s.ellipsoid.Flattening-projection.WGS84.Flattening) * s.ellipsoid.SemiMajor
	return size(h[:3])+metresPerArcSecond*size(h[3:6])+metresPerMillionth*math.Abs(h[6])+squash > few
}

func (s *system) nearWGS84() bool { return s.isLonLat() && !s.shifted() }
