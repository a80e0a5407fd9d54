package parquetfile

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/parquet/schema"

	"portolan/backend"
	"portolan/internal/base/fault"
	"portolan/internal/format/columns"
	"portolan/internal/format/records"
	"portolan/internal/geo"
	"portolan/internal/geo/crs"
)

const geoKey = "geo"

// object is a JSON object whose unknown members are carried along unread.
type object map[string]json.RawMessage

// get decodes a member into a value, which it leaves alone if that fails.
func (o object) get(key string, into any) { _ = json.Unmarshal(o[key], into) }

func (o object) set(key string, value any) { o[key], _ = json.Marshal(value) }

func (o object) setCRS(system crs.CRS) {
	o["crs"] = system.GeoParquet()
	if o["crs"] == nil {
		delete(o, "crs")
	}
}

// geoMetadata is GeoParquet's description of the geometry columns.
type geoMetadata struct {
	top     object
	columns map[string]object
	primary string
}

// readGeo marks the geometry columns, whether the geo key or the native
// GEOMETRY and GEOGRAPHY types declare them.
func (f *File) readGeo() error {
	g := &geoMetadata{top: object{}}
	if text := f.meta.KeyValueMetadata().FindValue(geoKey); text != nil {
		if !utf8.ValidString(*text) {
			return badGeo("it is not UTF-8")
		}
		if err := json.Unmarshal([]byte(*text), &g.top); err != nil {
			return badGeo("it is not JSON (%v)", err)
		}
		if err := json.Unmarshal(g.top["columns"], &g.columns); err != nil {
			return badGeo(`its "columns" is not an object`)
		}
		g.top.get("primary_column", &g.primary)
	}
	// A tool that drops a column often leaves its description behind.
	maps.DeleteFunc(g.columns, func(name string, _ object) bool { return columns.Find(f.Fields, name) == nil })
	f.describeNative(g)
	for i := range f.Fields {
		if description, ok := g.columns[f.Fields[i].Name]; ok {
			if err := f.markGeometry(&f.Fields[i], description, g); err != nil {
				return err
			}
		}
	}
	if len(g.columns) > 0 {
		f.geo = g
	}
	return nil
}

func (f *File) markGeometry(field *columns.Field, description object, g *geoMetadata) (err error) {
	if string(description["edges"]) == `"non-planar"` { // A draft of GeoParquet 2.0 gave the kind in another key.
		algorithm := "spherical"
		description.get("algorithm", &algorithm)
		description.set("edges", algorithm)
	}
	var encoding string
	description.get("encoding", &encoding)
	at := slices.IndexFunc(f.leaves, func(l leaf) bool { return l.path[0] == field.Name })
	if encoding != "" && !strings.HasSuffix(strings.ToUpper(encoding), "WKB") {
		f.geoArrows[field.Name] = geoArrowOf(f.upgraded[f.leaves[at].field], encoding)
		if f.geoArrows[field.Name] == nil {
			cause := fmt.Sprintf("is %s in the encoding %.40q", field.PlainType(), encoding)
			return unsupported(field.Name, cause, "write its geometry as WKB")
		}
		f.needRewrite(field.Name, fmt.Sprintf("has the GeoArrow encoding %q", encoding))
		field.Type, field.Children = "binary", nil
	}
	if field.Type != "binary" || description == nil {
		return badGeo("it calls column %q WKB, but that column is %s", field.Name, field.PlainType())
	}
	if g.columns[g.primary] == nil {
		g.primary = field.Name
	}
	field.Geometry = &columns.Geometry{Primary: field.Name == g.primary}
	field.Geometry.CRS, err = records.Geometry(description).CRS()
	if err != nil {
		return badGeo("the CRS of column %q cannot be read: %v", field.Name, err)
	}
	description.setCRS(field.Geometry.CRS)
	f.leaves[at].geometry = field.Geometry

	var covering struct{ BBox map[string][]string }
	description.get("covering", &covering)
	for _, path := range covering.BBox {
		if len(path) == 0 {
			continue
		}
		if column := columns.Find(f.Fields, path[0]); column != nil {
			column.Covering = true
		} else {
			delete(description, "covering")
		}
	}
	return nil
}

// Edges returns how the edges of a geometry column run, or nil if they are straight.
func (f *File) Edges(column string) *geo.Geodesic {
	return records.Geometry(f.geo.columns[column]).Geodesic()
}

// describeNative adds the natively typed columns that the geo key leaves out.
func (f *File) describeNative(g *geoMetadata) {
	root := f.meta.Schema.Root()
	for i, field := range f.Fields { // GeoParquet cannot describe a nested geometry, so that stays plain binary.
		description := g.columns[field.Name]
		if description == nil {
			description = object{}
		}
		var name string
		switch t := root.Field(i).LogicalType().(type) {
		case schema.GeometryLogicalType:
			name = t.Crs
		case schema.GeographyLogicalType:
			name = t.Crs
			// GeoParquet 1 has only "spherical" for edges of any such kind, so the type knows better.
			if t.IsEdgeInterpolationAlgorithmSet() || records.Geometry(description).Edges() == "planar" {
				description.set("edges", t.EdgeInterpolationAlgorithm().String())
			}
		default:
			continue
		}
		if name != "" && description["crs"] == nil {
			description.set("crs", f.nativeCRS(name))
		}
		if g.columns == nil {
			g.columns = map[string]object{}
		}
		g.columns[field.Name] = description
	}
}

// nativeCRS follows a reference to a key of the file's metadata.
func (f *File) nativeCRS(name string) string {
	if value := f.meta.KeyValueMetadata().FindValue(strings.TrimPrefix(name, "projjson:")); value != nil {
		return *value
	}
	return name
}

// encode returns the geo key of the stored file. Boxes and type lists are those
// that were measured, because readers skip files on the strength of them.
func (g *geoMetadata) encode(surveys map[string]*geo.Survey, degrees map[string]bool) string {
	top, described := object{}, map[string]records.Geometry{}
	maps.Copy(top, g.top)
	for name, original := range g.columns {
		description, survey := maps.Clone(original), surveys[name]
		description.set("encoding", "WKB")
		description.set("geometry_types", survey.Types())
		if survey.HasMeasures() { // GeoParquet 1 has no names for these.
			description.set("geometry_types", []string{})
		}
		delete(description, "geometry_type")
		setBBox(description, survey.Extent, degrees[name])
		described[name] = records.Geometry(description)
	}
	var version string
	top.get("version", &version)
	// Version 0 lacks nothing that is not added here, and the types of version 2 have been taken off.
	needed := records.GeoVersion(described)
	if !strings.HasPrefix(version, "1.") || !strings.HasPrefix(needed, "1.") {
		top.set("version", needed)
	}
	top.set("primary_column", g.primary)
	top.set("columns", described)
	data, _ := json.Marshal(top) // Every member was parsed or made as JSON.
	return string(data)
}

func setBBox(description object, e *geo.Extent, degrees bool) {
	var declared []float64
	description.get("bbox", &declared)
	switch {
	case e == nil:
		delete(description, "bbox")
	case len(declared) == 6: // The heights are not measured, so they are kept.
		description.set("bbox", []float64{e.MinX, e.MinY, declared[2], e.MaxX, e.MaxY, declared[5]})
	case len(declared) == 4 && declared[0] > declared[2] && degrees:
		description.set("bbox", e.Degrees())
	default:
		description.set("bbox", []float64{e.MinX, e.MinY, e.MaxX, e.MaxY})
	}
}

func badGeo(format string, args ...any) error {
	return fault.Errorf(backend.ErrInvalid,
		"its GeoParquet metadata is wrong: %s; export the file again", fmt.Sprintf(format, args...))
}
