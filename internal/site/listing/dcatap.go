package listing

import (
	"fmt"
	"strconv"

	"portolan/internal/base/layout"
	"portolan/internal/base/mediatype"
	"portolan/internal/site/stacdoc"
)

const (
	apStart     = `{"dct:identifier":"`
	authorities = "http://publications.europa.eu/resource/authority/"
)

// DCATAP is catalog.jsonld, in DCAT-AP 3. Its context is in the file, so a reader fetches nothing.
var DCATAP = Format{
	Name: layout.DCATAP, MediaType: "application/ld+json",
	Lists: []List{{Start: Always(apStart), Lines: apDataset}},
	Frame: func(c Catalog, lists [][][]byte) ([]byte, error) {
		return OpenJSON(Object{
			"@context": apContext(), "@type": "dcat:Catalog", "@id": c.Own(layout.DCATAP),
			"dct:title": clip(c.Outline.Title, titleRunes), "dct:description": clip(c.Outline.Description, textRunes),
			"dct:publisher": agent(c.Publisher), "foaf:homepage": resource("foaf:Document", c.Own(layout.Landing)),
		}, "dcat:dataset", lists[0])
	},
}

func apContext() Object {
	context := Object{
		"adms": "http://www.w3.org/ns/adms#", "dcat": "http://www.w3.org/ns/dcat#", "dct": "http://purl.org/dc/terms/",
		"foaf": "http://xmlns.com/foaf/0.1/", "gsp": "http://www.opengis.net/ont/geosparql#",
		"skos": "http://www.w3.org/2004/02/skos/core#", "spdx": "http://spdx.org/rdf/terms#",
		"vcard": "http://www.w3.org/2006/vcard/ns#", "xsd": "http://www.w3.org/2001/XMLSchema#",
	}
	for kind, properties := range map[string][]string{
		"@id":                    {"dcat:accessURL", "dcat:downloadURL", "vcard:hasEmail"},
		"xsd:dateTime":           {"dct:issued", "dct:modified", "dcat:startDate", "dcat:endDate"},
		"xsd:nonNegativeInteger": {"dcat:byteSize"},
		"xsd:hexBinary":          {"spdx:checksumValue"},
		"gsp:wktLiteral":         {"dcat:bbox"},
	} {
		for _, property := range properties {
			context[property] = Object{"@type": kind}
		}
	}
	return context
}

func resource(kind, address string) Object { return node(kind, "@id", Object{"@id": address}) }

func agent(name string) Object { return node("foaf:Agent", "foaf:name", Object{"foaf:name": name}) }

func apDataset(in Catalog, c Collection) ([][]byte, error) {
	current, offered := c.Current()
	if !offered {
		return nil, nil
	}
	page := in.Href(c.Path(layout.Landing))
	contact, mailto := c.contact()
	dataset := Object{
		"@id": in.Href(c.Path("")), "@type": "dcat:Dataset", "dcat:version": current.Number,
		"dct:title": c.Title(), "dct:description": c.description(), "dcat:keyword": c.keywords(),
		"dct:issued": c.issued().Format(timeFormat), "dct:modified": c.Modified().Format(timeFormat),
		"dct:publisher":     agent(c.provider("producer", "host").Name),
		"dcat:contactPoint": node("vcard:Kind", "vcard:fn", Object{"vcard:fn": contact, "vcard:hasEmail": mailto}),
		"dcat:landingPage":  resource("foaf:Document", page),
		"dct:accessRights":  resource("dct:RightsStatement", authorities+"access-right/PUBLIC"),
		"dct:spatial":       node("dct:Location", "dcat:bbox", Object{"dcat:bbox": wktOf(c.Outline.BBox())}),
		"dcat:distribution": apDistributions(in, c, page),
	}
	start, end := c.Outline.Period()
	if start+end != "" {
		dataset["dct:temporal"] = Object{"@type": "dct:PeriodOfTime", "dcat:startDate": start, "dcat:endDate": end}
	}
	return JSONLine(apStart, c.ID, dataset)
}

// wktOf returns a box as a polygon, or as two if it crosses the antimeridian. It is "" for no box.
func wktOf(box []float64) string {
	if box == nil {
		return ""
	}
	ring := func(west, east float64) string {
		return fmt.Sprintf("((%[1]f %[2]f,%[3]f %[2]f,%[3]f %[4]f,%[1]f %[4]f,%[1]f %[2]f))", west, box[1], east, box[3])
	}
	if box[0] > box[2] {
		return "MULTIPOLYGON(" + ring(box[0], 180) + "," + ring(-180, box[2]) + ")"
	}
	return "POLYGON" + ring(box[0], box[2])
}

func apDistributions(in Catalog, c Collection, page string) (all []Object) {
	for _, d := range c.downloads(in) {
		all = append(all, apDownload(d))
	}
	if len(all) == 0 { // Only a distribution can state the licence.
		all = append(all, Object{"dct:title": "How to get the data", "dcat:accessURL": page})
	}
	for _, distribution := range all {
		distribution["@type"] = "dcat:Distribution"
		distribution["dct:license"] = resource("dct:LicenseDocument", c.license(in))
		if c.Retirement() != "" {
			distribution["adms:status"] = Object{
				"@id": authorities + "distribution-status/DEPRECATED", "@type": "skos:Concept", "skos:prefLabel": "Deprecated",
			}
		}
		stacdoc.Filled(distribution)
	}
	return all
}

// fileTypes has the European Union's names of formats, by media type.
var fileTypes = map[string]string{
	mediatype.Parquet: "PARQUET", mediatype.JSON: "JSON", "application/geo+json": "GEOJSON", "text/csv": "CSV",
	"application/geopackage+sqlite3": "GPKG", "application/vnd.shp": "SHP", "application/zip": "ZIP",
	"image/tiff": "TIFF", "application/pdf": "PDF", "application/gml+xml": "GML", mediatype.Of(".kml"): "KML",
	mediatype.Of(".xlsx"): "XLSX",
}

func apDownload(d stacdoc.Download) Object {
	distribution := Object{
		"dct:title": d.Name, "dcat:accessURL": d.Href, "dcat:downloadURL": d.Href,
		"dcat:mediaType": resource("dct:MediaType", "https://www.iana.org/assignments/media-types/"+d.MediaType),
		"spdx:checksum": node("spdx:Checksum", "spdx:checksumValue", Object{
			"spdx:checksumValue": d.SHA256,
			"spdx:algorithm":     resource("spdx:ChecksumAlgorithm", "spdx:checksumAlgorithm_sha256"),
		}),
	}
	if fileTypes[d.MediaType] != "" {
		distribution["dct:format"] = resource("dct:MediaTypeOrExtent", authorities+"file-type/"+fileTypes[d.MediaType])
	}
	if d.Size >= 0 {
		distribution["dcat:byteSize"] = strconv.FormatInt(d.Size, 10)
	}
	return distribution
}
