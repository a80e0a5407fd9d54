// Package crs identifies coordinate reference systems.
package crs

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// CRS is a coordinate reference system. The zero value is an unknown one.
type CRS struct {
	Code       string `json:"code,omitempty"`       // such as "EPSG:28992"
	Definition string `json:"definition,omitempty"` // PROJJSON or WKT
}

// Default is the CRS of GeoParquet data that names none.
var Default = CRS{Code: "OGC:CRS84"}

var codePattern = regexp.MustCompile(`(?i)^(?:urn:ogc:def:crs:|https?://www\.opengis\.net/def/crs/)?([a-z][a-z0-9_]*)[:/](?:[0-9.]*[:/])?([a-z0-9_]+)$`)

// Parse reads PROJJSON, WKT, or a code such as "EPSG:4326" or "srid:5070".
func Parse(text string) (CRS, error) {
	text = strings.TrimSpace(text)
	if match := codePattern.FindStringSubmatch(text); match != nil && match[1] != "projjson" {
		authority := strings.ToUpper(match[1])
		if authority == "SRID" {
			if match[2] == "0" {
				return CRS{}, nil
			}
			authority = "EPSG"
		}
		return CRS{Code: authority + ":" + strings.ToUpper(match[2])}, nil
	}
	if strings.HasPrefix(text, "{") {
		return parseProjJSON(text)
	}
	if wktKeyword(text) != "" {
		return CRS{Code: wktCode(text), Definition: text}, nil
	}
	return CRS{}, fmt.Errorf("%.60q is neither PROJJSON, WKT nor a code such as EPSG:4326", text)
}

// Known reports whether anything is known about the CRS.
func (c CRS) Known() bool { return c != CRS{} }

// IsProjJSON reports whether the definition is PROJJSON.
func (c CRS) IsProjJSON() bool { return strings.HasPrefix(c.Definition, "{") }

// String names the CRS for a message.
func (c CRS) String() string {
	switch {
	case c.Code != "":
		return c.Code
	case c.IsProjJSON():
		return fmt.Sprintf("the custom CRS %q", decodeProjJSON(c.Definition).Name)
	case c.Definition != "":
		return fmt.Sprintf("the custom CRS %q", wktName(c.Definition))
	}
	return "an unknown CRS"
}

// Equal reports whether coordinates mean the same in both.
func (c CRS) Equal(other CRS) bool { return c == other || c.identity() == other.identity() }

func (c CRS) identity() string {
	switch {
	case c.Code == "EPSG:4326": // GeoParquet puts longitude first, whatever the CRS says
		return Default.Code
	case c.Code == "" && c.IsProjJSON():
		return essence(c.Definition)
	}
	return cmp.Or(c.Code, strings.Join(strings.Fields(c.Definition), ""))
}

// lonLatCodes are systems in Greenwich degrees that files often name by code alone.
var lonLatCodes = []string{
	"OGC:CRS84", "OGC:CRS84H", "OGC:CRS83", "EPSG:4326", "EPSG:4979", "EPSG:4269", "EPSG:4258",
	"EPSG:4283", "EPSG:7844", "EPSG:4167", "EPSG:4617", "EPSG:4674", "EPSG:4490", "EPSG:6668",
}

// IsLonLat reports whether coordinates are degrees east of Greenwich and north of
// the equator. The datum is ignored, which moves a place by a few hundred metres
// at most.
func (c CRS) IsLonLat() bool {
	switch {
	case slices.Contains(lonLatCodes, c.Code):
		return true
	case c.IsProjJSON():
		return decodeProjJSON(c.Definition).isLonLat()
	}
	return wktIsLonLat(c.Definition)
}

// GeoParquet returns the value of the "crs" key that describes c in a geo footer,
// or nil if the key is to be left out.
func (c CRS) GeoParquet() json.RawMessage {
	var value any
	switch authority, code, hasCode := strings.Cut(c.Code, ":"); {
	case c.IsProjJSON():
		return json.RawMessage(c.Definition)
	case c.Equal(Default):
		return nil
	case hasCode:
		// Whole PROJJSON would take a CRS database. DuckDB reads its identifier alone,
		// and refuses a file whose CRS is text.
		id := map[string]any{"authority": authority, "code": code}
		if number, err := strconv.Atoi(code); err == nil {
			id["code"] = number
		}
		value = map[string]any{"id": id}
	case c.Known():
		value = c.Definition
	}
	data, _ := json.Marshal(value) // only strings and numbers
	return data
}
