package crs

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"portolan/internal/geo/crs/registry"
)

// otherCodes are codes in use that no authority issued.
var otherCodes = map[string]string{
	"CRS:84": "OGC:CRS84", "CRS:83": "OGC:CRS83", "CRS:27": "OGC:CRS27", "OGC:84": "OGC:CRS84",
	"OGC:CRS84H": "OGC:CRS84h", "OSGEO:41001": "EPSG:3857",
}

// lookUp returns the registry's definition of a code, or nil. Its parts are shared, and must not be changed.
func lookUp(code string) *document {
	if code == "" {
		return nil
	}
	if other, ok := otherCodes[code]; ok {
		code = other
	}
	entry, ok := registry.Find(code)
	number, epsg := strings.CutPrefix(code, "EPSG:")
	if !ok && epsg { // Files often credit Esri's codes to EPSG.
		entry, ok = registry.Find("ESRI:" + number)
	}
	if !ok {
		return nil
	}
	return assemble(entry)
}

var pieces sync.Map // It maps the registry's keys to documents.

func piece(key string) *document {
	doc, ok := pieces.Load(key)
	if !ok {
		doc = new(document)
		_ = json.Unmarshal([]byte(registry.Piece(key)), doc) // PROJ wrote it.
		pieces.Store(key, doc)
	}
	return doc.(*document)
}

func assemble(entry registry.System) *document {
	doc := *piece(entry.Piece)
	doc.Name, doc.identified = entry.Name, identifiedAs(entry.Code)
	if box := entry.Area; len(box) == 4 {
		doc.Area = &area{West: box[0], South: box[1], East: box[2], North: box[3]}
	}
	if entry.Base == "" {
		return &doc
	}
	base := lookUp(entry.Base)
	if base == nil {
		base = new(*piece(entry.Base))
	}
	base.Area = nil
	if doc.Type == compoundType {
		doc.Components = append([]*document{base}, doc.Components...)
		return &doc
	}
	doc.Base = base
	doc.Conversion = &operation{entry.Conversion, doc.Conversion.Method, slices.Clone(doc.Conversion.Parameters)}
	for i, value := range entry.Values {
		doc.Conversion.Parameters[i].Value = value
	}
	return &doc
}

// identify returns the code of a registered system that means the same as a document, or "".
func identify(doc *document) string {
	s := describe(doc)
	if !s.listed || !s.complete() {
		return ""
	}
	dimensions := len(s.flat.System.Axis)
	if dimensions == 2 && s.same(describe(wgs84Document())) {
		return wgs84Code
	}
	best, bestRank := "", -1
	for entry := range registry.OnDatum(s.datum) {
		if !s.resembles(piece(entry.Piece), entry.Values) {
			continue
		}
		other := describe(assemble(entry))
		if !s.same(other) || len(other.flat.System.Axis) != dimensions {
			continue
		}
		sameOrder := other.flat.System.Axis[0].Direction == s.flat.System.Axis[0].Direction
		if rank := rank(entry, doc.name(), sameOrder); rank > bestRank {
			best, bestRank = entry.Code, rank
		}
	}
	return best
}

// resembles rules out most candidates before they are assembled: by type and by longitude.
func (s *system) resembles(shell *document, values []float64) bool {
	if len(s.heights) > 0 || shell.Type != s.kind {
		return len(s.heights) > 0 && shell.Type == compoundType
	}
	for i, value := range values {
		p := shell.Conversion.Parameters[i]
		p.Value = value
		if strings.HasPrefix(p.Name, "Longitude of natural") && !s.conversion.centredOn(p.in(degree)) {
			return false
		}
	}
	return true
}

// rank orders codes that all mean the same, such as two that differ in the order of their axes.
func rank(entry registry.System, name string, sameOrder bool) (rank int) {
	name = registry.Fold(name)
	named := name != "" && (name == registry.Fold(entry.Name) || name == registry.Fold(entry.EsriName))
	for _, merit := range []bool{!entry.Deprecated, named, strings.HasPrefix(entry.Code, "EPSG:"), sameOrder} {
		rank *= 2
		if merit {
			rank++
		}
	}
	return rank
}
