package app

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"portolan/backend"
	"portolan/internal/base/limits"
	"portolan/internal/base/textfile"
	"portolan/internal/collection/contents"
	"portolan/internal/collection/publish"
	"portolan/internal/workdir"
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

func (s *session) inputOptions() (backend.InputOptions, error) {
	text := func(name string) *string { return ifSet(s, name, s.flags.String) }
	truth := func(name string) *bool { return ifSet(s, name, s.flags.Bool) }
	opts := backend.InputOptions{
		CRS: text("crs"), Layer: text("layer"), Encoding: text("encoding"), Delimiter: text("delimiter"),
		X: text("x"), Y: text("y"), Geometry: text("geometry"),
		Optimize: truth("optimize"), TruncateNanos: truth("truncate-nanos"),
		KeepSource: truth("keep-source"), Raw: truth("raw"),
	}
	if err := (backend.PublishOptions{Input: opts}).Validate(); err != nil {
		return opts, s.usagef("%v", err)
	}
	info, err := os.Stat(s.flags.String("crs"))
	if err != nil || !info.Mode().IsRegular() {
		return opts, nil // --crs is a definition, and not the name of a file that holds one.
	}
	definition, err := textfile.Read(*opts.CRS, limits.CRSBytes)
	opts.CRS = new(string(definition))
	return opts, err
}

// chooser picks files from folders, and tells the user which it leaves out.
func (s *session) chooser() workdir.Chooser {
	return workdir.Chooser{Root: s.config.Root, Warn: s.printer.Warn}
}

// found returns the names of those assets whose files no argument names by itself.
func (s *session) found(assets map[string]string, args []string) []string {
	return s.chooser().Found(assets, args)
}

// folderOf returns the working files of a collection, by the names of their assets.
func (s *session) folderOf(id backend.CollectionID) (map[string]string, error) {
	return s.chooser().FilesIfAny(filepath.Join(s.config.Root, filepath.FromSlash(string(id))))
}

// withDraft calls do with the version that the files in args would make. Unless an argument is
// NAME=FILE, a file that has no asset's name stands for all the rows.
func (s *session) withDraft(
	id backend.CollectionID, args []string, input backend.InputOptions, do func(*contents.Version) error,
) error {
	if slices.ContainsFunc(args, isAddress) {
		return s.usagef("%s takes a file on disk; download it, or try 'portolan publish %s ADDRESS --dry-run'", s.name, id)
	}
	assets, err := s.chooser().Assets(args)
	if err != nil {
		return err
	}
	named := slices.ContainsFunc(args, func(arg string) bool {
		name, _, _ := strings.Cut(arg, "=")
		return name != arg && assets[name] != ""
	})
	opts := backend.PublishOptions{Assets: assets, Input: input}
	if !named {
		opts, err = publish.StandIn(s.ctx, s.workspace, id, opts)
	}
	if err != nil {
		return err
	}
	return publish.Draft(s.ctx, s.workspace, id, opts, do)
}
