package shapefile

import (
	"path"
	"slices"
	"strings"

	"portolan/internal/format/rows"
)

// layer is a shapefile in a zip.
type layer struct{ name, stem, entry string }

// layersOf names each shapefile by its stem, with its folders where stems repeat.
func layersOf(entries []string) []layer {
	var layers []layer
	uses := map[string]int{}
	for _, entry := range entries {
		if stem, ok := cutExtension(entry, mainExtension); ok {
			layers = append(layers, layer{name: path.Base(stem), stem: stem, entry: entry})
			uses[strings.ToLower(path.Base(stem))]++
		}
	}
	for i, l := range layers {
		if uses[strings.ToLower(l.name)] > 1 {
			layers[i].name = l.stem
		}
	}
	return layers
}

func (a *archive) choose(name string) (layer, error) {
	if name == "" && len(a.layers) == 1 {
		return a.layers[0], nil
	}
	if name == "" {
		return layer{}, rows.Invalidf("it holds %d shapefiles (%s); choose one with --layer, or give --all-layers",
			len(a.layers), rows.List(a.layerNames()))
	}
	for _, same := range []func(a, b string) bool{func(a, b string) bool { return a == b }, strings.EqualFold} {
		matches := slices.DeleteFunc(slices.Clone(a.layers), func(l layer) bool {
			return !same(name, l.name) && !same(name, l.stem) && !same(name, l.entry)
		})
		if len(matches) == 1 {
			return matches[0], nil
		}
	}
	return layer{}, rows.NoSuchLayer(name, a.layerNames())
}

func (a *archive) layerNames() (names []string) {
	for _, l := range a.layers {
		names = append(names, l.name)
	}
	return names
}

var datasetExtensions = []string{
	".gpkg", ".sqlite", ".db", ".mdb", ".accdb", ".gdbtable", ".dbf", ".csv", ".tsv", ".xls", ".xlsx", ".ods",
	".json", ".geojson", ".geojsonl", ".geojsons", ".ndjson", ".jsonl", ".fgb", ".parquet", ".geoparquet",
	".gml", ".kml", ".kmz", ".gpx", ".tab", ".mif", ".dxf", ".dwg",
	".tif", ".tiff", ".pmtiles", ".mbtiles", ".las", ".laz",
	".zip", ".shz", ".gz", ".7z",
}

func isGeodatabaseTable(name string) bool { return strings.EqualFold(path.Ext(name), ".gdbtable") }

// holdsFeatures reports whether a file in a zip is, by its name, in a format that is only for features.
func holdsFeatures(name string) bool {
	formats := []string{
		".gpkg", ".geojson", ".geojsonl", ".geojsons", ".fgb", ".geoparquet", ".gml", ".kml", ".gpx", ".mif",
	}
	return slices.Contains(formats, strings.ToLower(path.Ext(name)))
}

// others returns the other shapefiles, then the datasets in other formats.
func (a *archive) others(chosen layer) []string {
	var names []string
	for _, l := range a.layers {
		if l != chosen {
			names = append(names, l.name)
		}
	}
	for _, name := range a.names() {
		stem, isSide := MainOf(name)
		isSide = isSide && a.files[strings.ToLower(stem)+mainExtension] != nil
		if !isSide && slices.Contains(datasetExtensions, strings.ToLower(path.Ext(name))) {
			names = append(names, name)
		}
	}
	return names
}
