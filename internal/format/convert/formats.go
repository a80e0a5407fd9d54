package convert

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/internal/format/csv"
	"portolan/internal/format/esrijson"
	"portolan/internal/format/flatgeobuf"
	"portolan/internal/format/gdal"
	"portolan/internal/format/geojson"
	"portolan/internal/format/geopackage"
	"portolan/internal/format/ingest"
	"portolan/internal/format/parquetfile"
	"portolan/internal/format/raster"
	"portolan/internal/format/rows"
	"portolan/internal/format/shapefile"
	"portolan/internal/format/sides"
	"portolan/internal/format/spool"
	"portolan/internal/format/workbook"
)

// Format is a kind of file that is read when it is published.
type Format struct {
	Name string
	Text bool // its columns have no declared types

	extensions []string
	uses       uses
	open       rows.Opener             // nil unless it is always converted
	layers     rows.Lister             // nil unless it has layers
	settled    func(path string) error // refuses a file whose data is not all in it
}

// These are the formats that other packages name.
var (
	Parquet   = &Format{Name: "Parquet", uses: usesCRS | usesGeometry | usesNanos | usesOptimize}
	Raster    = &Format{Name: "a raster", uses: usesCRS}
	Shapefile = &Format{
		Name: "a Shapefile", extensions: []string{".shp"},
		uses: usesCRS | usesEncoding, open: shapefile.Open,
	}

	Delimited = &Format{
		Name: "CSV", Text: true, extensions: []string{".csv", ".tsv", ".tab", ".psv"},
		uses: usesCRS | usesEncoding | usesDelimiter | usesGeometry, open: csv.Open,
	}

	MapInfo = throughGDAL("MapInfo", gdal.MapInfo, ".mif") // A .tab file is known by its content.
)

func throughGDAL(name string, f *gdal.Format, extension string) *Format {
	return &Format{
		Name: name, extensions: []string{extension}, Text: f == gdal.GML,
		uses: usesCRS | usesLayer | usesEncoding, open: f.Open, layers: f.Layers,
	}
}

// formats is in order of how much of the data each keeps. See [Format.Rank].
var formats = []*Format{
	Parquet,
	{
		Name: "a GeoPackage", extensions: []string{".gpkg"},
		uses: usesCRS | usesLayer | usesEncoding | usesNanos, open: geopackage.Open, settled: geopackage.Settled,
		layers: geopackage.Layers,
	},
	{Name: "FlatGeobuf", extensions: []string{".fgb"}, uses: usesCRS | usesEncoding | usesNanos, open: flatgeobuf.Open},
	Shapefile,
	{
		Name: "a zip", extensions: []string{".zip", ".shz"},
		uses: usesCRS | usesLayer | usesEncoding, open: openZip, layers: zipLayers,
	},
	{
		Name: "GeoJSON", Text: true, uses: usesCRS | usesEncoding, open: openJSON,
		extensions: []string{
			".geojson", ".json", ".geojsons", ".geojsonl", ".geojsonseq", ".ndgeojson", ".ndjson", ".jsonl",
		},
	},
	Delimited,
	throughGDAL("a File Geodatabase", gdal.Geodatabase, ".gdb"),
	MapInfo,
	throughGDAL("GML", gdal.GML, ".gml"),
	{
		Name: "a workbook", Text: true, extensions: []string{".xlsx", ".xlsm"},
		uses: usesCRS | usesLayer | usesGeometry, open: workbook.Open, layers: workbook.Layers,
	},
	throughGDAL("KML", gdal.KML, ".kml"),
	throughGDAL("KMZ", gdal.KMZ, ".kmz"),
	throughGDAL("GPX", gdal.GPX, ".gpx"),
	{
		Name: "fetched rows", Text: true, extensions: []string{spool.Extension},
		uses: usesCRS | usesNanos, open: spool.Open, layers: spool.Layers,
	},
	Raster,
}

func openJSON(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	table, err := geojson.Open(ctx, path, opts)
	if errors.Is(err, geojson.ErrEsri) {
		return esrijson.Open(ctx, path, opts)
	}
	return table, err
}

func openZip(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	table, err := shapefile.OpenZip(ctx, path, opts)
	if errors.Is(err, shapefile.ErrGeodatabase) {
		return gdal.ZippedGeodatabase.Open(ctx, path, opts)
	}
	return table, err
}

func zipLayers(ctx context.Context, path string, opts rows.Options) ([]string, error) {
	layers, err := shapefile.ZipLayers(ctx, path, opts)
	if errors.Is(err, shapefile.ErrGeodatabase) {
		return gdal.ZippedGeodatabase.Layers(ctx, path, opts)
	}
	return layers, err
}

// Layers returns the names that --layer can take, less those of tiles and of hidden sheets. It returns
// none for a format without layers, and may return rows.ErrNotData.
func (j *Job) Layers(ctx context.Context, scratch string) ([]string, error) {
	if !j.Format.HasLayers() {
		return nil, nil
	}
	layers, err := j.Format.layers(ctx, sides.Dataset(j.Path), rows.Options{Scratch: scratch})
	return layers, named(j.Path, err)
}

// Named returns the format that a file's name says, or nil.
func Named(name string) *Format {
	if ingest.NamedParquet(name) {
		return Parquet
	}
	if raster.Named(name) {
		return Raster
	}
	extension := strings.ToLower(filepath.Ext(sides.Dataset(name)))
	for _, f := range formats {
		if slices.Contains(f.extensions, extension) {
			return f
		}
	}
	return nil
}

// FormatOf returns a file's format, or nil if it is only stored.
func FormatOf(s *ingest.Source, flags Flags) (*Format, error) {
	f, err := os.Open(s.Path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	byPath, byName := Named(s.Path), Named(s.Name)
	namesDiffer := byPath != nil && byName != nil && byPath != byName
	namesLayer := byName == Parquet && byPath.HasLayers()
	isPlainText := slices.Contains([]string{".txt", ".dat"}, strings.ToLower(filepath.Ext(s.Path)))
	switch {
	case parquetfile.Sniff(f, s.Size):
		return Parquet, nil
	case namesDiffer && !namesLayer && !flags.Raw:
		return nil, rows.Invalidf("%s is %s, and the asset's name, %s, says %s; give the name the file's extension, "+
			"and add --remove for an asset that it replaces", s.Path, byPath.Name, s.Name, byName.Name)
	case strings.EqualFold(filepath.Ext(s.Path), ".tab") && gdal.IsTable(f):
		return MapInfo, nil
	case byPath == nil && byName == nil && isPlainText && flags.Delimiter+flags.X+flags.Geometry != "":
		return Delimited, nil
	}
	return cmp.Or(byPath, byName), nil
}

// Rank is lower for a format that is the better source of the same rows. f may be nil.
func (f *Format) Rank() int { return slices.Index(formats, f) }

// Converted reports whether the format's files are always converted. f may be nil.
func (f *Format) Converted() bool { return f != nil && f.open != nil }

// HasLayers reports whether one of its files can hold several tables.
func (f *Format) HasLayers() bool { return f != nil && f.layers != nil }

// Settled refuses a file that has changes which are not yet written into it.
func (f *Format) Settled(path string) error {
	if f == nil || f.settled == nil {
		return nil
	}
	return named(path, f.settled(path))
}
