package layout

import (
	"path"
	"strings"
)

// DownloadsDir has the files that are made from a collection's current version. It lies in a
// reserved folder, so no asset can have one of their names.
const DownloadsDir = VersionsDir + "/latest"

// These are the formats in which a version's rows can be written. Each is its file's extension.
const (
	GeoPackage = "gpkg"
	GeoJSON    = "geojson"
	CSV        = "csv"
	Parquet    = "parquet"
	PMTiles    = "pmtiles"
)

// DownloadFormats lists them.
var DownloadFormats = []string{GeoPackage, GeoJSON, CSV, Parquet, PMTiles}

// TilesLayer is the name of the one layer in a collection's tiles.
const TilesLayer = "features"

// StyleEnding ends the name of the MapLibre style beside those tiles.
const StyleEnding = ".style.json"

// ExportName returns the name of the file that has a collection's rows in a format.
func ExportName(collection, format string) string { return path.Base(collection) + "." + format }

// IsDownload reports whether a path in a collection's folder is in DownloadsDir.
func IsDownload(name string) bool { return strings.HasPrefix(name, DownloadsDir+"/") }
