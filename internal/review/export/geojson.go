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
	"portolan/internal/base/layout"
	"portolan/internal/base/words"
	"portolan/internal/format/columns"
	"portolan/internal/geo"
	"portolan/internal/review/canon"
)

// Place turns a vertex into WGS 84 degrees. It is nil for one that is in them already.
type Place = func(x, y float64) (lon, lat float64)

// placeOf returns the Place for a main geometry column, which may be nil.
func placeOf(primary *columns.Field) (Place, error) {
	if primary == nil {
		return nil, nil
	}
	place, err := primary.Geometry.CRS.ToLonLat()
	if err != nil {
		return nil, fault.Errorf(backend.ErrUnsupported, "that format is in WGS 84, and the data is in %s, "+
			"which cannot be placed (%w); choose gpkg, which keeps the coordinates", primary.Geometry.CRS, err)
	}
	asItIs := primary.Geometry.CRS.NearWGS84()
	return func(x, y float64) (float64, float64) {
		const perDegree = 1e8 // That is about a millimetre. Further digits of a computed place mean nothing.
		lon, lat := place(x, y)
		if asItIs && geo.Real(lon, lat) {
			return x, y
		}
		return math.Round(lon*perDegree) / perDegree, math.Round(lat*perDegree) / perDegree
	}, nil
}

var errNowhere = fault.Errorf(backend.ErrUnsupported, "that format is in WGS 84, and the coordinates have no place "+
	"there; check the data's CRS, or choose gpkg, which keeps them")

// CheckUnplaced is a further Check, for rows that are known to have no extent on the globe.
func CheckUnplaced(name string, fields []columns.Field) error {
	primary := columns.Primary(fields)
	if inDegrees(formatOf(name)) && primary != nil && len(primary.Geometry.Types) > 0 {
		return errNowhere
	}
	return nil
}

func inDegrees(format string) bool { return format == layout.GeoJSON || format == layout.PMTiles }

// Property appends a value as JSON.
type Property func(out []byte, v canon.Value, f *columns.Field) []byte

// Features turns rows into GeoJSON features.
type Features struct {
	fields   []columns.Field
	main     int
	property Property
	geometry geometryWriter
	line     []byte
	placed   int64 // It counts the geometries that were written.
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
	} else if geometry != nil {
		e.placed++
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
	switch {
	case v == nil, isFloat(f) && (math.IsNaN(v.Float()) || math.IsInf(v.Float(), 0)):
		return append(out, "null"...)
	case f.Geometry != nil:
		return append(out, canon.Show(v, f)...)
	}
	const safeDigits = 18 // GDAL refuses a file with an integer that does not fit in 64 bits.
	start := len(out)
	out = canon.AppendJSON(out, v, f)
	isReal := isFloat(f) || (isDecimal(f) && len(out)-start > safeDigits)
	if isReal && !bytes.ContainsAny(out[start:], ".e") {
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
	if err == nil && e.nowhere > 0 && e.placed == 0 {
		return errNowhere
	}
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
