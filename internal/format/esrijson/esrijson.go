// Package esrijson reads Esri JSON: the feature sets that ArcGIS services and tools write.
package esrijson

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/format/spool"
	"portolan/internal/format/text"
	"portolan/internal/geo/curve"
)

// types gives Iceberg's type for each of Esri's. Numbers get the wide types that the same service's GeoJSON would.
var types = map[string]string{
	"esriFieldTypeOID": "long", "esriFieldTypeSmallInteger": "long", "esriFieldTypeInteger": "long",
	"esriFieldTypeBigInteger": "long", "esriFieldTypeSingle": "double", "esriFieldTypeDouble": "double",
	"esriFieldTypeString": "string", "esriFieldTypeGUID": "string", "esriFieldTypeGlobalID": "string",
	"esriFieldTypeXML": "string", "esriFieldTypeDate": "timestamptz", "esriFieldTypeTimestampOffset": "timestamptz",
	"esriFieldTypeDateOnly": "date", "esriFieldTypeTimeOnly": "time",
}

// column is an attribute, and what its values have shown.
type column struct {
	*infer.Column
	field
	number int
}

// table is a file that has been surveyed. Its geometries are kept as JSON until it is read, since
// what says how to read them may follow the features.
type table struct {
	*spool.Table
	path     string
	opts     rows.Options
	previous infer.Previous
	set      featureSet
	shapes   converter

	// These fields are made anew by each survey.
	kept       *spool.File
	columns    []*column
	byName     map[string]*column
	count      int
	hasShapes  bool
	enclosures rows.Enclosures
}

// Open parses the whole file, and keeps its features in the scratch folder until Close.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	encoding, err := text.Current(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	opts.Encoding = encoding
	t := &table{path: path, opts: opts, previous: infer.NewPrevious(opts.Previous).Declaring(opts.Declared)}
	if err := t.survey(ctx); err != nil {
		return nil, err
	}
	if t.set.fieldsAreLate {
		_ = t.kept.Close() // What it holds is not needed.
		if err := t.survey(ctx); err != nil {
			return nil, err
		}
	}
	t.describe()
	return t, nil
}

// survey reads the file into t.kept, which it removes again if it fails.
func (t *table) survey(ctx context.Context) (err error) {
	t.columns, t.byName = nil, map[string]*column{}
	t.count, t.enclosures = 0, rows.Enclosures{}
	t.kept, err = spool.Temporary(t.opts.Scratch)
	if err != nil {
		return err
	}
	err = t.walk(ctx)
	if err == nil {
		err = t.declare()
	}
	if err == nil {
		err = t.set.check(t.count)
	}
	if err != nil {
		_ = t.kept.Close() // The first error says more.
	}
	return err
}

// observeMember takes account of what a feature set has beside its features. The key is empty where a set starts.
func (t *table) observeMember(key string, value json.RawMessage) error {
	t.enclose(key, value)
	return t.set.read(key, value, t.count)
}

func (t *table) enclose(kind string, value json.RawMessage) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // It has been parsed.
	t.enclosures.Add(kind, compact.Bytes())
}

// declare starts the columns that the feature set lists.
func (t *table) declare() error {
	for _, f := range t.set.fields {
		if t.byName[f.Name] == nil && f.Type != "esriFieldTypeGeometry" {
			if err := t.add(f); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *table) add(f field) error {
	if len(t.columns) >= limits.Columns {
		return fmt.Errorf("there are more attributes than the limit of %d columns", limits.Columns)
	}
	previous := t.previous
	declared := types[f.Type]
	if declared != "" {
		previous = infer.NewPrevious([]columns.Field{{Name: f.Name, Type: declared}})
	}
	c := &column{Column: previous.Column(f.Name), field: f, number: len(t.columns)}
	t.columns = append(t.columns, c)
	t.byName[f.Name] = c
	return nil
}

func (t *table) observe(f feature) error {
	if t.count == 0 {
		if err := t.declare(); err != nil {
			return err
		}
	}
	t.count++
	attributes, err := f.attributes()
	if err == nil {
		err = t.addUndeclared(attributes, f["attributes"])
	}
	if err != nil {
		return err
	}
	for name, value := range attributes {
		c := t.byName[name]
		kind, text := c.spell(value)
		if kind != infer.Cell {
			c.Observe(kind, text, t.count)
			t.kept.Put(c.number, kind, text)
		}
	}
	if err := t.kept.EndRow(f["geometry"]); err != nil {
		return err
	}
	for key, value := range f {
		if key != "attributes" && key != "geometry" {
			t.enclose(key, value)
		}
	}
	t.hasShapes = t.hasShapes || f["geometry"] != nil
	if !bytes.Contains(f["geometry"], []byte(`"spatialReference"`)) {
		return nil
	}
	var own struct{ SpatialReference json.RawMessage }
	if err := json.Unmarshal(f["geometry"], &own); err != nil {
		return err
	}
	return t.set.readSystem(own.SpatialReference)
}

// addUndeclared starts the columns of attributes that are new, in the order in which they are written.
func (t *table) addUndeclared(attributes map[string]json.RawMessage, written []byte) error {
	hasNew := false
	for name := range attributes {
		hasNew = hasNew || t.byName[name] == nil
	}
	if !hasNew {
		return nil
	}
	d := json.NewDecoder(bytes.NewReader(written))
	if _, err := d.Token(); err != nil {
		return err
	}
	return restOfObject(d, func(name string) error {
		if t.byName[name] == nil {
			if err := t.add(field{Name: name}); err != nil {
				return err
			}
		}
		return d.Decode(new(json.RawMessage))
	})
}

// spell returns a value as text. The kind of a null is [infer.Cell].
func (c *column) spell(value json.RawMessage) (infer.Kind, []byte) {
	switch {
	case len(value) == 0 || value[0] == 'n':
		return infer.Cell, nil
	case value[0] == 't' || value[0] == 'f':
		return infer.Boolean, value
	case value[0] == '"' && bytes.IndexByte(value, '\\') < 0:
		return infer.String, value[1 : len(value)-1]
	case value[0] == '"':
		var text string
		_ = json.Unmarshal(value, &text) // It has been parsed.
		return infer.String, []byte(text)
	case value[0] == '{' || value[0] == '[':
		var compact bytes.Buffer
		_ = json.Compact(&compact, value) // It has been parsed.
		return infer.Nested, compact.Bytes()
	case c.Type != "esriFieldTypeDate":
		return infer.Number, value
	}
	return Date(value)
}

func (t *table) describe() {
	var habits infer.Habits
	attributes := make([]spool.Attribute, len(t.columns))
	for i, c := range t.columns {
		habits.Learn(c.Column)
		attributes[i] = spool.Attribute{Column: spool.Column{Name: c.Name}, Values: c.Column}
		if !strings.EqualFold(c.Alias, c.Name) {
			attributes[i].Description = c.Alias
		}
	}
	t.Table = spool.NewTable(t.kept, len(attributes))
	t.AddAll(attributes, t.hasShapes || t.set.isSpatial, t.set.system, habits, t.opts)
	t.shapes = converter{Tolerance: curve.ToleranceIn(cmp.Or(t.opts.CRS, t.set.system)), set: t.set.dimensions}
}

func (t *table) Describe() rows.Description {
	d := t.Description
	d.Enclosures = t.enclosures
	return d
}

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	number := 0
	t.Shape = func(geometry []byte) ([]byte, error) {
		number++
		before := t.shapes.curved
		shape, err := t.shapes.convert(geometry)
		if err != nil {
			return nil, invalidAt(fmt.Sprint("feature ", number), fmt.Errorf("its geometry cannot be read: %w", err))
		}
		if t.shapes.curved > before {
			t.enclose("curve", geometry)
		}
		return shape, nil
	}
	err := t.Table.Read(ctx, emit)
	if err == nil && t.shapes.curved > 0 {
		t.opts.Notef(curve.Note, t.shapes.curved)
	}
	return err
}
