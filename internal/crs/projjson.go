package crs

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// projJSON holds the few parts of a PROJJSON document that identify it.
type projJSON struct {
	Type       string       `json:"type"`
	Name       string       `json:"name"`
	ID         *identifier  `json:"id"`
	IDs        []identifier `json:"ids"`
	SourceCRS  *projJSON    `json:"source_crs"`
	Components []projJSON   `json:"components"`
	Datum      datum        `json:"datum"`
	Ensemble   datum        `json:"datum_ensemble"`
	System     struct {
		Axis []struct {
			Unit any `json:"unit"`
		} `json:"axis"`
	} `json:"coordinate_system"`
}

type identifier struct {
	Authority string          `json:"authority"`
	Code      json.RawMessage `json:"code"` // a number or a string
}

type datum struct {
	Ellipsoid struct {
		SemiMajor any `json:"semi_major_axis"`
		Radius    any `json:"radius"`
	} `json:"ellipsoid"`
	PrimeMeridian struct {
		Longitude any `json:"longitude"`
	} `json:"prime_meridian"`
}

func parseProjJSON(text string) (CRS, error) {
	var doc projJSON
	var compact bytes.Buffer
	if err := json.Unmarshal([]byte(text), &doc); err != nil {
		return CRS{}, fmt.Errorf("it is not PROJJSON: %w", err)
	}
	if doc.Type == "" { // only an identifier, or nothing at all
		return CRS{Code: doc.code()}, nil
	}
	err := json.Compact(&compact, []byte(text))
	return CRS{Code: doc.code(), Definition: compact.String()}, err
}

// decodeProjJSON reads a definition that parseProjJSON has accepted.
func decodeProjJSON(text string) (doc projJSON) {
	_ = json.Unmarshal([]byte(text), &doc)
	return doc
}

func (p projJSON) code() string {
	id := p.ID
	if id == nil && len(p.IDs) > 0 {
		id = &p.IDs[0]
	}
	switch {
	case id != nil && id.Authority != "":
		return strings.ToUpper(id.Authority + ":" + strings.Trim(string(id.Code), `"`))
	case p.SourceCRS != nil: // a bound CRS only adds a hint for changing datum
		return p.SourceCRS.code()
	}
	return ""
}

func (p projJSON) isLonLat() bool {
	switch {
	case p.SourceCRS != nil:
		return p.SourceCRS.isLonLat()
	case len(p.Components) > 0:
		return p.Components[0].isLonLat()
	case p.Type != "GeographicCRS" && p.Type != "GeodeticCRS", len(p.System.Axis) == 0:
		return false
	}
	unit := p.System.Axis[0].Unit
	if described, ok := unit.(map[string]any); ok {
		unit = described["name"]
	}
	name, _ := unit.(string)
	return strings.HasPrefix(strings.ToLower(name), "degree") && p.Datum.isGreenwich() && p.Ensemble.isGreenwich()
}

// isGreenwich is false for another prime meridian and for another planet.
func (d datum) isGreenwich() bool {
	for _, size := range []any{d.Ellipsoid.SemiMajor, d.Ellipsoid.Radius} {
		if metres, ok := size.(float64); ok && (metres < 6.3e6 || metres > 6.4e6) {
			return false
		}
	}
	return d.PrimeMeridian.Longitude == nil || d.PrimeMeridian.Longitude == 0.0
}

// essence returns a definition without the parts that differ between the
// programs that write it.
func essence(text string) string {
	var doc map[string]any
	_ = json.Unmarshal([]byte(text), &doc)
	delete(doc, "name")
	dropRemarks(doc)
	data, _ := json.Marshal(doc) // it came from JSON
	return string(data)
}

func dropRemarks(value any) {
	switch v := value.(type) {
	case map[string]any:
		for _, key := range []string{"$schema", "scope", "area", "bbox", "usages", "remarks", "members", "accuracy", "id", "ids"} {
			delete(v, key)
		}
		for _, child := range v {
			dropRemarks(child)
		}
	case []any:
		for _, child := range v {
			dropRemarks(child)
		}
	}
}
