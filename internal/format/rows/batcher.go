package rows

import (
	"context"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"portolan/internal/format/moment"
)

// A batch ends at whichever of these it reaches first.
const (
	BatchRows  = 8 << 10
	BatchBytes = 8 << 20
)

// Batcher gathers rows into batches. Append one value to each of its fields, then call EndRow.
type Batcher struct {
	*array.RecordBuilder
	ctx         context.Context
	emit        func(arrow.RecordBatch) error
	rows, bytes int
}

// Gather passes to emit, in batches, the rows that fill appends.
func Gather(ctx context.Context, schema *arrow.Schema, emit func(arrow.RecordBatch) error, fill func(*Batcher) error,
) error {
	b := &Batcher{RecordBuilder: array.NewRecordBuilder(memory.DefaultAllocator, schema), ctx: ctx, emit: emit}
	defer b.Release()
	if err := fill(b); err != nil {
		return err
	}
	if b.rows == 0 || ctx.Err() != nil {
		return ctx.Err()
	}
	return emit(b.NewRecordBatch())
}

// Has reports whether the current row has a value in a field already.
func (b *Batcher) Has(field int) bool { return b.Field(field).Len() > b.rows }

// FillWithNulls appends a null to each field in which the current row has no value.
func (b *Batcher) FillWithNulls() {
	for _, builder := range b.Fields() {
		if builder.Len() == b.rows {
			builder.AppendNull()
		}
	}
}

// EndRow ends a row that took about size bytes in its file.
func (b *Batcher) EndRow(size int) error {
	const bytesPerColumn = 8 // A null takes this much too.
	b.rows++
	b.bytes += size + bytesPerColumn*len(b.Fields())
	if b.rows < BatchRows && b.bytes < BatchBytes {
		return nil
	}
	if err := b.ctx.Err(); err != nil {
		return err
	}
	b.rows, b.bytes = 0, 0
	batch := b.NewRecordBatch()
	b.reserveLike(batch)
	return b.emit(batch)
}

// reserveLike makes room for a batch like the last, which spares growing by steps.
func (b *Batcher) reserveLike(last arrow.RecordBatch) {
	b.Reserve(int(last.NumRows()))
	for i, field := range b.Fields() {
		if builder, ok := field.(array.BinaryLikeBuilder); ok {
			size := len(last.Column(i).(array.BinaryLike).ValueBytes())
			builder.ReserveData(min(size+size/8, BatchBytes))
		}
	}
}

// AppendBinary appends to a binary column, such as a geometry. No bytes are a null.
func AppendBinary(builder array.Builder, value []byte) {
	if len(value) == 0 {
		builder.AppendNull()
		return
	}
	builder.(*array.BinaryBuilder).Append(value)
}

// AppendMoment appends to a column of dates or timestamps a text that [moment.FormOf] has found to fit it.
func AppendMoment(builder array.Builder, text []byte) {
	m, ok := moment.ParseYearFirst(text)
	dates, isDate := builder.(*array.Date32Builder)
	switch {
	case !ok:
		builder.AppendNull()
	case isDate:
		dates.Append(arrow.Date32(m.Days()))
	default:
		builder.(*array.TimestampBuilder).Append(arrow.Timestamp(m.Micros))
	}
}
