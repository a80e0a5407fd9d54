package crs

import (
	"errors"
	"fmt"
	"math"

	"portolan/internal/geo/projection"
)

// ToLonLat returns a function from the CRS's x and y to WGS 84 degrees, which are NaN for
// a point that has no place. Without grids it is good to some metres, and where no shift
// is known for the datum, to some hundreds. The error is a clause that says why there is
// no such function.
func (c CRS) ToLonLat() (func(x, y float64) (lon, lat float64), error) { return c.resolve().toLonLat() }

// NearWGS84 reports whether coordinates are WGS 84 degrees as they stand, as far as
// ToLonLat can tell.
func (c CRS) NearWGS84() bool { return c.resolve().nearWGS84() }

// UnitLength returns the length in metres of one unit of x, on the equator if it is an
// angle. It is zero if that is not known.
func (c CRS) UnitLength() float64 {
	r := c.resolve()
	if r.kind == geographicType {
		return r.unit * projection.WGS84.SemiMajor
	}
	return r.unit
}

func (s *system) obstacle() error {
	switch {
	case s.kind == engineeringType:
		return errors.New("it is a local system, with no stated place on the Earth")
	case !s.onEarth():
		return errors.New("its ellipsoid is not the Earth's")
	case s.kind == geodeticType:
		return errors.New("it is geocentric, not geographic or projected")
	case s.kind != geographicType && s.flat.Conversion == nil && s.kind != projectedType:
		return errors.New("it is neither geographic nor projected")
	case s.kind == geographicType && s.unit > 0:
		return nil
	case !s.complete() || s.conversion.values[projection.Scale] <= 0:
		return errors.New("its definition is incomplete")
	case s.kind != projectedType || s.conversion.form.method == 0:
		return fmt.Errorf("its projection, %.80q, is not supported", s.conversion.form.name)
	}
	return nil
}

func (s *system) transformer() (func(x, y float64) (lon, lat float64), error) {
	if err := s.obstacle(); err != nil {
		return nil, err
	}
	scale, invert := s.unit/degree.Factor, onGlobe
	if s.kind == projectedType {
		scale, invert = s.unit, s.conversion.form.method.Inverse(s.ellipsoid, s.conversion.values)
	}
	shifted := s.shifted()
	return func(x, y float64) (float64, float64) {
		x, y = s.facing.apply(x*scale, y*scale)
		lon, lat := invert(x, y)
		lon = wrap(lon + s.meridian)
		// A map that is cut at the antimeridian or a pole stays so.
		if shifted && math.Abs(lat) < 90 {
			movedLon, movedLat := s.shift.Apply(s.ellipsoid, lon, lat)
			lat = movedLat
			if math.Abs(lon) < 180 {
				lon = wrap(movedLon)
			}
		}
		return lon, lat
	}, nil
}

func (o orientation) apply(x, y float64) (easting, northing float64) {
	if o.swapped {
		x, y = y, x
	}
	if o.west {
		x = -x
	}
	if o.south {
		y = -y
	}
	return x, y
}

// onGlobe accepts longitudes that run to 360, and the overshoot that clipping leaves.
func onGlobe(lon, lat float64) (float64, float64) {
	const slack = 0.01
	if math.Abs(lon) <= 360+slack && math.Abs(lat) <= 90+slack {
		return lon, max(-90, min(90, lat))
	}
	return math.NaN(), math.NaN()
}

// wrap brings a longitude within ±180, without sending a rounded edge to the other side.
func wrap(lon float64) float64 {
	const rounding = 5e-4
	size := math.Abs(lon)
	switch {
	case size <= 180:
		return lon
	case size <= 180+rounding:
		return math.Copysign(180, lon)
	}
	return math.Remainder(lon, 360)
}
