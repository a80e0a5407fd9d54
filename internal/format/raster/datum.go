package raster

import (
	"cmp"
	"fmt"
	"math"
	"strconv"
	"strings"
)

type ellipsoid struct {
	name                         string
	semiMajor, inverseFlattening float64
}

// ellipsoids are by EPSG code.
var ellipsoids = map[int]ellipsoid{
	7001: {"Airy 1830", 6377563.396, 299.3249646},
	7002: {"Airy Modified 1849", 6377340.189, 299.3249646},
	7003: {"Australian National Spheroid", 6378160, 298.25},
	7004: {"Bessel 1841", 6377397.155, 299.1528128},
	7008: {"Clarke 1866", 6378206.4, 294.978698213898},
	7011: {"Clarke 1880 (IGN)", 6378249.2, 293.466021293627},
	7012: {"Clarke 1880 (RGS)", 6378249.145, 293.465},
	7019: {"GRS 1980", 6378137, 298.257222101},
	7022: {"International 1924", 6378388, 297},
	7024: {"Krassowsky 1940", 6378245, 298.3},
	7030: {"WGS 84", 6378137, 298.257223563},
	7035: {"Sphere", 6371000, 0},
	7043: {"WGS 72", 6378135, 298.26},
}

// datums are by the EPSG code of their geographic system.
var datums = map[int]struct {
	name      string
	ellipsoid int
}{
	4148: {"Hartebeesthoek94", 7030},
	4149: {"CH1903", 7004},
	4150: {"CH1903+", 7004},
	4167: {"New_Zealand_Geodetic_Datum_2000", 7019},
	4171: {"Reseau_Geodesique_Francais_1993", 7019},
	4230: {"European_Datum_1950", 7022},
	4258: {"European_Terrestrial_Reference_System_1989", 7019},
	4267: {"North_American_Datum_1927", 7008},
	4269: {"North_American_Datum_1983", 7019},
	4277: {"OSGB_1936", 7001},
	4283: {"Geocentric_Datum_of_Australia_1994", 7019},
	4284: {"Pulkovo_1942", 7024},
	4289: {"Amersfoort", 7004},
	4301: {"Tokyo", 7004},
	4314: {"Deutsches_Hauptdreiecksnetz", 7004},
	4322: {"World_Geodetic_System_1972", 7043},
	4326: {"WGS_1984", 7030},
	4617: {"NAD83_Canadian_Spatial_Reference_System", 7019},
	4674: {"Sistema_de_Referencia_Geocentrico_para_las_AmericaS_2000", 7019},
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', -1, 64) }

func authority(code int) string {
	if code == 0 {
		return ""
	}
	return fmt.Sprintf(`,AUTHORITY["EPSG","%d"]`, code)
}

// geographicWKT spells out the keys' geographic system. It is empty unless that has a
// known ellipsoid and is in degrees: writers disagree on what other units apply to.
func (k geoKeys) geographicWKT() string {
	const datumOverSystem, greenwich = 2000, 8901
	system := k.code(keyGeographic)
	datum := datums[cmp.Or(system, k.code(keyDatum)-datumOverSystem)]
	shape := k.ellipsoid(datum.ellipsoid)
	meridian, given := k.number(keyMeridianLongitude)
	if !(shape.semiMajor > 0) || !k.inDegrees() || !given && cmp.Or(k.code(keyMeridian), greenwich) != greenwich {
		return ""
	}
	meridianName := "Greenwich"
	if meridian != 0 {
		meridianName = "unknown"
	}
	name := cmp.Or(datum.name, "unknown")
	return fmt.Sprintf(`GEOGCS[%q,DATUM[%q,SPHEROID[%q,%s,%s]%s%s],PRIMEM[%q,%s],UNIT["degree",0.0174532925199433]%s]`,
		name, name, cmp.Or(shape.name, "unknown"), decimal(shape.semiMajor), decimal(shape.inverseFlattening),
		k.shift(), authority(k.code(keyDatum)), meridianName, decimal(meridian), authority(system))
}

func (k geoKeys) ellipsoid(ofDatum int) ellipsoid {
	if known, ok := ellipsoids[cmp.Or(k.code(keyEllipsoid), ofDatum)]; ok {
		return known
	}
	major, _ := k.number(keySemiMajor)
	if inverse, ok := k.number(keyInverseFlattening); ok {
		return ellipsoid{"", major, inverse}
	}
	minor, ok := k.number(keySemiMinor)
	switch {
	case !ok:
		return ellipsoid{}
	case minor == major:
		return ellipsoid{"", major, 0}
	default:
		return ellipsoid{"", major, major / (major - minor)}
	}
}

func (k geoKeys) inDegrees() bool {
	const degree, anyDegree = 9102, 9122
	size, ok := k.number(keyAngularUnitSize)
	if ok && k.code(keyAngularUnit) == 0 {
		return math.Abs(size-math.Pi/180) < 1e-9
	}
	unit := k.codes[keyAngularUnit]
	return unit == 0 || unit == degree || unit == anyDegree
}

func (k geoKeys) shift() string {
	values := k.numbers[keyToWGS84]
	if len(values) != 3 && len(values) != 7 {
		return ""
	}
	terms := []string{"0", "0", "0", "0", "0", "0", "0"}
	for i, v := range values {
		terms[i] = decimal(v)
	}
	return ",TOWGS84[" + strings.Join(terms, ",") + "]"
}
