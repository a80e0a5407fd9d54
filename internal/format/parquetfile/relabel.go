package parquetfile

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/records"
	"portolan/internal/geo/crs"
)

// HasIDs reports whether each of the file's own field IDs is that of the table's
// column of the same name.
func (f *File) HasIDs(b Binding) bool {
	for i, id := range f.FieldIDs(b) {
		e := f.elements[i]
		if e.path != nil && (id == 0 || int(e.node.FieldID()) != id) {
			return false
		}
	}
	return true
}

// Meaning is the GeoParquet keys, other than the CRS, that say how to read coordinates.
type Meaning map[string]json.RawMessage

// Meaning returns that of one of the file's geometry columns.
func (f *File) Meaning(column string) Meaning {
	meaning := Meaning{}
	for _, key := range []string{"edges", "algorithm", "epoch"} {
		if f.geo != nil && f.geo.columns[column][key] != nil {
			meaning[key] = f.geo.columns[column][key]
		}
	}
	if records.Geometry(meaning).Edges() == "planar" { // That is the default.
		delete(meaning, "edges")
	}
	return meaning
}

// GeoKey returns the GeoParquet metadata of those fields that are geometry, or "" if
// none is. It leaves their types and boxes unsaid. meanings is by field ID.
func GeoKey(fields []columns.Field, meanings map[int]Meaning) string {
	described, primary := map[string]records.Geometry{}, ""
	for _, f := range fields {
		if f.Geometry == nil {
			continue
		}
		description := object{}
		maps.Copy(description, meanings[f.ID])
		description.set("encoding", "WKB")
		description.set("geometry_types", []string{})
		description.setCRS(f.Geometry.CRS)
		described[f.Name] = records.Geometry(description)
		if primary == "" || f.Geometry.Primary {
			primary = f.Name
		}
	}
	if primary == "" {
		return ""
	}
	top := map[string]any{"version": records.GeoVersion(described), "primary_column": primary, "columns": described}
	data, _ := json.Marshal(top) // It is all JSON already.
	return string(data)
}

// CopyWithGeo writes the file's pages as they are, under a footer with that GeoParquet metadata.
func (f *File) CopyWithGeo(dst io.Writer, src io.ReaderAt, geo string) error {
	meta, err := f.parseFooter()
	if err != nil {
		return err
	}
	pairs := f.keptKeyValues()
	if err := pairs.Append(geoKey, geo); err != nil {
		return err
	}
	meta.FileMetaData.KeyValueMetadata = pairs
	tail, err := serialize(meta)
	if err == nil {
		_, err = io.Copy(dst, io.MultiReader(io.NewSectionReader(src, 0, f.dataEnd()), bytes.NewReader(tail)))
	}
	return err
}

// SetGeometry makes a binary column the main geometry. One that the file does not
// describe has an unknown CRS.
func (f *File) SetGeometry(column string) error {
	field := columns.Find(f.Fields, column)
	if field == nil || field.Type != "binary" {
		return fault.Errorf(backend.ErrInvalid, "it has no column %q of WKB or of text; check --geometry", column)
	}
	if f.geo == nil {
		f.geo = &geoMetadata{top: object{}, columns: map[string]object{}}
	}
	if was := columns.Primary(f.Fields); was != nil {
		was.Geometry.Primary = false
	}
	f.geo.primary = column
	if field.Geometry != nil {
		field.Geometry.Primary = true
		return nil
	}
	f.geo.columns[column] = object{"crs": json.RawMessage("null")}
	return f.markGeometry(field, f.geo.columns[column], f.geo)
}

// AwaitGeometry says that the main geometry will be made of a column's values, so the file must be rewritten.
func (f *File) AwaitGeometry(column string) { f.needRewrite(column, "holds places as numbers or text") }

// SetCRS overrules the CRS of the main geometry, which the file must have.
func (f *File) SetCRS(system crs.CRS) {
	primary := columns.Primary(f.Fields)
	primary.Geometry.CRS, f.crsGiven = system, true
	f.geo.columns[primary.Name].setCRS(system)
}
