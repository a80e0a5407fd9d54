package app

import (
	"os"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
)

// inputFlags are the flags of every command that reads a publisher's files.
func inputFlags() []cli.Flag {
	return []cli.Flag{
		boolFlag("optimize", "sort Parquet files in space and add a bbox column, now and from now on"),
		stringFlag("crs", "take the coordinates to be in `CRS`: a code such as EPSG:28992, WKT, or a .prj file"),
		stringFlag("layer", "read the layer `NAME` of a service, a database, or a file such as a GeoPackage or a workbook"),
		stringFlag("encoding", "read text in the encoding `NAME`, such as windows-1252"),
		stringFlag("delimiter", "split the lines of a CSV file at `C`"),
		stringFlag("x", "take longitudes or eastings from `COLUMN`"),
		stringFlag("y", "take latitudes or northings from `COLUMN`"),
		stringFlag("geometry", "take WKT or WKB from `COLUMN`; none makes a CSV file or a sheet a table without geometry"),
		boolFlag("truncate-nanos", "let the table drop digits below a microsecond"),
		boolFlag("keep-source", "with --layer or --incremental, also store the whole file"),
		boolFlag("raw", "store the files without reading them"),
	}
}

func (s *session) inputOptions() (opts backend.InputOptions, err error) {
	for name, into := range map[string]**string{
		"crs": &opts.CRS, "layer": &opts.Layer, "encoding": &opts.Encoding,
		"delimiter": &opts.Delimiter, "x": &opts.X, "y": &opts.Y, "geometry": &opts.Geometry,
	} {
		if s.flags.IsSet(name) {
			*into = new(s.flags.String(name))
		}
	}
	for name, into := range map[string]**bool{
		"optimize": &opts.Optimize, "truncate-nanos": &opts.TruncateNanos, "keep-source": &opts.KeepSource, "raw": &opts.Raw,
	} {
		if s.flags.IsSet(name) {
			*into = new(s.flags.Bool(name))
		}
	}
	if err := (backend.PublishOptions{Input: opts}).Validate(); err != nil {
		return opts, s.usagef("%v", err)
	}
	if info, missing := os.Stat(s.flags.String("crs")); missing == nil && info.Mode().IsRegular() {
		text, err := textfile.Read(*opts.CRS, limits.CRSBytes)
		opts.CRS = new(string(text))
		return opts, err
	}
	return opts, nil
}
