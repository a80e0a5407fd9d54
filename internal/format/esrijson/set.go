package esrijson

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"

	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

type field struct{ Name, Type, Alias string }

// dimensions says what the numbers after a vertex's x and y are.
type dimensions struct{ HasZ, HasM bool }

// featureSet is what a file says beside its features.
type featureSet struct {
	dimensions
	fields        []field
	fieldsAreLate bool // they follow a feature, whose values were therefore taken without them
	isSpatial     bool
	truncated     bool

	system  crs.CRS
	written string // the last spatial reference
}

// read takes account of a member that follows so many features. The key is empty where a new feature set starts.
func (s *featureSet) read(key string, value json.RawMessage, features int) error {
	switch key {
	case "": // Of pages that were saved end to end, only the last says whether more follow.
		s.truncated = false
	case "fields":
		s.fieldsAreLate = s.fields == nil && features > 0
		return json.Unmarshal(value, &s.fields)
	case "geometryType":
		s.isSpatial = string(value) != "null"
	case "hasZ":
		return json.Unmarshal(value, &s.HasZ)
	case "hasM":
		return json.Unmarshal(value, &s.HasM)
	case "exceededTransferLimit":
		s.truncated = string(value) == "true" || string(value) == `"true"`
	case "spatialReference":
		return s.readSystem(value)
	case "error":
		return rows.Invalidf("the service answered with an error, %.200s; download it again", value)
	case "transform":
		if string(value) != "null" {
			return rows.Invalidf("its coordinates are rounded to a screen's pixels; query without quantizationParameters")
		}
	}
	return nil
}

func (s *featureSet) check(features int) error {
	if !s.truncated {
		return nil
	}
	return rows.Invalidf("it is truncated: it has exceededTransferLimit, so its %d features are only a part; "+
		"download all the pages into one file, or store this one without its rows with --raw", features)
}

func (s *featureSet) readSystem(value json.RawMessage) error {
	if string(value) == s.written || value == nil {
		return nil
	}
	var reference struct {
		WKID, LatestWKID json.Number
		WKT, WKT2        string
	}
	if err := json.Unmarshal(value, &reference); err != nil {
		return err
	}
	system := cmp.Or(registered(reference.LatestWKID), registered(reference.WKID))
	definition := cmp.Or(reference.WKT2, reference.WKT)
	if !system.Known() && definition != "" {
		system, _ = crs.Parse(definition) // One that cannot be read is unknown, of which the publisher is told.
	}
	if s.system.Known() && system.Known() && !system.Equal(s.system) {
		return fmt.Errorf("it is in %s, after others in %s", system, s.system)
	}
	s.system, s.written = cmp.Or(s.system, system), string(value)
	return nil
}

// registered returns the CRS with a well-known ID, or an unknown one. The higher IDs are Esri's own.
func registered(id json.Number) crs.CRS {
	number, _ := id.Int64() // It is zero if there is none.
	system := crs.CRS{Code: fmt.Sprint("EPSG:", number)}
	switch {
	case number == 102100: // This is Esri's older ID for Web Mercator.
		system.Code = "EPSG:3857"
	case number > math.MaxInt16:
		system.Code = fmt.Sprint("ESRI:", number)
	}
	if system.Check() != nil {
		return crs.CRS{}
	}
	return system
}
