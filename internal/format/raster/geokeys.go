package raster

import (
	"fmt"
	"strings"

	"portolan/internal/geo/crs"
)

const (
	keyModelType          = 1024
	keyRasterType         = 1025
	keyCitation           = 1026
	keyGeographic         = 2048
	keyGeographicCitation = 2049
	keyDatum              = 2050
	keyMeridian           = 2051
	keyAngularUnit        = 2054
	keyAngularUnitSize    = 2055
	keyEllipsoid          = 2056
	keySemiMajor          = 2057
	keySemiMinor          = 2058
	keyInverseFlattening  = 2059
	keyMeridianLongitude  = 2061
	keyToWGS84            = 2062
	keyProjected          = 3072
	keyProjectedCitation  = 3073
	keyProjection         = 3074
	keyMethod             = 3075
	keyLinearUnit         = 3076
	keyLinearUnitSize     = 3077
	keyParallel1          = 3078
	keyParallel2          = 3079
	keyOriginLongitude    = 3080
	keyOriginLatitude     = 3081
	keyFalseEasting       = 3082
	keyFalseNorthing      = 3083
	keyFalseLongitude     = 3084
	keyFalseLatitude      = 3085
	keyOriginEasting      = 3086
	keyOriginNorthing     = 3087
	keyCenterLongitude    = 3088
	keyCenterLatitude     = 3089
	keyCenterEasting      = 3090
	keyCenterNorthing     = 3091
	keyOriginScale        = 3092
	keyCenterScale        = 3093
	keyAzimuth            = 3094
	keyPoleLongitude      = 3095
	keyGridAngle          = 3096

	modelProjected  = 1
	modelGeographic = 2
	modelGeocentric = 3
	pixelIsPoint    = 2
	userDefined     = 32767
)

// geoKeys is a GeoTIFF's keys, by the kind of their values.
type geoKeys struct {
	codes   map[int]int
	numbers map[int][]float64
	texts   map[int]string
}

func (t *tiff) geoKeys(d *directory) (geoKeys, error) {
	k := geoKeys{map[int]int{}, map[int][]float64{}, map[int]string{}}
	words, err := t.uints(d.fields[tagGeoKeys])
	if err != nil || len(words) == 0 {
		return k, err
	}
	doubles, err := t.floats(d.fields[tagGeoDoubles])
	if err != nil {
		return k, err
	}
	data, err := t.bytes(d.fields[tagGeoText])
	if err != nil {
		return k, err
	}
	if len(words) < 4 || words[3] > uint64(len(words)/4-1) {
		return k, damaged(d.fields[tagGeoKeys].at, "it has fewer GeoTIFF keys than it claims")
	}
	text := string(data)
	for entries := words[4 : 4+4*words[3]]; len(entries) > 0; entries = entries[4:] {
		key := int(uint16(entries[0]))
		count, value := int(uint16(entries[2])), int(uint16(entries[3]))
		switch entries[1] {
		case 0:
			k.codes[key] = value
		case tagGeoKeys:
			if value < len(words) {
				k.codes[key] = int(uint16(words[value]))
			}
		case tagGeoDoubles:
			if value+count > len(doubles) {
				return k, damaged(d.fields[tagGeoKeys].at, fmt.Sprintf("GeoTIFF key %d points past its values", key))
			}
			k.numbers[key] = doubles[value : value+count]
		case tagGeoText: // Writers often get the lengths of these wrong by one.
			k.texts[key] = text[min(value, len(text)):min(value+count, len(text))]
		}
	}
	return k, nil
}

// code returns a key's value if that is a registered code, or else zero.
func (k geoKeys) code(key int) int {
	if k.codes[key] >= userDefined {
		return 0
	}
	return k.codes[key]
}

// number returns the value of the first of the keys that is there.
func (k geoKeys) number(keys ...int) (float64, bool) {
	for _, key := range keys {
		values := k.numbers[key]
		if len(values) > 0 {
			return values[0], true
		}
	}
	return 0, false
}

// crs returns the system that the keys name or define in full, or else an unknown one.
func (k geoKeys) crs() crs.CRS {
	model := k.codes[keyModelType]
	if model == 0 && k.codes[keyProjected]+k.codes[keyProjection]+k.codes[keyMethod] == 0 {
		model = modelGeographic
	}
	code, definition := k.code(keyProjected), k.projectedWKT()
	switch model {
	case modelGeocentric:
		return crs.CRS{}
	case modelGeographic:
		code, definition = k.code(keyGeographic), k.geographicWKT()
	}
	spellings := []string{k.esriWKT(), definition}
	if code != 0 {
		spellings = []string{fmt.Sprintf("EPSG:%d", code)}
	}
	for _, spelling := range spellings {
		c, err := crs.Parse(spelling)
		if err == nil {
			return c
		}
	}
	return crs.CRS{}
}

func (k geoKeys) esriWKT() string {
	for _, key := range []int{keyProjectedCitation, keyCitation, keyGeographicCitation} {
		if _, wkt, found := strings.Cut(k.texts[key], "ESRI PE String = "); found {
			return strings.ToValidUTF8(wkt[:strings.LastIndexByte(wkt, ']')+1], "?")
		}
	}
	return ""
}
