// Package changefile writes the features that differ as GeoParquet or GeoJSON.
package changefile

import (
	"context"
	"io"
	"path/filepath"
	"strings"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/geoparquet"
	"portolan/internal/review/canon"
	"portolan/internal/review/featurediff"
)

// Format is a kind of file.
type Format int

// The formats.
const (
	GeoParquet Format = iota
	GeoJSON
)

// FormatOf returns the format that a file's extension asks for.
func FormatOf(path string) (Format, error) {
	switch strings.ToLower(filepath.Ext(path)) {
	case ".parquet", ".geoparquet":
		return GeoParquet, nil
	case ".geojson", ".json":
		return GeoJSON, nil
	}
	return 0, fault.Errorf(backend.ErrInvalid,
		"the name %q does not say which format to write; end it with .parquet or .geojson", path)
}

// Side describes one of the sets that are compared.
type Side struct {
	Fields []columns.Field

	// LonLat puts the main geometry in WGS84, for GeoJSON. If it is nil, it already is.
	LonLat func(x, y float64) (lon, lat float64)
}

// Source passes every change to visit, which it gives to [featurediff.Compare].
type Source func(visit func(featurediff.Change) error) error

// Write writes the newer state of each added and changed feature, and the older state of
// each removed one, with what became of it and which of its columns changed.
func Write(ctx context.Context, out io.Writer, format Format, from, to Side, source Source) error {
	t := newTable(featurediff.Visible(from.Fields), featurediff.Visible(to.Fields), format)
	if format == GeoJSON {
		return writeGeoJSON(out, t, from, to, source)
	}
	rows := func(_ context.Context, emit func([]canon.Value) error) error {
		return source(func(change featurediff.Change) error { return emit(t.row(change)) })
	}
	_, err := geoparquet.Write(ctx, out, canon.Table(t.fields, nil, rows), geoparquet.Options{})
	return err
}

// row returns a change's value for each of the table's columns, until the next call.
func (t *table) row(change featurediff.Change) []canon.Value {
	feature, origins := change.After, t.newer
	if change.Kind == featurediff.Removed {
		feature, origins = change.Before, t.older
	}
	t.values = append(t.values[:0], canon.Value(change.Kind), nil)
	if change.Kind == featurediff.Changed {
		t.changed = t.changed[:0]
		for _, name := range change.Columns {
			t.changed = canon.Append(t.changed, canon.Value(name))
		}
		if change.Moved {
			t.changed = canon.Append(t.changed, canon.Value(t.fields[t.main].Name))
		}
		t.values[1] = t.changed
	}
	values := feature.(featurediff.Row).Values()
	for _, o := range origins {
		var v canon.Value
		if o.field >= 0 {
			v = o.convert.Apply(values[o.field])
		}
		t.values = append(t.values, v)
	}
	return t.values
}
