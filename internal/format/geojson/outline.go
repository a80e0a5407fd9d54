package geojson

import (
	"strings"

	"portolan/internal/format/rows"
)

// ErrEsri marks a file that is Esri JSON.
var ErrEsri = rows.Unreadf("it is Esri JSON")

// outline is what the members of an object show it to be.
type outline struct {
	kind              string // its "type"
	content           bool   // it has a member that only features and geometries have
	stac, esri, style bool   // it has a member that is typical of STAC, of Esri JSON, or of a map style
	listed            bool   // it has features, or is one of them
	shaped            bool   // it has a "geometry"
	layered           bool   // one of its layers has an Esri feature set
}

func (o *outline) see(key string) {
	switch key {
	case "geometry":
		o.content, o.shaped = true, true
	case "properties", "coordinates", "geometries":
		o.content = true
	case "stac_version":
		o.stac = true
	case "attributes", "spatialReference", "geometryType", "objectIdFieldName", "displayFieldName":
		o.esri = true
	case "features":
		o.listed = true
	case "layers":
		o.style = true
	}
}

func (o *outline) isFeature() bool {
	return strings.EqualFold(o.kind, "Feature") || kindOf([]byte(o.kind)) != 0
}

func (o *outline) isCollection() bool { return strings.EqualFold(o.kind, "FeatureCollection") }

func (o *outline) notData() error {
	switch {
	case o.stac:
		return rows.NotDataf("it is a STAC document")
	case o.kind == "Topology":
		return rows.Unreadf("it is TopoJSON, which is not read; convert it to GeoJSON")
	case o.esri && (o.listed || o.shaped):
		return ErrEsri
	case o.layered:
		return rows.Unreadf("it is an Esri feature collection, which is not read; save each featureSet as a file")
	case o.style:
		return rows.NotDataf("it is a map style or other settings, not GeoJSON")
	}
	return rows.NotDataf("it is JSON, but not GeoJSON")
}
