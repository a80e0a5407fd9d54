package gdal

import (
	"context"
	"errors"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"portolan/internal/format/infer"
	"portolan/internal/format/rows"
)

// table is GDAL's GeoPackage, without what only that format needed.
type table struct {
	rows.Table
	session     *session
	description rows.Description
	sources     []int               // for each column, which of the GeoPackage's it is
	types       map[int]*infer.Type // of those that are typed from their text
}

func newTable(ctx context.Context, s *session, open func() (rows.Table, error)) (_ *table, err error) {
	t := &table{session: s}
	t.Table, err = open()
	if err != nil {
		return nil, err
	}
	d := t.Table.Describe()
	if s.untyped {
		t.types, err = inferTypes(ctx, d.Schema, open, s.opts)
	}
	if err != nil {
		return nil, errors.Join(err, t.Table.Close())
	}
	var fields []arrow.Field
	for i, f := range d.Schema.Fields() {
		if f.Name == addedID || f.Name == addedGeometry {
			continue
		}
		typ := t.types[i]
		if typ != nil {
			f = typ.Field(f.Name, &d)
		}
		fields = append(fields, f)
		t.sources = append(t.sources, i)
	}
	if d.Geometry == addedGeometry {
		t.sources = append(t.sources, d.Schema.FieldIndices(addedGeometry)[0])
		d.SetColumns(fields)
	} else {
		d.Schema = arrow.NewSchema(fields, nil)
	}
	t.description = d
	return t, nil
}

// eachText visits every value of the columns of text, with its column and its row.
func eachText(ctx context.Context, open func() (rows.Table, error), visit func(column int, text []byte, row int),
) error {
	source, err := open()
	if err != nil {
		return err
	}
	defer source.Close()
	before := 0
	return source.Read(ctx, func(batch arrow.RecordBatch) error {
		for i, column := range batch.Columns() {
			texts, isText := column.(*array.String)
			for row := 0; isText && row < texts.Len(); row++ {
				visit(i, []byte(texts.Value(row)), before+row+1)
			}
		}
		before += int(batch.NumRows())
		return nil
	})
}

// inferTypes gives types to the columns of text, by their place in the schema.
func inferTypes(ctx context.Context, schema *arrow.Schema, open func() (rows.Table, error), opts rows.Options,
) (map[int]*infer.Type, error) {
	previous := infer.NewPrevious(opts.Previous).Declaring(opts.Declared)
	columns := make([]*infer.Column, schema.NumFields())
	for i, f := range schema.Fields() {
		columns[i] = previous.Column(f.Name)
	}
	err := eachText(ctx, open, func(i int, text []byte, row int) { columns[i].Observe(infer.Cell, text, row) })
	if err == nil && slices.ContainsFunc(columns, (*infer.Column).MayHaveTwins) {
		var twins infer.Twins
		err = eachText(ctx, open, func(i int, text []byte, row int) {
			if columns[i].MayHaveTwins() {
				twins.Observe(columns[i], text, row)
			}
		})
	}
	types := map[int]*infer.Type{}
	for i, c := range columns {
		if schema.Field(i).Type.ID() == arrow.STRING {
			types[i] = c.Decide(schema.Field(i).Name, infer.PointHabits(), opts)
		}
	}
	return types, err
}

func (t *table) Describe() rows.Description { return t.description }

func (t *table) Close() error { return errors.Join(t.Table.Close(), t.session.close()) }

func (t *table) Read(ctx context.Context, emit func(arrow.RecordBatch) error) error {
	return t.Table.Read(ctx, func(batch arrow.RecordBatch) error {
		columns := make([]arrow.Array, len(t.sources))
		for i, source := range t.sources {
			columns[i] = batch.Column(source)
			typ := t.types[source]
			if typ != nil {
				columns[i] = typed(columns[i].(*array.String), typ)
			}
		}
		return emit(array.NewRecordBatch(t.description.Schema, columns, batch.NumRows()))
	})
}

func typed(texts *array.String, typ *infer.Type) arrow.Array {
	builder := array.NewBuilder(memory.DefaultAllocator, typ.Arrow)
	for i := range texts.Len() {
		typ.Append(builder, infer.Cell, []byte(texts.Value(i))) // Every value has been observed.
	}
	return builder.NewArray()
}
