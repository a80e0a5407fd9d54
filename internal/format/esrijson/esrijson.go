// Package esrijson reads Esri JSON: the feature sets that ArcGIS services and tools write.
package esrijson

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/base/limits"
	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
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

type column struct {
	*infer.Column
	field
	typ *infer.Type
}

type table struct {
	path        string
	opts        rows.Options
	previous    infer.Previous
	description rows.Description

	set       featureSet
	columns   []*column
	byName    map[string]*column
	count     int
	hasShapes bool
}

// Open reads the whole file, to check it and to type its columns.
func Open(ctx context.Context, path string, opts rows.Options) (rows.Table, error) {
	encoding, err := text.Current(ctx, path, opts)
	if err != nil {
		return nil, err
	}
	opts.Encoding = encoding
	t := &table{path: path, opts: opts, previous: infer.NewPrevious(opts.Previous).Declaring(opts.Declared)}
	err = t.survey(ctx)
	if err == nil && t.set.fieldsAreLate {
		err = t.survey(ctx)
	}
	if err == nil {
		err = t.set.check(t.count)
	}
	if err != nil {
		return nil, err
	}
	t.describe()
	return t, nil
}

func (t *table) survey(ctx context.Context) error {
	t.columns, t.byName = nil, map[string]*column{}
	t.count, t.description.Enclosures = 0, rows.Enclosures{}
	member := func(key string, value json.RawMessage) error {
		t.enclose(key, value)
		return t.set.read(key, value, t.count)
	}
	if err := t.walk(ctx, member, t.observe); err != nil {
		return err
	}
	return t.declare()
}

func (t *table) enclose(kind string, value json.RawMessage) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, value) // It has been parsed.
	t.description.Enclosures.Add(kind, compact.Bytes())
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
	if declared := types[f.Type]; declared != "" {
		previous = infer.NewPrevious([]columns.Field{{Name: f.Name, Type: declared}})
	}
	c := &column{Column: previous.Column(f.Name), field: f}
	t.columns, t.byName[f.Name] = append(t.columns, c), c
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
		if kind, text := c.spell(value); kind != infer.Cell {
			c.Observe(kind, text, t.count)
		}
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
	return eachMember(d, func(name string) error {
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
	const farthest = 1e15 // The years 1 to 9999 lie within so many milliseconds of 1970.
	millis, err := strconv.ParseFloat(string(value), 64)
	if err != nil || max(millis, -millis) > farthest {
		return infer.String, value
	}
	return infer.String, time.UnixMilli(int64(millis)).UTC().AppendFormat(nil, time.RFC3339Nano)
}

func (t *table) describe() {
	var habits infer.Habits
	spellings := make([]string, len(t.columns))
	for i, c := range t.columns {
		habits.Learn(c.Column)
		spellings[i] = c.Name
	}
	t.previous.Respell(spellings)
	var names rows.Names
	var fields []arrow.Field
	for i, c := range t.columns {
		name := names.Take(cmp.Or(spellings[i], "unnamed"))
		if name != spellings[i] {
			t.opts.Notef("the attribute %q is in column %q, as each needs a name of its own", c.Name, name)
		}
		c.typ = c.Decide(name, habits, t.opts)
		fields = append(fields, arrow.Field{Name: name, Type: c.typ.Arrow, Nullable: true})
		t.description.Settle(name, c.typ.Settled)
		if !strings.EqualFold(c.Alias, c.Name) {
			t.description.Explain(name, columns.Meaning{Description: c.Alias})
		}
	}
	t.description.Schema = arrow.NewSchema(fields, nil)
	if t.hasShapes || t.set.isSpatial || len(fields) == 0 {
		t.description.SetColumns(fields, &names)
		t.description.CRS = t.set.system
	}
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Close() error { return nil }

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	batcher := rows.NewBatcher(t.description.Schema, emit)
	defer batcher.Release()
	shapes := converter{Tolerance: curve.ToleranceIn(cmp.Or(t.opts.CRS, t.set.system)), set: t.set.dimensions}
	var failed error // It is no fault of the file's.
	err := t.walk(ctx, func(string, json.RawMessage) error { return nil }, func(f feature) error {
		size, err := t.appendRow(batcher.Fields(), f, &shapes)
		if err != nil {
			return err
		}
		failed = batcher.EndRow(ctx, size)
		return failed
	})
	if failed != nil {
		return failed
	}
	if err != nil {
		return err
	}
	if shapes.curved > 0 {
		t.opts.Notef(curve.Note, shapes.curved)
	}
	return batcher.Flush(ctx)
}

func (t *table) appendRow(builders []array.Builder, f feature, shapes *converter) (size int, err error) {
	attributes, err := f.attributes()
	if err != nil {
		return 0, err
	}
	for i, c := range t.columns {
		kind, text := c.spell(attributes[c.Name])
		if !c.typ.Append(builders[i], kind, text) {
			return 0, errors.New("it changed while the file was being read")
		}
	}
	if t.description.Geometry == "" {
		return len(f["attributes"]), nil
	}
	before := shapes.curved
	shape, err := shapes.convert(f["geometry"])
	if err != nil {
		return 0, fmt.Errorf("its geometry cannot be read: %w", err)
	}
	if shapes.curved > before {
		t.enclose("curve", f["geometry"])
	}
	if builder := builders[len(t.columns)].(*array.BinaryBuilder); len(shape) > 0 {
		builder.Append(shape)
	} else {
		builder.AppendNull()
	}
	return len(f["attributes"]) + len(shape), nil
}
