package geopackage

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/rows"
	"portolan/internal/format/text"
)

// errNeedsSQL is for a row from before a column was added with a default value.
var errNeedsSQL = errors.New("a row lacks a column that has a default value")

// valueVisitor is given a value, its column, and that column's place in the schema.
type valueVisitor func(field int, c *column, v *value) error

// each calls visit with every value, then end with the row's size.
func (t *table) each(ctx context.Context, visit valueVisitor, end func(size int) error) error {
	all := t.layer.columns
	var lastID int64
	return t.pages.scan(ctx, t.layer.root, func(id int64, record []value, size int) (err error) {
		if len(record) > len(all) {
			return rows.Invalidf("%s: the file is damaged: it has %d values for %d columns; %s",
				t.place(id, record), len(record), len(all), remedy)
		}
		t.hasGaps = t.hasGaps || id != lastID+1
		lastID = id
		for i, c := range all {
			v := &t.spare
			switch {
			case c.isRowID && t.scratch == "":
				*v = value{class: integerClass, integer: id}
			case i < len(record):
				v = &record[i]
			case c.hasDefault:
				return errNeedsSQL
			default:
				*v = value{}
			}
			if v.class == textClass {
				v.bytes, err = t.decode(v.bytes)
			}
			if err == nil {
				err = visit(i, c, v)
			}
			if err != nil {
				return rows.Invalidf("%s, column %q: %v", t.place(id, record), c.stored, err)
			}
		}
		return end(size)
	})
}

// place names a row as a GIS does.
func (t *table) place(id int64, record []value) string {
	if t.scratch == "" {
		return fmt.Sprintf("layer %q, feature %d", t.layer.name, id)
	}
	for i, c := range t.layer.columns {
		if c == t.layer.id && i < len(record) && record[i].class == integerClass {
			return fmt.Sprintf("layer %q, feature %d", t.layer.name, record[i].integer)
		}
	}
	return fmt.Sprintf("layer %q, row %d", t.layer.name, id)
}

func (t *table) isGeometry(c *column) bool { return t.geometry != nil && c == t.geometry.column }

// survey looks at every value, as SQLite lets any value into any column.
func (t *table) survey(ctx context.Context) error {
	return t.each(ctx, func(_ int, c *column, v *value) error {
		c.observe(v)
		return nil
	}, func(int) error { return nil })
}

// Read implements [rows.Table].
func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	err := rows.Gather(ctx, t.description.Schema, emit, func(batch *rows.Batcher) error {
		return t.each(ctx, func(field int, c *column, v *value) error {
			if v.class == nullClass || !t.isGeometry(c) {
				appendValue(batch.Field(field), v)
				return nil
			}
			shape, err := t.geometry.convert(v)
			rows.AppendBinary(batch.Field(field), shape)
			return err
		}, batch.EndRow)
	})
	changed := t.checkUnchanged()
	if changed != nil {
		return changed
	}
	if err != nil {
		return err
	}
	g := t.geometry
	if g != nil && g.otherSRS != 0 {
		t.opts.Notef("some geometries give the srs_id %d, but their layer's, %d, is taken for all", g.otherSRS, g.srs)
	}
	return nil
}

// appendValue appends a value that the survey found to fit.
func appendValue(builder array.Builder, v *value) {
	if v.class == nullClass {
		builder.AppendNull()
		return
	}
	switch b := builder.(type) {
	case *array.BooleanBuilder:
		b.Append(v.integer != 0)
	case *array.Int32Builder:
		b.Append(int32(v.integer))
	case *array.Int64Builder:
		b.Append(v.integer)
	case *array.Float32Builder:
		b.Append(float32(v.number()))
	case *array.Float64Builder:
		b.Append(v.number())
	case *array.Date32Builder, *array.TimestampBuilder:
		rows.AppendMoment(b, v.bytes)
	case *array.StringBuilder:
		b.BinaryBuilder.Append(v.text())
	case *array.BinaryBuilder:
		b.Append(v.text())
	default: // The column was all null.
		b.AppendNull()
	}
}

func (v *value) number() float64 {
	if v.class == integerClass {
		return float64(v.integer)
	}
	return v.real
}

func (v *value) text() []byte {
	size := math.Abs(v.real)
	switch {
	case v.class == integerClass:
		return strconv.AppendInt(nil, v.integer, 10)
	case v.class != realClass:
		return v.bytes
	case size >= 1e-6 && size < 1e15:
		return strconv.AppendFloat(nil, v.real, 'f', -1, 64)
	}
	return strconv.AppendFloat(nil, v.real, 'g', -1, 64)
}

// These are the values of an SQLite header's text encoding, other than UTF-8.
var wideEncodings = map[uint32]string{2: "utf-16le", 3: "utf-16be"}

// decode returns text as it is in a page as UTF-8, which lasts until the next call.
func (t *table) decode(stored []byte) ([]byte, error) {
	if t.wide == nil {
		return t.text.Repair(stored)
	}
	decoded, _, err := t.wide.Decode(stored, false)
	return decoded, err
}

func (t *table) chooseDecoders() (err error) {
	t.text, err = text.NewDecoder(t.opts.Encoding)
	wide := wideEncodings[t.pages.textEncoding]
	if err == nil && wide != "" {
		t.wide, err = text.NewDecoder(wide)
	}
	return err
}
