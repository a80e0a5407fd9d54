package records

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/parquet"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/arrow-go/v18/parquet/schema"
	"golang.org/x/sync/errgroup"

	"portolan/internal/format/rows"
)

// FromRows returns a reader's rows as records. None of its columns is nested.
func FromRows(source rows.Table, d rows.Description) (*Table, error) {
	fields := d.Schema.Fields()
	for i := range fields {
		fields[i].Nullable, fields[i].Metadata = true, arrow.Metadata{}
	}
	nullable := arrow.NewSchema(fields, nil)
	converted, err := pqarrow.ToParquet(nullable, parquet.NewWriterProperties(), pqarrow.DefaultWriterProps())
	if err != nil {
		return nil, err
	}
	nodes := make(schema.FieldList, len(fields))
	for i := range nodes {
		nodes[i] = converted.Root().Field(i)
	}
	t := &Table{Layout: NewLayout(nodes), Primary: d.Geometry}
	if d.Geometry != "" {
		geometry := GeometryIn(d.CRS)
		if d.Epoch != 0 {
			geometry["epoch"] = strconv.AppendFloat(nil, d.Epoch, 'f', -1, 64)
		}
		t.Geometries = map[string]Geometry{d.Geometry: geometry}
	}
	t.Read = func(ctx context.Context, emit func([]byte) error) error { return t.readBatches(ctx, source, emit) }
	return t, nil
}

// readBatches lets the reader parse its next batch while this one is passed on.
func (l *Layout) readBatches(ctx context.Context, source rows.Table, emit func([]byte) error) error {
	group, ctx := errgroup.WithContext(ctx)
	batches := make(chan arrow.RecordBatch, 1)
	group.Go(func() error {
		defer close(batches)
		return source.Read(ctx, func(batch arrow.RecordBatch) error {
			select {
			case batches <- batch:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	})
	group.Go(func() error {
		for batch := range batches {
			if err := l.emitBatch(batch, emit); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

func (l *Layout) emitBatch(batch arrow.RecordBatch, emit func([]byte) error) error {
	arrays := batch.Columns()
	appenders := make([]appender, len(arrays))
	for c, a := range arrays {
		appenders[c] = appenderOf(a, l.Leaves[c].Width)
		if appenders[c] == nil {
			return fmt.Errorf("column %q has the type %s, which no reader should give", batch.ColumnName(c), a.DataType())
		}
	}
	var record []byte
	for row := range int(batch.NumRows()) {
		record = record[:0]
		for c, a := range arrays {
			if a.IsNull(row) {
				record = append(record, 0)
			} else {
				record = appenders[c](append(record, 1), row)
			}
		}
		if err := emit(record); err != nil {
			return err
		}
	}
	return nil
}

type appender func(record []byte, row int) []byte

func appenderOf(values arrow.Array, width int) appender {
	switch a := values.(type) {
	case *array.Boolean:
		return func(record []byte, row int) []byte { return AppendBool(record, a.Value(row)) }
	case *array.Int8:
		return words(a.Value)
	case *array.Int16:
		return words(a.Value)
	case *array.Int32:
		return words(a.Value)
	case *array.Date32:
		return words(a.Value)
	case *array.Float32:
		return words(func(row int) int32 { return int32(math.Float32bits(a.Value(row))) })
	case *array.Int64:
		return longs(a.Value)
	case *array.Time64:
		return longs(a.Value)
	case *array.Timestamp:
		return longs(a.Value)
	case *array.Float64:
		return longs(func(row int) int64 { return int64(math.Float64bits(a.Value(row))) })
	case *array.String:
		return func(record []byte, row int) []byte { return AppendBytes(record, a.Value(row)) }
	case *array.Binary:
		return func(record []byte, row int) []byte { return AppendBytes(record, a.Value(row)) }
	case *array.Decimal128:
		return func(record []byte, row int) []byte { return AppendDecimal(record, a.Value(row), width) }
	}
	return nil
}

func words[T ~int8 | ~int16 | ~int32](value func(int) T) appender {
	return func(record []byte, row int) []byte {
		return binary.LittleEndian.AppendUint32(record, uint32(value(row)))
	}
}

func longs[T ~int64](value func(int) T) appender {
	return func(record []byte, row int) []byte {
		return binary.LittleEndian.AppendUint64(record, uint64(value(row)))
	}
}
