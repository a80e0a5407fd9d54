package spool

import (
	"cmp"
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"portolan/internal/format/columns"
	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
	"portolan/internal/geo/crs"
)

// Table gives the rows of a [File] their types. Add its columns, set its schema, and then read it.
type Table struct {
	*File
	rows.Description

	// Fields are the columns that have been added.
	Fields []arrow.Field

	// Shape, if it is set, turns what each row has for a geometry into WKB.
	Shape func(stored []byte) ([]byte, error)

	targets []*target // by the numbers in the file; nil for a column that is left out
}

// target is where the values of one of the file's columns go.
type target struct {
	field int
	typ   *infer.Type // nil for a binary column
}

// NewTable returns a table for a file that has so many columns. Closing it closes the file.
func NewTable(file *File, columns int) *Table {
	return &Table{File: file, targets: make([]*target, columns)}
}

// Add makes the file's column with that number the table's next. A binary one has no type.
func (t *Table) Add(number int, name string, typ *infer.Type) {
	t.targets[number] = &target{field: len(t.Fields), typ: typ}
	field := rows.Field(name, "binary")
	if typ != nil {
		field = typ.Field(name, &t.Description)
	}
	t.Fields = append(t.Fields, field)
}

// Attribute is a column as its source lists it, with what its values have shown.
type Attribute struct {
	Column
	Values *infer.Column
}

// AddAll adds every column of the file, each under a name of its own, and sets the schema. The table
// gets a geometry in that CRS if it is spatial, or would otherwise have no column.
func (t *Table) AddAll(attributes []Attribute, spatial bool, system crs.CRS, habits infer.Habits, opts rows.Options) {
	spellings := make([]string, len(attributes))
	for i, a := range attributes {
		spellings[i] = a.Name
	}
	infer.NewPrevious(opts.Previous).Respell(spellings)
	var names rows.Names
	for i, a := range attributes {
		name := names.Take(cmp.Or(spellings[i], "unnamed"))
		if name != spellings[i] {
			opts.Notef("the attribute %q is in column %q, as each needs a name of its own", a.Name, name)
		}
		var typ *infer.Type
		if a.Type != "binary" {
			typ = a.Values.Decide(name, habits, opts)
		}
		t.Add(i, name, typ)
		t.Explain(name, columns.NewMeaning(a.Description, ""))
	}
	t.Schema = arrow.NewSchema(t.Fields, nil)
	if spatial || len(t.Fields) == 0 {
		t.SetColumns(t.Fields)
		t.CRS = system
	}
}

// Describe implements [rows.Table].
func (t *Table) Describe() rows.Description { return t.Description }

// Read implements [rows.Table].
func (t *Table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	return rows.Gather(ctx, t.Schema, emit, func(batch *rows.Batcher) error {
		return t.each(len(t.targets), func(values []entry, shape []byte, size int) error {
			if err := t.appendValues(batch, values); err != nil {
				return err
			}
			if err := t.appendShape(batch, shape); err != nil {
				return err
			}
			batch.FillWithNulls()
			return batch.EndRow(size)
		})
	})
}

func (t *Table) appendValues(batch *rows.Batcher, values []entry) error {
	for _, v := range values {
		to := t.targets[v.column]
		switch {
		case to == nil:
		case batch.Has(to.field):
			return rows.Invalidf("a feature has one attribute twice; have the service corrected")
		case to.typ == nil:
			batch.Field(to.field).(*array.BinaryBuilder).Append(v.text)
		case !to.typ.Append(batch.Field(to.field), v.kind, v.text):
			return errDamaged
		}
	}
	return nil
}

func (t *Table) appendShape(batch *rows.Batcher, shape []byte) (err error) {
	if t.Geometry == "" {
		return nil
	}
	if t.Shape != nil {
		shape, err = t.Shape(shape)
	}
	rows.AppendBinary(batch.Field(len(t.Fields)), shape)
	return err
}
