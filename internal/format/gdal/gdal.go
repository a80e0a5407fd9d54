// Package gdal reads the formats for which Go has no sound reader. It has GDAL's ogr2ogr copy one
// layer to a GeoPackage, and reads that.
package gdal

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"portolan/internal/format/geopackage"
	"portolan/internal/format/rows"
)

// Format is one that GDAL reads.
type Format struct {
	name, driver string
	stage        stager
	settings     []string // for GDAL, as environment variables

	database bool // its row IDs mean something, and so does a layer without rows
	untyped  bool // all its values are text, to be typed as those of CSV are
}

var kmlSettings = []string{"LIBKML_EXTERNAL_STYLE=NO", "LIBKML_READ_GROUND_OVERLAY=NO"}

// These are the formats.
var (
	Geodatabase       = &Format{name: "a File Geodatabase", driver: "OpenFileGDB", stage: stageFolder, database: true}
	ZippedGeodatabase = &Format{name: "a File Geodatabase", driver: "OpenFileGDB", stage: stageZipped, database: true}

	KML     = &Format{name: "KML", driver: "LIBKML", stage: stageKML, settings: kmlSettings}
	KMZ     = &Format{name: "KMZ", driver: "LIBKML", stage: stageKMZ, settings: kmlSettings}
	GPX     = &Format{name: "GPX", driver: "GPX", stage: stageXML(".gpx"), settings: []string{"GPX_ELE_AS_25D=YES"}}
	MapInfo = &Format{name: "MapInfo", driver: "MapInfo File", stage: stageMapInfo}

	// GML is read without its schema, which may name other files. GDAL's own guess would make 501 of the code 00501.
	GML = &Format{name: "GML", driver: "GML", stage: stageXML(".gml"), untyped: true, settings: []string{
		"GML_FIELDTYPES=ALWAYS_STRING", "GML_ATTRIBUTES_TO_OGR_FIELDS=YES", "GML_SKIP_RESOLVE_ELEMS=ALL",
		"GML_DOWNLOAD_SCHEMA=NO", "GML_DOWNLOAD_WFS_SCHEMA=NO",
	}}

	// GMLAsText is GML for a caller that knows the types of its values, and so takes them all as text.
	GMLAsText = &Format{name: GML.name, driver: GML.driver, stage: GML.stage, settings: GML.settings}
)

// layer is one that ogrinfo lists.
type layer struct {
	name       string
	features   int    // it is negative if GDAL cannot count them
	geometries int    // it is zero unless there are several columns of them
	partOf     string // the layer whose vertices its rows are, if it is that
}

// Layers returns the names of a file's layers.
func (f *Format) Layers(ctx context.Context, path string, opts rows.Options) ([]string, error) {
	s, err := f.start(ctx, path, rows.Options{Scratch: opts.Scratch})
	if err != nil {
		return nil, err
	}
	return s.names(func(layer) bool { return true }), s.close()
}

// Open opens the layer that opts names, or the only one.
func (f *Format) Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	s, err := f.start(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	t, err := s.open(ctx)
	if err != nil {
		return nil, errors.Join(err, s.close())
	}
	return t, nil
}

// session is the work on one file, in a folder of its own.
type session struct {
	*Format
	opts   rows.Options
	folder string
	input  input
	layers []layer

	ogr2ogr, ogrinfo string
	drivers          []string // all that this installation of GDAL has
}

func (f *Format) start(ctx context.Context, path string, opts rows.Options) (_ *session, err error) {
	s := &session{Format: f, opts: opts}
	s.folder, err = os.MkdirTemp(opts.Scratch, "gdal-")
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx, path); err != nil {
		return nil, errors.Join(err, s.close())
	}
	return s, nil
}

func (s *session) close() error { return os.RemoveAll(s.folder) }

var listed = regexp.MustCompile(`(?m)^(Layer name: |Feature Count: |Geometry \()(.*?)\r?$`)

func (s *session) prepare(ctx context.Context, path string) (err error) {
	s.folder, err = filepath.Abs(s.folder)
	if err != nil {
		return err
	}
	if err := s.findPrograms(ctx); err != nil {
		return err
	}
	s.input, err = s.stage(ctx, path, s.folder)
	if err != nil {
		return err
	}
	said, err := s.run(ctx, s.ogrinfo, []string{s.driver}, "-ro", "-so", "-al", "-nomd", "-noextent", s.input.name)
	if err != nil {
		return err
	}
	return s.readLayers(said)
}

// readLayers takes what ogrinfo said.
func (s *session) readLayers(said string) error {
	found := 0
	for _, line := range listed.FindAllStringSubmatch(said, -1) {
		last := len(s.layers) - 1
		switch {
		case line[1] == "Layer name: ":
			s.layers = append(s.layers, layer{name: line[2]})
		case last < 0:
		case line[1] == "Geometry (":
			s.layers[last].geometries++
		default:
			s.layers[last].features, _ = strconv.Atoi(line[2]) // GDAL has printed it.
			found += s.layers[last].features
		}
	}
	s.layers = slices.DeleteFunc(s.layers, func(l layer) bool { return l.features == 0 && !s.database })
	for i, l := range s.layers {
		kind, isPoints := strings.CutSuffix(l.name, "_points")
		if isPoints && s.Format == GPX {
			s.layers[i].partOf = kind + "s"
		}
	}
	if found < s.input.features {
		return rows.Unreadf("GDAL finds only %d of its %d placemarks; save them as one document", found, s.input.features)
	}
	if len(s.layers) == 0 {
		return rows.Unreadf("GDAL finds no features in it, and links to other files are not followed; export it again")
	}
	return nil
}

func (s *session) names(keep func(layer) bool) (names []string) {
	for _, l := range s.layers {
		if keep(l) {
			names = append(names, l.name)
		}
	}
	return names
}

func (s *session) choose() (layer, error) {
	name, main := s.opts.Layer, s.names(func(l layer) bool { return l.partOf == "" })
	all := s.names(func(layer) bool { return true })
	if name == "" && len(main) != 1 {
		return layer{}, rows.SeveralLayers(all)
	}
	if name == "" {
		name = main[0]
	}
	i := rows.IndexOf(all, name)
	if i < 0 {
		return layer{}, rows.NoSuchLayer(name, all)
	}
	return s.layers[i], nil
}

func (s *session) open(ctx context.Context) (rows.Table, error) {
	chosen, err := s.choose()
	if err != nil {
		return nil, err
	}
	path := filepath.Join(s.folder, "layer.gpkg")
	if _, err := s.run(ctx, s.ogr2ogr, []string{s.driver, "GPKG"}, s.arguments(chosen, path)...); err != nil {
		return nil, err
	}
	opts := s.opts
	opts.Layer = ""
	t, err := newTable(ctx, s, func() (rows.Table, error) { return geopackage.Open(ctx, path, opts) })
	if err != nil {
		return nil, err
	}
	d := &t.description
	d.Layer = chosen.name
	d.OtherLayers = s.names(func(l layer) bool { return l != chosen && l.partOf == "" && l.name != chosen.partOf })
	if s.opts.Layer != "" {
		d.OtherLayers = append(d.OtherLayers, s.input.others...)
	}
	// Nothing tells what GDAL has passed over, so any other bytes are another original.
	d.Enclosures = s.input.content
	if s.input.links {
		s.opts.Notef("its network links to other files are not followed")
	}
	if chosen.geometries > 1 {
		s.opts.Notef("its features have %d geometries each, and the table has the first", chosen.geometries)
	}
	for _, points := range s.names(func(l layer) bool { return l.partOf == chosen.name }) {
		s.opts.Notef("the table has its %s as lines; --layer %s would give each point with its time", chosen.name, points)
	}
	return t, nil
}

// These name the columns that a GeoPackage needs, so that they clash with none of the layer's own.
const (
	addedID       = "portolan_row"
	addedGeometry = "portolan_geometry"
)

func (s *session) arguments(chosen layer, target string) []string {
	arguments := []string{"-f", "GPKG", "-nln", "layer", "-lco", "SPATIAL_INDEX=NO"}
	if !s.database {
		arguments = append(arguments, "-unsetFid", "-lco", "FID="+addedID, "-lco", "GEOMETRY_NAME="+addedGeometry)
	}
	if !strings.HasPrefix(chosen.name, "-") {
		return append(arguments, target, s.input.name, chosen.name)
	}
	// As an argument of its own, this name would be an option.
	quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(chosen.name)
	return append(arguments, "-dialect", "OGRSQL", "-sql", `SELECT * FROM "`+quoted+`"`, target, s.input.name)
}
