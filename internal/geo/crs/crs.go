// Package crs reads, identifies and compares coordinate reference systems, and
// places their coordinates on the globe.
package crs

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
)

// CRS is a coordinate reference system. The zero value is an unknown one.
type CRS struct {
	Code       string `json:"code,omitempty"`       // A code looks like "EPSG:28992".
	Definition string `json:"definition,omitempty"` // A definition is PROJJSON, WKT or a PROJ string.
}

// Default is the CRS of GeoParquet data that names none.
var Default = CRS{Code: "OGC:CRS84"}

// codePattern matches an authority and a code, with any version between them, bare or as an OGC URN or URL.
var codePattern = regexp.MustCompile(`(?i)^(?:urn:ogc:def:crs:|https?://www\.opengis\.net/def/crs/)?` +
	`([a-z][a-z0-9_]*)[:/](?:[0-9.]*[:/])?([a-z0-9_]+)$`)

var initPattern = regexp.MustCompile(`^\+init=(\S+)(?:\s+\+(?:no_defs|wktext|type=crs))*$`)

// Parse reads PROJJSON, WKT, a PROJ string, or a code such as "EPSG:4326", "srid:5070"
// or "28992". A definition that names no code gets that of the registered system it
// equals, if there is one.
func Parse(text string) (CRS, error) {
	text = strings.TrimSpace(strings.Trim(text, "\ufeff\x00"))
	if code, ok := parseCode(text); ok {
		return CRS{Code: code}, nil
	}
	doc, err := readDefinition(text)
	if err != nil {
		return CRS{}, err
	}
	c := CRS{Code: doc.code(), Definition: text}
	if c.isProjJSON() {
		if doc.Type == "" { // It has only an identifier, or nothing at all.
			return CRS{Code: c.Code}, nil
		}
		var compact bytes.Buffer
		_ = json.Compact(&compact, []byte(text)) // It has just been read.
		c.Definition = compact.String()
	}
	if c.Code == "" {
		c.Code = identify(doc)
	}
	return c, nil
}

func parseCode(text string) (code string, ok bool) {
	if match := initPattern.FindStringSubmatch(text); match != nil {
		text = match[1]
	} else if text != "" && strings.Trim(text, "0123456789") == "" {
		text = "srid:" + text
	}
	match := codePattern.FindStringSubmatch(text)
	if match == nil || match[1] == "projjson" {
		return "", false
	}
	authority := strings.ToUpper(match[1])
	if authority == "SRID" {
		if match[2] == "0" {
			return "", true
		}
		authority = "EPSG"
	}
	return authority + ":" + strings.ToUpper(match[2]), true
}

// Known reports whether anything is known about the CRS.
func (c CRS) Known() bool { return c != CRS{} }

// Check returns an error, as a clause, if the CRS is only a code and that is not registered.
func (c CRS) Check() error {
	if !c.Known() {
		return nil
	}
	return c.resolve().err
}

// isProjJSON reports whether the definition is PROJJSON.
func (c CRS) isProjJSON() bool { return strings.HasPrefix(c.Definition, "{") }

// String names the CRS for a message.
func (c CRS) String() string {
	switch {
	case c.Code != "":
		return c.Code
	case projStart.MatchString(c.Definition):
		return fmt.Sprintf("the custom CRS %.200q", c.Definition)
	case c.Definition != "":
		return fmt.Sprintf("the custom CRS %q", c.resolve().doc.name())
	}
	return "an unknown CRS"
}

// Equal reports whether coordinates mean the same in both. The order of the axes makes
// no difference, since x is always the easting or longitude, and nor does an axis for
// height above the ellipsoid. A vertical datum does.
func (c CRS) Equal(other CRS) bool {
	return c == other || c.spelling() == other.spelling() || c.resolve().same(other.resolve().system)
}

// spelling is the same for two that are equal without having to be understood.
func (c CRS) spelling() string {
	switch {
	case c.Code == wgs84Code:
		return Default.Code
	case c.Code == "" && c.isProjJSON():
		return essence(c.Definition)
	}
	return cmp.Or(c.Code, strings.Join(strings.Fields(c.Definition), ""))
}

// IsLonLat reports whether coordinates are degrees east of Greenwich and north of
// the equator. The datum is ignored, which moves a place by a few hundred metres
// at most.
func (c CRS) IsLonLat() bool { return c.resolve().isLonLat() }

// Area returns the west, south, east and north of where the CRS is meant to be used.
// West is the greater for an area that crosses the antimeridian.
func (c CRS) Area() (box [4]float64, ok bool) {
	r := c.resolve()
	a := r.doc.Area
	if a == nil {
		listed := r.registered()
		if listed == nil && len(r.heights) > 0 {
			listed = registered(r.flat)
		}
		if listed == nil || listed.Area == nil {
			return box, false
		}
		a = listed.Area
	}
	return [4]float64{a.West, a.South, a.East, a.North}, true
}

// GeoParquet returns the value of the "crs" key that describes c in a geo footer,
// or nil if the key is to be left out.
func (c CRS) GeoParquet() json.RawMessage {
	r := c.resolve()
	switch {
	case c.isProjJSON():
		return json.RawMessage(c.Definition)
	case c.Equal(Default) && len(r.flat.System.Axis) == 2:
		return nil
	}
	if whole := r.projJSON(); whole != nil {
		return whole
	}
	var value any
	if c.Code != "" { // DuckDB reads an identifier alone, and refuses a file whose CRS is text.
		value = identifiedAs(c.Code)
	} else if c.Known() {
		value = c.Definition
	}
	data, _ := json.Marshal(value) // Strings and numbers always encode.
	return data
}

// NorthFirst reports whether the system's authority puts the latitude or the northing first, as
// OGC's services then do.
func (c CRS) NorthFirst() bool {
	axes := c.resolve().flat.System.Axis
	if len(axes) < 2 || strings.HasPrefix(c.Code, "OGC:") {
		return false
	}
	first, second := axes[0], axes[1]
	if first.Direction == second.Direction { // Both axes of a polar system run along meridians.
		return strings.EqualFold(first.Name, "northing")
	}
	return first.Direction == "north" && second.Direction == "east"
}
