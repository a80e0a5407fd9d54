// Package mediatype names the media type of a file by its extension. The table is
// fixed, because the system's differs from one machine to the next.
package mediatype

import (
	"cmp"
	"path"
	"slices"
	"strings"
)

// The types that other packages name.
const (
	JSON     = "application/json"
	Markdown = "text/markdown"
	Parquet  = "application/vnd.apache.parquet"
	PNG      = "image/png"
	Avro     = "application/avro"
	PMTiles  = "application/vnd.pmtiles"
)

var byExtension = map[string]string{
	".parquet": Parquet, ".geoparquet": Parquet, ".avro": Avro, ".json": JSON, ".md": Markdown, ".png": PNG,
	".geojson": "application/geo+json", ".geojsons": "application/geo+json-seq",
	".geojsonl": "application/geo+json-seq", ".ndjson": "application/x-ndjson", ".jsonl": "application/x-ndjson",
	".prj": "text/plain", ".cpg": "text/plain", ".csvt": "text/plain", ".js": "text/javascript",
	".css":  "text/css",
	".gpkg": "application/geopackage+sqlite3", ".fgb": "application/vnd.flatgeobuf",
	".shp": "application/vnd.shp", ".shx": "application/vnd.shx", ".dbf": "application/vnd.dbf",
	".csv": "text/csv", ".tsv": "text/tab-separated-values", ".txt": "text/plain", ".text": "text/plain",
	".tif": "image/tiff; application=geotiff", ".tiff": "image/tiff; application=geotiff", ".jp2": "image/jp2",
	".pmtiles": PMTiles, ".laz": "application/vnd.laszip", ".nc": "application/netcdf",
	".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".webp": "image/webp", ".gif": "image/gif", ".svg": "image/svg+xml",
	".pdf": "application/pdf", ".xml": "application/xml", ".html": "text/html", ".yaml": "application/yaml",
	".kml": "application/vnd.google-earth.kml+xml", ".zip": "application/zip", ".gz": "application/gzip",
	".kmz": "application/vnd.google-earth.kmz", ".gml": "application/gml+xml", ".gpx": "application/gpx+xml",
	".xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

// Of returns the media type of a file name.
func Of(name string) string { return cmp.Or(byExtension[extension(name)], "application/octet-stream") }

// IsDocument reports whether a file is for people to read.
func IsDocument(name string) bool {
	return slices.Contains([]string{".md", ".txt", ".pdf", ".html"}, extension(name))
}

// HoldsRows reports whether a file is in a tabular format that Portolan does not read.
func HoldsRows(name string) bool {
	unread := []string{
		".xlsb", ".xls", ".ods", ".topojson", ".gdbtable", ".osm", ".dxf", ".spatialite", ".feather", ".arrow",
	}
	packed := []string{".csv.gz", ".tsv.gz", ".geojson.gz", ".geojsonl.gz", ".gpkg.gz", ".gml.gz", ".osm.pbf"}
	hasEnding := func(ending string) bool { return strings.HasSuffix(strings.ToLower(name), ending) }
	return slices.Contains(unread, extension(name)) || slices.ContainsFunc(packed, hasEnding)
}
