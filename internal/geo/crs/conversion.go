package crs

import (
	"maps"
	"math"
	"slices"

	"portolan/internal/geo/crs/registry"
	p "portolan/internal/geo/projection"
)

// conversion is a projection freed of the dialect it was written in.
type conversion struct {
	form       form // The form has only a name if the method is not supported.
	values     p.Parameters
	others     map[string]float64 // These parameters have no place in values.
	directions [2]string
}

func readConversion(op *operation) conversion {
	name := registry.Fold(op.Method.Name)
	c := conversion{form: formsByName()[name], directions: [2]string{"east", "north"}}
	if c.form.method == 0 {
		c.form = form{name: op.Method.Name}
	}
	c.values[p.Scale] = 1
	var given [len(c.values)]bool
	for _, parameter := range op.Parameters {
		slot, ok := slotOf(parameter.Name)
		if c.form.code == lambert1SPB && registry.Fold(parameter.Name) == registry.Fold(terms[8801].name) {
			slot = p.Lat1
		}
		if ok {
			c.values[slot], given[slot] = parameter.in(slotUnit(slot)), true
		} else if value := parameter.in(parameterUnit(parameter.Name)); value != 0 {
			if c.others == nil {
				c.others = map[string]float64{}
			}
			c.others[registry.Fold(parameter.Name)] = value
		}
	}
	c.fillIn(name, given[:])
	if len(c.others) > 0 && c.form.method != 0 { // The other parameters would change the method in some unknown way.
		c.form = form{name: op.Method.Name + " with " + slices.Min(slices.Collect(maps.Keys(c.others)))}
	}
	return c
}

// fillIn supplies what a dialect leaves to be understood.
func (c *conversion) fillIn(name string, given []bool) {
	v := &c.values
	fallBack := func(slot p.Parameter, value float64) {
		if !given[slot] {
			v[slot] = value
		}
	}
	switch c.form.method {
	case p.TransverseMercator:
		if c.form.code == southOriented || v[p.Scale] < 0 { // Esri turns the map by its scale.
			v[p.Scale], c.directions = math.Abs(v[p.Scale]), [2]string{"west", "south"}
		}
	case p.Mercator:
		if !given[p.Scale] {
			fallBack(p.Lat1, v[p.Lat0])
		}
		v[p.Lat0] = 0
	case p.LambertConic, p.Albers, p.EquidistantConic:
		fallBack(p.Lat1, v[p.Lat0])
		if name == "+lcc" && !given[p.Lat2] {
			fallBack(p.Lat0, v[p.Lat1])
		}
		if name != "+aea" && name != "+eqdc" {
			fallBack(p.Lat2, v[p.Lat1])
		}
	case p.Stereographic, p.PolarStereographic:
		if c.form.method == p.PolarStereographic || near(math.Abs(v[p.Lat0]), 90, angleTolerance) {
			fallBack(p.Lat1, v[p.Lat0])
			fallBack(p.Lat0, v[p.Lat1])
			c.form, v[p.Lat0] = formWithCode(polarA), math.Copysign(90, v[p.Lat0])
			v[p.Lat1] = math.Copysign(v[p.Lat1], v[p.Lat0])
		}
	case p.HotineNatural, p.HotineCentre:
		fallBack(p.Azimuth, 90)
		fallBack(p.GridAngle, v[p.Azimuth])
	case p.Krovak:
		fallBack(p.Azimuth, 30.2881397527778)
		fallBack(p.Lat1, 78.5)
		if c.others["xscale"] == 1 && v[p.GridAngle] == 0 {
			c.directions = [2]string{"south", "west"}
		}
		v[p.GridAngle] = 0
		delete(c.others, "xscale")
		delete(c.others, "yscale")
	case p.CylindricalEqualArea:
		if name == "behrmann" {
			fallBack(p.Lat1, 30)
		}
	}
}

func (c *conversion) isMercator() bool { return c.form.method == p.Mercator }
func (c *conversion) makeWebMercator() { c.form = formWithCode(webMercator) }

// standard returns the conversion in EPSG's terms, or nil if they cannot express it.
func (c *conversion) standard(system axes) *operation {
	f := c.variant(orient(system))
	if f.method == 0 {
		return nil
	}
	op := &operation{Name: "unknown", Method: named{f.name, epsg(f.code)}}
	for _, code := range f.terms {
		slot := terms[code].slot
		if f.code == lambert1SPB && code == 8801 {
			slot = p.Lat1
		}
		if f.method != p.EquidistantCylindrical || slot != p.Lat0 || c.values[slot] != 0 {
			op.Parameters = append(op.Parameters, parameter{terms[code].name, c.values[slot], slotUnit(slot), epsg(code)})
		}
	}
	hasScale := slices.ContainsFunc(f.terms, func(code int) bool { return terms[code].slot == p.Scale })
	if c.values[p.Scale] != 1 && !hasScale {
		op.Parameters = append(op.Parameters, parameter{terms[8805].name, c.values[p.Scale], unity, epsg(8805)})
	}
	return op
}

// variant chooses among the forms of a method the one that has room for the values.
func (c *conversion) variant(facing orientation) form {
	either := func(first bool, a, b int) form {
		if first {
			return formWithCode(a)
		}
		return formWithCode(b)
	}
	v := c.values
	switch c.form.method {
	case p.TransverseMercator:
		return either(facing.west && facing.south && v[p.Easting] == 0 && v[p.Northing] == 0, southOriented, 9807)
	case p.Mercator:
		return either(v[p.Lat1] == 0, mercatorA, mercatorB)
	case p.PolarStereographic:
		return either(v[p.Lat1] == v[p.Lat0], polarA, polarB)
	case p.Krovak:
		return either(facing.swapped, krovakSouth, krovakNorth)
	case p.LambertConic:
		if v[p.Lat1] == v[p.Lat2] && (v[p.Lat0] == v[p.Lat1] || v[p.Scale] != 1) {
			return either(v[p.Lat0] == v[p.Lat1], lambert1SP, lambert1SPB)
		}
		return either(v[p.Scale] == 1, lambert2SP, michigan)
	}
	return c.form
}

// settle rewrites the values so that the variants of a method can be compared.
func (c *conversion) settle(on p.Ellipsoid) {
	v, method := &c.values, c.form.method
	switch method {
	case p.Mercator:
		v[p.Scale], v[p.Lat1] = v[p.Scale]*method.ScaleOf(on, v[p.Lat1]), 0
	case p.PolarStereographic:
		v[p.Scale], v[p.Lat1] = v[p.Scale]*method.ScaleOf(on, v[p.Lat1]), v[p.Lat0]
	case p.LambertConic, p.LambertConicBelgium, p.Albers, p.EquidistantConic:
		v[p.Lat1], v[p.Lat2] = min(v[p.Lat1], v[p.Lat2]), max(v[p.Lat1], v[p.Lat2])
	case p.LambertAzimuthalSphere:
		if on.Flattening == 0 {
			c.form.method = p.LambertAzimuthal
		}
	}
}

// What programs round away: a centimetre or so on the ground.
const (
	angleTolerance  = 1e-7
	lengthTolerance = 0.01
	ratioTolerance  = 2e-9
)

func near(a, b, tolerance float64) bool { return math.Abs(a-b) <= tolerance }

func (c *conversion) same(other *conversion) bool {
	if c.form.method != other.form.method {
		return false
	}
	if c.form.method == 0 && registry.Fold(c.form.name) != registry.Fold(other.form.name) {
		return false
	}
	for slot, value := range c.values {
		difference, tolerance := value-other.values[slot], ratioTolerance
		switch slotUnit(p.Parameter(slot)) {
		case degree:
			difference, tolerance = math.Remainder(difference, 360), angleTolerance
		case metre:
			tolerance = lengthTolerance
		}
		if !near(difference, 0, tolerance) {
			return false
		}
	}
	return maps.EqualFunc(c.others, other.others, func(a, b float64) bool { return near(a, b, angleTolerance) })
}

// orientation says how x and y differ from easting and northing.
type orientation struct{ west, south, swapped bool }

// orient follows GDAL and GeoParquet: easting goes before northing whatever the
// definition says, and other axes, such as Krovak's southing and westing, keep their order.
func orient(system axes) orientation {
	if len(system.Axis) < 2 {
		return orientation{}
	}
	switch [2]string{system.Axis[0].Direction, system.Axis[1].Direction} {
	case [2]string{"west", "south"}:
		return orientation{west: true, south: true}
	case [2]string{"south", "west"}:
		return orientation{west: true, south: true, swapped: true}
	case [2]string{"west", "north"}, [2]string{"north", "west"}:
		return orientation{west: true}
	case [2]string{"east", "south"}:
		return orientation{south: true}
	}
	return orientation{}
}

func (c *conversion) centredOn(lon float64) bool {
	return near(math.Remainder(lon-c.values[p.Lon0], 360), 0, angleTolerance)
}
