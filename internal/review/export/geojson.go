package export

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"math"
	"path/filepath"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/review/canon"
)

// Place turns a vertex into WGS 84 degrees. It is nil for one that is in them already.
type Place = func(x, y float64) (lon, lat float64)

// placeOf returns the Place for a main geometry column, which may be nil.
func placeOf(primary *columns.Field) (Place, error) {
	if primary == nil || primary.Geometry.CRS.NearWGS84() {
		return nil, nil
	}
	place, err := primary.Geometry.CRS.ToLonLat()
	if err != nil {
		return nil, fault.Errorf(backend.ErrUnsupported, "that format is in WGS 84, and the data is in %s, "+
			"which cannot be placed (%w); choose gpkg, which keeps the coordinates", primary.Geometry.CRS, err)
	}
	return place, nil
}

// Property appends a value as JSON.
type Property func(out []byte, v canon.Value, f *columns.Field) []byte

// Features turns rows into GeoJSON features.
type Features struct {
	fields   []columns.Field
	main     int
	property Property
	geometry geometryWriter
	line     []byte
	nowhere  int64 // It counts the geometries that were left out, because a vertex had no place.
}

// NewFeatures takes the place of the main geometry among the fields, which is -1 if there is none.
func NewFeatures(fields []columns.Field, main int, property Property) *Features {
	return &Features{fields: fields, main: main, property: property}
}

// Encode returns a row as one line without its end, which lasts until the next call.
func (e *Features) Encode(values []canon.Value, place Place) []byte {
	line := append(e.line[:0], `{"type":"Feature","properties":{`...)
	var geometry canon.Value
	for i, v := range values {
		if i == e.main {
			geometry = v
			continue
		}
		line = append(canon.AppendQuoted(line, e.fields[i].Name), ':')
		line = append(e.property(line, v, &e.fields[i]), ',')
	}
	line = append(bytes.TrimSuffix(line, []byte(",")), `},"geometry":`...)
	e.geometry.lonLat = place
	e.line = append(e.geometry.append(line, geometry), '}')
	if geometry != nil && e.geometry.nowhere {
		e.nowhere++
	}
	return e.line
}

// WriteCollection writes a FeatureCollection of what features emits, and flushes it.
func WriteCollection(w *bufio.Writer, features func(emit func(feature []byte) error) error) error {
	_, _ = w.WriteString(`{"type":"FeatureCollection","features":[`) // The writer keeps its first error.
	separator := "\n"
	err := features(func(feature []byte) error {
		_, _ = w.WriteString(separator)
		separator = ",\n"
		_, err := w.Write(feature)
		return err
	})
	if err != nil {
		return err
	}
	_, _ = w.WriteString("\n]}\n")
	return w.Flush()
}

// appendProperty writes values so that a reader who infers a column's type from them finds the right one.
// So a float always has a point or an exponent, and is null if JSON has no number for it.
func appendProperty(out []byte, v canon.Value, f *columns.Field) []byte {
	if v == nil || !isFloat(f) {
		if f.Geometry != nil {
			return append(out, canon.Show(v, f)...)
		}
		return canon.AppendJSON(out, v, f)
	}
	if math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0) {
		return append(out, "null"...)
	}
	start := len(out)
	out = canon.AppendJSON(out, v, f)
	if !bytes.ContainsAny(out[start:], ".e") {
		out = append(out, ".0"...)
	}
	return out
}

// features passes on each row as a feature in WGS 84.
func (t *table) features(ctx context.Context, emit func(feature []byte) error) error {
	place, err := placeOf(t.primary())
	if err != nil {
		return err
	}
	e := NewFeatures(t.fields, t.main, appendProperty)
	err = t.read(ctx, t.fields, func(values []canon.Value) error { return emit(e.Encode(values, place)) })
	if err == nil && e.nowhere > 0 {
		t.warn(fmt.Sprintf("%s leaves out the geometry of %s with a vertex that has no place in WGS 84",
			filepath.Base(t.path), words.Count(e.nowhere, "feature")))
	}
	return err
}

func (t *table) writeGeoJSON(ctx context.Context) error {
	return t.create(func(w *bufio.Writer) error {
		return WriteCollection(w, func(emit func([]byte) error) error { return t.features(ctx, emit) })
	})
}
