package crs

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// projEllipsoids are semi-major axes and inverse flattenings.
var projEllipsoids = map[string][2]float64{
	"WGS84": {6378137, 298.257223563}, "GRS80": {6378137, 298.257222101}, "WGS72": {6378135, 298.26},
	"WGS66": {6378145, 298.25}, "NWL9D": {6378145, 298.25},
	"GRS67": {6378160, 298.247167427}, "aust_SA": {6378160, 298.25},
	"airy": {6377563.396, 299.3249646}, "mod_airy": {6377340.189, 299.3249646}, "intl": {6378388, 297},
	"bessel": {6377397.155, 299.1528128}, "bess_nam": {6377483.865, 299.1528128}, "krass": {6378245, 298.3},
	"clrk66": {6378206.4, 294.978698213898}, "clrk80": {6378249.145, 293.4663}, "clrk80ign": {6378249.2, 293.466021293627},
	"evrst30": {6377276.345, 300.8017}, "evrst48": {6377304.063, 300.8017}, "evrst56": {6377301.243, 300.8017},
	"evrst69": {6377295.664, 300.8017}, "evrstSS": {6377298.556, 300.8017}, "helmert": {6378200, 298.3},
	"IAU76": {6378140, 298.257}, "GSK2011": {6378136.5, 298.2564151}, "PZ90": {6378136, 298.25784},
	"fschr60m": {6378155, 298.3}, "hough": {6378270, 297}, "danish": {6377019.2563, 300}, "sphere": {6370997, 0},
}

// projDatums are the codes of geographic systems on the datums that +datum can name.
var projDatums = map[string]string{
	"nad83": "EPSG:4269", "nad27": "EPSG:4267", "ggrs87": "EPSG:4121", "potsdam": "EPSG:4314", "carthage": "EPSG:4223",
	"hermannskogel": "EPSG:4312", "ire65": "EPSG:4299", "nzgd49": "EPSG:4272", "osgb36": "EPSG:4277", "wgs84": "EPSG:4326",
}

var projMeridians = map[string]float64{
	"greenwich": 0, "lisbon": -9.13190611111111, "paris": 2.33722917, "bogota": -74.0809166666667, "madrid": -3.687375,
	"rome": 12.4523333333333, "bern": 7.43958333333333, "jakarta": 106.807719444444, "ferro": -17.6666666666667,
	"brussels": 4.367975, "stockholm": 18.0582777777778, "athens": 23.7163375, "oslo": 10.7229166666667,
	"copenhagen": 12.577875,
}

var projUnits = map[string]float64{
	"m": 1, "km": 1000, "dm": 0.1, "cm": 0.01, "mm": 0.001, "kmi": 1852,
	"in": 0.0254, "ft": 0.3048, "yd": 0.9144, "mi": 1609.344, "ch": 20.1168, "link": 0.201168,
	"us-ft": 1200. / 3937, "us-yd": 3600. / 3937, "us-mi": 6336000. / 3937, "ind-yd": 0.91439523,
}

// projTerms are the EPSG codes of the parameters.
var projTerms = map[string]int{
	"lat_0": 8801, "lon_0": 8802, "lonc": 8802, "k": 8805, "k_0": 8805, "x_0": 8806, "y_0": 8807,
	"lat_1": 8823, "lat_ts": 8823, "lat_2": 8824, "alpha": 8813, "gamma": 8814, "h_0": 1039,
}

// projString holds the options that have not been read yet, and the first error.
type projString struct {
	options map[string]string
	err     error
}

// projIgnored are the options that do not bear on horizontal coordinates.
var projIgnored = []string{
	"no_defs", "wktext", "type", "over", "lon_wrap", "approx", "title", "vunits", "geoidgrids", "geoid_crs",
}

var spacedEquals = regexp.MustCompile(`\s*=\s*`)

func readProjString(text string) (*document, error) {
	s := &projString{options: map[string]string{}}
	for word := range strings.FieldsSeq(spacedEquals.ReplaceAllString(text, "=")) {
		key, value, _ := strings.Cut(strings.TrimPrefix(word, "+"), "=")
		if _, repeated := s.options[key]; !repeated {
			s.options[key] = cmp.Or(value, "true")
		}
	}
	for _, key := range projIgnored {
		s.take(key)
	}
	method := s.take("proj")
	shift := s.towgs84()
	doc := s.geographic()
	if !slices.Contains([]string{"longlat", "latlong", "lonlat", "latlon"}, method) {
		doc = s.projected(method, doc)
	}
	return bind(doc, shift), s.err
}

func (s *projString) take(key string) string {
	defer delete(s.options, key)
	return s.options[key]
}

func (s *projString) refuse(key, value string) {
	if s.err == nil {
		s.err = fmt.Errorf("its PROJ string has +%.30s=%.30s, which is not understood", key, value)
	}
}

var sexagesimal = regexp.MustCompile(`^([-+]?)([0-9.]+)[dD°]?(?:([0-9.]+)'?)?(?:([0-9.]+)"?)?([NSEWnsew]?)$`)

// number takes an option that is a decimal, or an angle such as 7d26'22.5"E. It is zero if absent.
func (s *projString) number(key string) float64 {
	text := s.take(key)
	value, ok := finite(cmp.Or(text, "0"))
	match := sexagesimal.FindStringSubmatch(text)
	if !ok && match != nil {
		degrees, valid := finite(match[2])
		minutes, _ := finite(match[3])
		seconds, _ := finite(match[4])
		value, ok = degrees+minutes/60+seconds/3600, valid
		if strings.ContainsAny(match[1]+match[5], "-SWsw") {
			value = -value
		}
	}
	if !ok {
		s.refuse(key, text)
	}
	return value
}

// choice takes an option that names one of a table's values.
func choice[T any](s *projString, key string, table map[string]T, usual T) T {
	name := s.take(key)
	for known, value := range table {
		if strings.EqualFold(known, name) {
			return value
		}
	}
	if name != "" {
		s.refuse(key, name)
	}
	return usual
}

func (s *projString) towgs84() []float64 {
	text := s.take("towgs84")
	if text == "" {
		return nil
	}
	values, fields := make([]float64, 7), strings.SplitN(text, ",", 7)
	for i, field := range fields {
		value, ok := finite(field)
		if !ok || len(fields) != 3 && len(fields) != 7 {
			s.refuse("towgs84", text)
		}
		values[i] = value
	}
	return values
}

func (s *projString) geographic() *document {
	code := choice(s, "datum", projDatums, "")
	if code == "" && s.options["ellps"]+s.options["a"]+s.options["R"] == "" {
		code = wgs84Code // PROJ assumes the same.
	}
	frame := datum{Name: "unknown", Ellipsoid: s.ellipsoid()}
	if code == wgs84Code {
		frame = *wgs84Document().Datum
	} else if code != "" {
		frame = *lookUp(code).datum()
	}
	frame.Type = "GeodeticReferenceFrame"
	longitude, named := projMeridians[strings.ToLower(s.options["pm"])]
	if !named {
		longitude = s.number("pm")
	}
	name := cmp.Or(s.take("pm"), "unknown")
	if longitude != 0 {
		frame.Meridian = &meridian{name, measure{Value: longitude}}
	}
	system := newAxes("ellipsoidal", degree, "east", "north")
	return &document{Type: geographicType, Name: "unknown", Datum: &frame, System: system}
}

func (s *projString) ellipsoid() *ellipsoid {
	name := cmp.Or(s.options["ellps"], "unknown")
	size := choice(s, "ellps", projEllipsoids, [2]float64{})
	major := cmp.Or(s.number("a"), size[0])
	inverse := cmp.Or(s.number("rf"), size[1])
	if f := s.number("f"); f > 1e-9 {
		inverse = 1 / f
	}
	if minor := s.number("b"); minor == major {
		inverse = 0
	} else if minor != 0 {
		inverse = major / (major - minor)
	}
	if radius := s.number("R"); radius != 0 {
		major, inverse = radius, 0
	}
	return newEllipsoid(name, major, inverse)
}

func (s *projString) projected(method string, base *document) *document {
	length := cmp.Or(s.number("to_meter"), choice(s, "units", projUnits, 1))
	directions := choice(s, "axis", map[string][]string{
		"enu": {"east", "north"}, "neu": {"north", "east"}, "wsu": {"west", "south"}, "swu": {"south", "west"},
		"wnu": {"west", "north"}, "esu": {"east", "south"},
	}, []string{"east", "north"})
	if s.take("czech") != "" {
		directions = []string{"west", "south"}
	}
	doc := &document{Type: projectedType, Name: "unknown", Base: base}
	doc.System = newAxes("Cartesian", unit{metre.Type, "unknown", length}.tidy(), directions...)
	unshifted := s.take("nadgrids") == "@null"
	verbatim := s.verbatim(method)
	c := readConversion(s.operation(method))
	shape := base.Datum.Ellipsoid
	if unshifted && c.isMercator() && shape.Radius.Value == 6378137 {
		c.makeWebMercator()
		base.Datum = wgs84Document().Datum
	}
	doc.Conversion = cmp.Or(c.standard(doc.System), verbatim)
	return doc
}

// verbatim returns the options that are left as PROJ writes those of a method that has no other name.
func (s *projString) verbatim(method string) *operation {
	op, words := &operation{Name: "unknown"}, []string{"PROJ", method}
	for _, key := range slices.Sorted(maps.Keys(s.options)) {
		if value, numeric := finite(s.options[key]); numeric {
			op.Parameters = append(op.Parameters, parameter{Name: key, Value: value, Unit: unity})
		} else {
			words = append(words, strings.TrimSuffix(key+"="+s.options[key], "=true"))
		}
	}
	op.Method.Name = strings.Join(words, " ")
	return op
}

// operation takes all the options that are left.
func (s *projString) operation(method string) *operation {
	op := &operation{Name: "unknown", Method: named{Name: "+" + method}}
	s.expand(method, &op.Method.Name)
	for _, key := range slices.Sorted(maps.Keys(s.options)) {
		if code, known := projTerms[key]; known {
			t := terms[code]
			op.Parameters = append(op.Parameters, parameter{t.name, s.number(key), slotUnit(t.slot), epsg(code)})
		} else if s.take(key) != "0" {
			op.Method.Name = "PROJ " + method
		}
	}
	return op
}

// expand spells out the options that stand for others, or for another method.
func (s *projString) expand(method string, name *string) {
	hemisphere := func(north, south string) string {
		if s.take("south") != "" {
			return south
		}
		return north
	}
	switch method {
	case "utm":
		text := s.take("zone")
		zone, _ := strconv.Atoi(text)
		if zone < 1 || zone > 60 {
			s.refuse("zone", text)
		}
		maps.Copy(s.options, map[string]string{
			"lon_0": strconv.Itoa(6*zone - 183), "k_0": "0.9996", "x_0": "500000", "y_0": hemisphere("0", "1e7"),
		})
	case "ups":
		maps.Copy(s.options, map[string]string{"lat_0": hemisphere("90", "-90"), "k_0": "0.994", "x_0": "2e6", "y_0": "2e6"})
	case "krovak":
		given := s.options
		s.options = map[string]string{"lat_0": "49.5", "lon_0": "24.8333333333333", "k": "0.9999"}
		maps.Copy(s.options, given)
	case "omerc":
		if s.take("no_uoff")+s.take("no_off") != "" {
			*name = formWithCode(9812).name
		}
	case "laea":
		if s.take("R_A") != "" {
			*name = formWithCode(1027).name
		}
	case "mill":
		if s.take("R_A") == "" {
			*name = "PROJ mill"
		}
	case "merc", "stere":
		// A parallel that is true to scale overrides any scale factor.
		parallel, _ := finite(s.options["lat_ts"])
		if parallel != 0 && parallel*parallel != 90*90 {
			s.take("k")
			s.take("k_0")
		}
	}
}
