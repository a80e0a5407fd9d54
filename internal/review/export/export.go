// Package export writes a version's rows as one file, in a format that other programs open. The same
// rows give the same bytes.
package export

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/layout"
	"portolan/internal/format/columns"
	"portolan/internal/format/geoparquet"
	"portolan/internal/format/parquetfile"
	"portolan/internal/review/canon"
	"portolan/internal/review/dataset"
	"portolan/internal/review/rowset"
)

// ErrNothing marks a version that has nothing for a format to hold, as a raster has no rows.
var ErrNothing = fmt.Errorf("nothing to write: %w", backend.ErrInvalid)

// CheckFormat refuses a format that --as does not take.
func CheckFormat(format string) error {
	if format == layout.PMTiles || !slices.Contains(layout.DownloadFormats, format) {
		return fault.Errorf(backend.ErrInvalid, "there is no format %.40q; write gpkg, geojson, csv or parquet", format)
	}
	return nil
}

// formatOf returns the format that a file's name asks for.
func formatOf(name string) string { return strings.TrimPrefix(filepath.Ext(name), ".") }

// Files returns the file of that name, and those that Write puts beside it.
func Files(name string, fields []columns.Field) []string {
	if formatOf(name) == layout.PMTiles {
		return []string{name, styleFile(name)}
	}
	if formatOf(name) != layout.CSV {
		return []string{name}
	}
	files := []string{name, typesFile(name)}
	primary := columns.Primary(fields)
	if primary != nil && primary.Geometry.CRS.Known() {
		files = append(files, systemFile(name))
	}
	return files
}

// Check says why Write cannot write a file of that name. It reads no row.
func Check(name string, rows dataset.Set) error {
	format, primary := formatOf(name), columns.Primary(rows.Fields)
	switch {
	case len(rows.Files) == 0 || len(rows.Fields) == 0:
		return fault.Errorf(ErrNothing, "it has no table of rows")
	case format == layout.PMTiles && (primary == nil || len(primary.Geometry.Types) == 0):
		return fault.Errorf(ErrNothing, "it has no geometry")
	case format == layout.GeoPackage && len(rows.Fields) > mostColumns:
		return fault.Errorf(backend.ErrUnsupported,
			"it has more than the %d columns that a GeoPackage can hold; choose another format", mostColumns)
	case inDegrees(format):
		if _, err := placeOf(primary); err != nil {
			return err
		}
	}
	if format == layout.PMTiles {
		_, err := findTippecanoe()
		return err
	}
	return nil
}

// Write writes rows to a new file, in the format that its extension names. The file's folder must be
// the caller's own, because it is also used for what does not fit in memory.
func Write(ctx context.Context, path string, rows dataset.Set, warn func(string)) error {
	if err := Check(path, rows); err != nil {
		return err
	}
	t := &table{files: rows.Files, path: path, warn: warn}
	t.fields = slices.DeleteFunc(slices.Clone(rows.Fields), func(f columns.Field) bool { return f.Covering })
	t.main = slices.IndexFunc(t.fields, func(f columns.Field) bool { return f.Geometry != nil && f.Geometry.Primary })
	write := map[string]func(context.Context) error{
		layout.GeoPackage: t.writeGeoPackage, layout.GeoJSON: t.writeGeoJSON, layout.CSV: t.writeCSV,
		layout.Parquet: t.writeParquet, layout.PMTiles: t.writeTiles,
	}
	return write[formatOf(path)](ctx)
}

// table is one call of Write.
type table struct {
	files  []dataset.File
	fields []columns.Field // The boxes of geometries are left out.
	main   int             // This is the main geometry's place among the fields, or -1.
	path   string
	warn   func(string)
}

func (t *table) primary() *columns.Field { return columns.Primary(t.fields) }

// read passes on the values that each row has for some fields.
func (t *table) read(ctx context.Context, fields []columns.Field, emit func([]canon.Value) error) error {
	for _, f := range t.files {
		err := canon.Read(ctx, f, fields, func(_ int64, values []canon.Value) error { return emit(values) })
		if err != nil {
			return err
		}
	}
	return nil
}

// create writes the table's file from start to end.
func (t *table) create(write func(*bufio.Writer) error) error {
	file, err := os.Create(t.path)
	if err != nil {
		return err
	}
	w := bufio.NewWriterSize(file, 256<<10)
	err = write(w)
	if err == nil {
		err = w.Flush()
	}
	return errors.Join(err, file.Close())
}

func (t *table) writeParquet(ctx context.Context) error {
	meanings := rowset.Meanings{}
	for _, f := range t.files {
		err := f.With(ctx, func(footer *parquetfile.File, _ io.ReaderAt) error {
			maps.Copy(meanings, rowset.MeaningsOf(footer))
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, meaning := range meanings {
		delete(meaning, "covering")
		if len(t.files) > 1 { // One file's word does not hold for the others' rings.
			delete(meaning, "orientation")
		}
	}
	all := canon.Table(t.fields, meanings, func(ctx context.Context, emit func([]canon.Value) error) error {
		return t.read(ctx, t.fields, emit)
	})
	return t.create(func(w *bufio.Writer) error {
		_, err := geoparquet.Write(ctx, w, all, geoparquet.Options{Optimize: true, Scratch: filepath.Dir(t.path)})
		return err
	})
}

// isFloat reports whether a column's values are read with [canon.Value.Float].
func isFloat(f *columns.Field) bool { return f.Type == "float" || f.Type == "double" }

func isDecimal(f *columns.Field) bool { return strings.HasPrefix(f.Type, "decimal") }

// textOf returns a value that is not null as text. A geometry is WKT.
func textOf(v canon.Value, f *columns.Field) string {
	if f.Geometry != nil {
		return canon.WKT(v)
	}
	return canon.Text(v, f)
}
